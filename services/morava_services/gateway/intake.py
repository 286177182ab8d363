"""Taking images in durably, by whichever door they come."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from sqlite3 import OperationalError, Row

from prometheus_client import Counter, Gauge

from morava.errors import Refused
from morava.images.dicom import anonymous_copy
from morava.images.mammogram import Spacing
from morava.images.reading import is_dicom
from morava_services.gateway.arrival import Arrival, Ignored, digest, read_arrival
from morava_services.gateway.site import Site
from morava_services.gateway.store import Store, sync
from morava_services.runtime.rpc import Busy

SUCCESS, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xC000

RECEIVED = Counter("morava_objects_received", "Objects that a PACS pushed, by what became of them", ["result"])
LAST_HEARD = Gauge("morava_sender_last_image_timestamp_seconds", "A sender's last push, or our start", ["sender"])

log = logging.getLogger(__name__)


class Intake:
    """`changed` is called once there is something new to analyse or report."""

    def __init__(self, store: Store, site: Site, model: str, changed: Callable[[], None]) -> None:
        self._store, self._site, self._model, self._changed = store, site, model, changed
        for sender in site.senders:  # Or one that is silent from the start would never be missed.
            LAST_HEARD.labels(sender).set_to_current_time()

    def check_room(self) -> None:
        """Intake stops while there is still room to deliver and to erase."""
        limits = self._site.limits
        if self._store.free_mib() < limits.free_disk_mib:
            raise Busy(f"the disk has less than {limits.free_disk_mib} MiB free")
        if self._store.value("SELECT count(*) FROM jobs WHERE status = 'pending'") >= limits.backlog_images:
            raise Busy(f"the backlog is at its limit of {limits.backlog_images} images")

    def receive(self, draft: Path, sender: str) -> tuple[int, str]:
        """File a pushed object, and give the DICOM status with its reason. SUCCESS means that it is on the disk."""
        LAST_HEARD.labels(sender if sender in self._site.senders else "").set_to_current_time()
        try:
            arrival = read_arrival(draft)
            result = arrival.kind if isinstance(arrival, Ignored) else self._file(arrival, draft, sender)
            status, reason = SUCCESS, ""
        except Refused as refusal:
            result, status, reason = "unreadable", CANNOT_UNDERSTAND, str(refusal)
        except (Busy, OSError, OperationalError) as error:
            result, status, reason = "no_room", OUT_OF_RESOURCES, str(error)
        RECEIVED.labels(result).inc()
        if reason:
            log.warning("not stored", extra={"reason": reason})
        return status, reason

    def upload(self, data: bytes, model: str, spacing_mm: Spacing | None) -> str:
        """The job for a file that belongs to no study. Of a DICOM file, no identifier is kept."""
        store = self._store
        if is_dicom(data):
            data = anonymous_copy(data)
        job = digest(hashlib.sha256(data).hexdigest(), model, spacing_mm)[:32]
        if not self._has_job(job):
            self.check_room()
            row_mm, column_mm = spacing_mm or (None, None)
            with store.draft(data) as draft, store.transaction():
                if not self._has_job(job):
                    options = {"row_mm": row_mm, "column_mm": column_mm, "wants_view": False}
                    store.insert("jobs", id=job, model=model, file=store.keep(draft), at=store.now(), **options)
            self._changed()
        return job

    def _file(self, arrival: Arrival, draft: Path, sender: str) -> str:
        store, source = self._store, arrival.source
        if self._is_resend(arrival, self._known(arrival)):
            return "resend"
        self.check_room()
        sync(draft)
        with store.transaction():
            known = self._known(arrival)
            if self._is_resend(arrival, known):
                return "resend"
            job = self._job_for(arrival, self._open_study(arrival, sender))
            conflict = (
                known["is_conflict"]
                if known
                else bool(store.value("SELECT 1 FROM images WHERE uid = ?", source.instance_uid))
            )
            if known:  # Out of the way first, but deleted last, so that a job that both share lives on.
                store.run("UPDATE images SET pixels = '' WHERE id = ?", known["id"])
            store.insert(
                "images",
                study=arrival.study_id,
                uid=source.instance_uid,
                pixels=arrival.pixels,
                content=arrival.content,
                source=source.to_json(),
                label=source.label,
                for_processing=arrival.for_processing,
                is_conflict=conflict,
                job=job,
                reason=arrival.reason,
                file=store.keep(draft),
            )
            if known:
                self._withdraw(known)
        result = "corrected" if known else "conflict" if conflict else "stored"
        log.info("received", extra={"study": arrival.study_id, "job": job, "result": result})
        self._changed()
        return result

    def _known(self, arrival: Arrival) -> Row | None:
        return self._store.row(
            "SELECT * FROM images WHERE uid = ? AND pixels = ?", arrival.source.instance_uid, arrival.pixels
        )

    def _is_resend(self, arrival: Arrival, known: Row | None) -> bool:
        return known is not None and (known["source"], known["reason"]) == (arrival.source.to_json(), arrival.reason)

    def _has_job(self, job: str) -> bool:
        return bool(self._store.value("SELECT 1 FROM jobs WHERE id = ?", job))

    def _open_study(self, arrival: Arrival, sender: str) -> Row:
        """A study keeps the model and operating point that it met first."""
        (study,) = self._store.rows(
            """INSERT INTO studies (id, issuer, patient_id, uid, date, sender, model, operating_point, is_prior, at)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET is_open = 1, revision = revision + 1,
            at = excluded.at, date = excluded.date, is_prior = is_prior AND excluded.is_prior RETURNING *""",
            *(
                arrival.study_id,
                arrival.issuer,
                arrival.patient_id,
                arrival.source.identity["StudyInstanceUID"],
            ),
            *(arrival.source.identity.get("StudyDate", ""), sender, self._model, self._site.operating_point),
            *(arrival.age_days > self._site.prior_days, self._store.now()),
        )
        return study

    def _job_for(self, arrival: Arrival, study: Row) -> str | None:
        if arrival.reason:
            return None
        job = digest(arrival.content, study["model"])[:32]
        self._store.run(
            """INSERT INTO jobs (id, model, wants_view, is_prior, at) VALUES (?, ?, 1, ?, ?)
            ON CONFLICT DO UPDATE SET is_prior = is_prior AND excluded.is_prior""",
            *(job, study["model"], study["is_prior"], self._store.now()),
        )
        return job

    def _withdraw(self, image: Row) -> None:
        """Drop a record whose identifiers were wrong, and what has not yet gone out under them."""
        store, study = self._store, image["study"]
        store.run("DELETE FROM images WHERE id = ?", image["id"])
        cancel_undelivered(store, study)
        # What was cancelled must be said again, even if the next report turns out the same.
        store.run("UPDATE reports SET fingerprint = '' WHERE study = ?", study)
        store.run("UPDATE studies SET is_open = 1, revision = revision + 1, at = ? WHERE id = ?", store.now(), study)
        store.run("DELETE FROM studies WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM images WHERE study = ?1)", study)
        store.audit("corrected", study)


def cancel_undelivered(store: Store, study: str) -> None:
    """Within a transaction: none of the study's present reports is sent from now on."""
    store.run(
        "DELETE FROM deliveries WHERE id IN (SELECT id FROM study_deliveries WHERE study = ? AND state != 'delivered')",
        study,
    )
    store.run("UPDATE objects SET file = NULL WHERE report IN (SELECT id FROM reports WHERE study = ?)", study)
