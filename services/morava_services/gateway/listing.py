"""Studies and jobs as operators see them."""

from sqlite3 import Row

from morava_api.v1 import gateway_pb2 as api
from morava_services.cases.analyses import analysis_to_message
from morava_services.gateway.assembly import marked
from morava_services.gateway.audit import record_look
from morava_services.gateway.statuses import STATUS_CODES, STATUS_NAMES
from morava_services.gateway.store import Store

STUCK = """id IN (SELECT study FROM jobs JOIN images ON job = jobs.id WHERE status = 'failed'
    UNION SELECT study FROM images WHERE is_conflict
    UNION SELECT study FROM study_deliveries WHERE state != 'delivered' AND (state = 'parked' OR attempts))"""


def list_studies(store: Store, request: api.ListStudiesRequest) -> api.ListStudiesResponse:
    equal = {"id": request.study_id, "patient_id": request.patient_id}
    equal = {column: value for column, value in equal.items() if value}
    conditions = " AND ".join(["1", *(f"{column} = ?" for column in equal), *([STUCK] if request.stuck else [])])
    studies = store.rows(
        f"SELECT * FROM studies WHERE {conditions} ORDER BY at DESC LIMIT ? OFFSET ?",
        *(*equal.values(), min(request.limit or 50, 1000), request.offset),
    )
    record_look(store, "list", "studies", "")
    return api.ListStudiesResponse(studies=[_study(store, study) for study in studies])


def list_jobs(store: Store, request: api.ListJobsRequest) -> api.ListJobsResponse:
    jobs = store.rows(
        """SELECT id, status, reason, (SELECT group_concat(DISTINCT study) FROM images WHERE job = jobs.id) FROM jobs
        WHERE status IN ('pending', 'failed') AND status = coalesce(?, status) ORDER BY rowid LIMIT ?""",
        *(STATUS_NAMES.get(request.status), min(request.limit or 100, 10_000)),
    )
    return api.ListJobsResponse(
        jobs=[
            api.JobRecord(
                id=job,
                status=STATUS_CODES[status],
                reason=reason,
                study_ids=studies.split(",") if studies else [],
            )
            for job, status, reason, studies in jobs
        ]
    )


def _study(store: Store, study: Row) -> api.Study:
    images = store.rows("SELECT * FROM study_images WHERE study = ? ORDER BY id", study["id"])
    report = store.latest_report(study)
    return api.Study(
        id=study["id"],
        issuer=study["issuer"],
        patient_id=study["patient_id"],
        study_uid=study["uid"],
        study_date=study["date"],
        model_digest=study["model"],
        open=study["is_open"],
        marked=study["is_marked"],
        version=report["version"] if report else 0,
        outcome=study["outcome"],
        not_sent=study["not_sent"],
        images=[image_message(study, image) for image in images],
        deliveries=deliveries_of(store, study),
    )


def deliveries_of(store: Store, study: Row) -> list[api.Delivery]:
    """Of its latest report."""
    deliveries = store.rows(
        """SELECT destination, state, count(*) AS objects, max(attempts) AS attempts, reason FROM study_deliveries
        WHERE report = (SELECT id FROM latest_reports WHERE study = ?) GROUP BY destination, state""",
        study["id"],
    )
    return [api.Delivery(**dict(delivery)) for delivery in deliveries]


def image_message(study: Row, image: Row) -> api.StudyImage:
    return api.StudyImage(
        sop_instance_uid=image["uid"],
        view=image["label"],
        status=STATUS_CODES[image["status"]],
        reason=image["reason"],
        conflict=image["is_conflict"],
        job_id=image["job"],
        analysis=analysis_to_message(marked(study, image)) if image["status"] == "ok" else None,
    )
