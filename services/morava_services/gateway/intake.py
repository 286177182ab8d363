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
from morava.images.picture import is_picture
from morava.images.reading import is_dicom
from morava_services.gateway.arrival import Arrival, Ignored, digest, picture_arrival, read_arrival
from morava_services.gateway.site import Site
from morava_services.gateway.store import Store, sync
from morava_services.gateway.worklist import folded
from morava_services.runtime.rpc import Busy

SUCCESS, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xC000

_NO_MAMMOGRAM = {
    "own_result": "it is one of Morava's own results",
    "derived": "it is a report, a screenshot or another derived object",
    "other_modality": "its modality is not MG",
}

RECEIVED = Counter("morava_objects_received", "Objects that a PACS pushed, by what became of them", ["result"])
RECEIVED.labels("no_room")  # Prometheus sees no increase in a series that is born at 1.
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

    def file_upload(self, data: bytes, name: str, spacing_mm: Spacing | None) -> tuple[str, str]:
        """File what a reader brought, as a study that no PACS sent. Gives the study's id, and what became of it."""
        if not is_dicom(data) and not is_picture(data):
            raise Refused("not an image: the content is not DICOM, PNG, PGM, TIFF or JPEG")
        self.check_room()
        with self._store.draft(data) as draft:
            arrival = read_arrival(draft, uploaded=True) if is_dicom(data) else picture_arrival(data, name, spacing_mm)
            if isinstance(arrival, Ignored):
                raise Refused(f"not a mammogram: {_NO_MAMMOGRAM[arrival.kind]}")
            return arrival.study_id, self._file(arrival, draft, sender="")

    def _file(self, arrival: Arrival, draft: Path, sender: str) -> str:
        store, source = self._store, arrival.source
        if self._is_resend(arrival, self._known(arrival), sender):
            return "resend"
        self.check_room()
        sync(draft)
        with store.transaction():
            known = self._known(arrival)
            if self._is_resend(arrival, known, sender):
                return "resend"
            if not sender:
                self._keep_apart(arrival)
            job = self._job_for(arrival, self._open_study(arrival, sender))
            conflict = (
                known["is_conflict"]
                if known
                else bool(store.value("SELECT 1 FROM images WHERE uid = ?", source.instance_uid))
            )
            if known:  # Out of the way first, but deleted last, so that a job that both share lives on.
                store.run("UPDATE images SET pixels = '' WHERE id = ?", known["id"])
            image = store.insert(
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
                self._move_marks(known, image, job)
                self._withdraw(known)
        result = "corrected" if known else "conflict" if conflict else "stored"
        log.info("received", extra={"study": arrival.study_id, "job": job, "result": result})
        self._changed()
        return result

    def _known(self, arrival: Arrival) -> Row | None:
        return self._store.row(
            "SELECT * FROM images WHERE uid = ? AND pixels = ?", arrival.source.instance_uid, arrival.pixels
        )

    def _is_resend(self, arrival: Arrival, known: Row | None, sender: str) -> bool:
        """An image that a reader uploaded is news when a PACS sends it, which then awaits its report."""
        if known is None or (known["source"], known["reason"]) != (arrival.source.to_json(), arrival.reason):
            return False
        return not sender or bool(self._store.value("SELECT sender FROM studies WHERE id = ?", known["study"]))

    def _keep_apart(self, arrival: Arrival) -> None:
        """An upload must neither correct nor extend what a PACS sent, as that would change what the PACS is told."""
        if self._store.value(
            "SELECT 1 FROM studies WHERE sender != '' AND (id = ? OR id IN (SELECT study FROM images WHERE uid = ?))",
            *(arrival.study_id, arrival.source.instance_uid),
        ):
            raise Refused("a PACS sent this image or its study; send additions and corrections through the PACS")

    def _move_marks(self, known: Row, image: int | None, job: str | None) -> None:
        """The pixels are the same, so a reader's masses still stand. Another analysis has other findings."""
        if job != known["job"]:
            self._store.run("DELETE FROM marks WHERE image = ? AND rejected", known["id"])
            self._store.run("UPDATE marks SET finding = NULL WHERE image = ?", known["id"])
        self._store.run("UPDATE marks SET image = ? WHERE image = ?", image, known["id"])

    def _has_job(self, job: str) -> bool:
        return bool(self._store.value("SELECT 1 FROM jobs WHERE id = ?", job))

    def _open_study(self, arrival: Arrival, sender: str) -> Row:
        """A study keeps the model and operating point that it met first."""
        uid, date = (arrival.source.identity.get(key, "") for key in ("StudyInstanceUID", "StudyDate"))
        names = arrival.patient_id, arrival.patient_name[:256], arrival.accession[:64], uid, date
        search = folded(" ".join([arrival.study_id, *names, f"{date[:4]}-{date[4:6]}-{date[6:]}"]))
        # A reader is waiting for an upload, however old it is.
        is_prior = bool(sender) and arrival.age_days > self._site.prior_days
        (study,) = self._store.rows(
            """INSERT INTO studies (id, issuer, patient_id, patient_name, accession, uid, date, search, sender, model,
                operating_point, is_prior, at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET is_open = 1, revision = revision + 1, at = excluded.at, date = excluded.date,
                received = excluded.received, patient_name = excluded.patient_name, accession = excluded.accession,
                search = excluded.search, sender = iif(sender = '', excluded.sender, sender),
                is_prior = (is_prior OR sender = '') AND excluded.is_prior RETURNING *""",
            *(arrival.study_id, arrival.issuer, *names, search, sender, self._model, self._site.operating_point),
            *(is_prior, self._store.now()),
        )
        return study

    def _job_for(self, arrival: Arrival, study: Row) -> str | None:
        if arrival.reason:
            return None
        job = digest(arrival.content, study["model"])[:32]
        self._store.run(
            """INSERT INTO jobs (id, model, wants_view, row_mm, column_mm, is_prior, at) VALUES (?, ?, 1, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET is_prior = is_prior AND excluded.is_prior""",
            *(job, study["model"], *(arrival.spacing_mm or (None, None)), study["is_prior"], self._store.now()),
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
