"""Purging by age and size, and erasing a patient."""

import logging
from sqlite3 import Row

from morava.errors import Refused
from morava_api.v1.gateway_pb2 import ErasePatientRequest
from morava_services.gateway.site import Retention
from morava_services.gateway.store import Store
from morava_services.runtime.rpc import Unknown

_BATCH = 100
_PURGEABLE = """SELECT id, at FROM studies WHERE NOT is_open AND NOT is_marked AND NOT reader_masses
    AND NOT rejected
    AND NOT EXISTS (SELECT 1 FROM study_images WHERE study = studies.id AND status IN ('pending', 'failed'))
    AND NOT EXISTS (SELECT 1 FROM study_deliveries WHERE study = studies.id AND state != 'delivered')
    ORDER BY at LIMIT ?"""

log = logging.getLogger(__name__)


def purge(store: Store, retention: Retention) -> bool:
    """Remove a batch of the oldest studies past the age or size cap. Gives whether there may be more."""
    oldest, purged = store.now() - retention.days * 86_400, 0
    with store.transaction():
        store.run("DELETE FROM jobs WHERE NOT wants_view AND at < ? AND status NOT IN ('pending', 'failed')", oldest)
        excess = store.value("SELECT total(size) FROM files") - retention.size_gib * 2**30
        for study, at in store.rows(_PURGEABLE, _BATCH):
            if at >= oldest and excess <= store.value("SELECT total(size) FROM litter JOIN files USING (name)"):
                break
            purged += store.run("DELETE FROM studies WHERE id = ?", study)
    if purged:
        log.info("purged", extra={"studies": purged})
    return purged == _BATCH


def erase(store: Store, request: ErasePatientRequest) -> tuple[int, dict[str, int]]:
    """Gives the number of studies, and the runs of each unfinished job that went with them."""
    with store.transaction():
        studies = _of_patient(store, request)
        pending = "SELECT id, runs FROM jobs WHERE status = 'pending'"
        before = {job["id"]: job["runs"] for job in store.rows(pending)}
        for study in studies:
            store.run("DELETE FROM studies WHERE id = ?", study["id"])
            store.audit("erase", study["id"], request.actor)
        store.insert("unscrubbed", at=store.now())
        gone = before.keys() - {job for job, _ in store.rows(pending)}
    store.scrub()
    return len(studies), {job: before[job] for job in gone}


def _of_patient(store: Store, request: ErasePatientRequest) -> list[Row]:
    patient_id, issuer = request.patient_id.strip(), request.issuer if request.HasField("issuer") else None
    if request.study_id:
        study = store.study(request.study_id)
        patient_id, issuer = study["patient_id"], study["issuer"]
        if not patient_id:
            return [study]
    if not patient_id:
        raise Refused("the patient id is empty")
    studies = store.rows(
        "SELECT * FROM studies WHERE patient_id = ? AND issuer = coalesce(?, issuer)", patient_id, issuer
    )
    if not studies:
        raise Unknown("no study has that patient id")
    if (issuers := len({study["issuer"] for study in studies})) > 1:
        raise Refused(f"{issuers} issuers use that patient id, perhaps for different people; name one with --issuer")
    return studies
