"""Deciding when a study is reported, building its objects once, and routing them."""

import contextlib
import json
import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from sqlite3 import Row

from prometheus_client import Counter

from morava.errors import Refused
from morava.reports.dicom.instances import encoded
from morava.reports.dicom.report import Report
from morava.reports.dicom.writers import WRITERS
from morava_services.gateway.assembly import assemble, drop_transcoded_resends
from morava_services.gateway.intake import cancel_undelivered
from morava_services.gateway.outbox import release_spool
from morava_services.gateway.site import Destination, Site
from morava_services.gateway.store import Store

REPORTS = Counter("morava_reports", "Study reports", ["outcome"])
REPORT_ERRORS = Counter("morava_report_errors", "Reports that could not be built; each is tried again")

_RETRY_SECONDS = 60
_UPLOAD_QUIET_SECONDS = 2
_UPLOADED = "uploaded"
_SETTLED = """SELECT * FROM studies WHERE is_open AND NOT EXISTS
    (SELECT 1 FROM study_images WHERE study = studies.id AND status = 'pending') ORDER BY is_prior, at"""

log = logging.getLogger(__name__)


class Reporter:
    """`routed` is called once there is something new to send. `building` is held while drafts exist."""

    def __init__(self, store: Store, site: Site, routed: Callable[[], None]) -> None:
        self._store, self._site, self._routed = store, site, routed
        self._started_at = store.now()
        self._retry_at: dict[str, float] = {}
        self.building = threading.Lock()

    def report_next(self) -> float:
        """Report one study that is due. Gives the seconds until another may be."""
        soonest = 1.0
        for study in self._store.rows(_SETTLED):
            if (wait := self._due_at(study) - self._store.now()) > 0:
                soonest = min(soonest, wait)
                continue
            try:
                with self.building:
                    self._report(study, on_command=False)
                self._retry_at.pop(study["id"], None)
            except Exception:
                log.exception("a report could not be built", extra={"study": study["id"]})
                REPORT_ERRORS.inc()
                self._retry_at[study["id"]] = self._store.now() + _RETRY_SECONDS
            return 0
        return soonest

    def resend(self, study_id: str, actor: str) -> int:
        """Queue the latest report again, even that of a prior. Gives the number of objects."""
        with self.building:
            study = self._store.study(study_id)
            if study["is_open"]:
                raise Refused(f"the study {study_id} is still open; wait for its report")
            if not_sent := self._route(study, on_command=True)[1]:
                raise Refused(f"the study {study_id} cannot be sent: {not_sent}")
            with self._store.transaction():
                self._store.audit("resend", study_id, actor)
            return self._report(study, on_command=True)

    def _due_at(self, study: Row) -> float:
        """At once when the expected views have first come together, else after the quiet time."""
        store = self._store
        labels = {
            label for (label,) in store.rows("SELECT label FROM images WHERE study = ? AND job NOT NULL", study["id"])
        }
        latest, expected = store.latest_report(study), set(self._site.expected_views)
        at_once = expected and expected <= labels and not (latest and latest["is_complete"])
        quiet_seconds = self._site.quiet_seconds if study["sender"] else _UPLOAD_QUIET_SECONDS
        quiet_at = max(study["at"], self._started_at) + quiet_seconds
        return max(0 if at_once else quiet_at, self._retry_at.get(study["id"], 0))

    def _route(self, study: Row, on_command: bool) -> tuple[list[Destination], str]:
        """The destinations, or else why there are none."""
        if not study["sender"]:
            return [], _UPLOADED
        if self._site.shadow:
            return [], "shadow mode"
        if study["is_prior"] and not (self._site.back_fill or on_command):
            return [], "prior"
        routes = [to for to in self._site.destinations if not to.senders or study["sender"] in to.senders]
        return routes, "" if routes else "no destination"

    def _report(self, study: Row, on_command: bool) -> int:
        store = self._store
        with store.lock:
            if not self._is_current(study):
                return 0
            drop_transcoded_resends(store, study)
            report = assemble(store, study, self._site.expected_views)
        latest = store.latest_report(study)
        same = latest if latest and latest["fingerprint"] == report.fingerprint else None
        destinations, not_sent = self._route(study, on_command)
        if same and not on_command and same["not_sent"] != _UPLOADED:
            destinations, not_sent = [], same["not_sent"]
        report = self._versioned(report, study, (latest["version"] if latest else 0) + (same is None))
        built = {form for (form,) in store.rows("SELECT form FROM objects WHERE report = ?", same and same["id"])}
        forms = [form for form in WRITERS if form not in built and any(form in to.formats for to in destinations)]

        with contextlib.ExitStack() as drafts:
            objects = [
                (
                    form,
                    dataset.SeriesInstanceUID,
                    dataset.SOPClassUID,
                    dataset.SOPInstanceUID,
                    drafts.enter_context(store.draft(encoded(dataset))),
                )
                for form in forms
                for dataset in WRITERS[form](report)
            ]
            with store.transaction():
                if not self._is_current(study):
                    return 0
                number = same["id"] if same else self._file(study, report)
                store.run("UPDATE reports SET not_sent = ? WHERE id = ?", not_sent, number)
                for form, series_uid, class_uid, uid, draft in objects:
                    names = {"series_uid": series_uid, "class_uid": class_uid, "uid": uid}
                    store.insert("objects", report=number, form=form, file=store.keep(draft), **names)
                if on_command:
                    store.run(
                        "DELETE FROM deliveries WHERE object IN (SELECT id FROM objects WHERE report = ?)",
                        number,
                    )
                queued = sum(self._queue(number, to) for to in destinations)
                store.run("UPDATE studies SET is_open = 0 WHERE id = ?", study["id"])
                release_spool(store, study["id"])
        if not same:
            REPORTS.labels(report.outcome).inc()
            log.info("reported", extra={"study": study["id"], "version": report.version, "outcome": report.outcome})
        self._routed()
        return queued

    def _is_current(self, study: Row) -> bool:
        return bool(
            self._store.value("SELECT 1 FROM studies WHERE id = ? AND revision = ?", study["id"], study["revision"])
        )

    def _versioned(self, report: Report, study: Row, version: int) -> Report:
        earlier = self._store.rows(
            """SELECT series_uid, class_uid, uid FROM objects JOIN reports ON reports.id = report
            WHERE study = ? AND version < ? AND form IN ('sr', 'cad-sr') ORDER BY objects.id""",
            *(study["id"], version),
        )
        return replace(report, version=version, replaces=tuple(map(tuple, earlier)), written=datetime.now())

    def _file(self, study: Row, report: Report) -> int | None:
        cancel_undelivered(self._store, study["id"])
        return self._store.insert(
            "reports",
            study=study["id"],
            version=report.version,
            fingerprint=report.fingerprint,
            outcome=report.outcome,
            is_complete=not report.missing and all(image.status != "failed" for image in report.images),
            not_sent="",
        )

    def _queue(self, report: int | None, destination: Destination) -> int:
        return self._store.run(
            """INSERT INTO deliveries (object, destination, at) SELECT id, ?, ? FROM objects
            WHERE report = ? AND form IN (SELECT value FROM json_each(?))""",
            *(destination.to, self._store.now(), report, json.dumps(destination.formats)),
        )
