"""From a study's rows to its Report."""

import filecmp
from sqlite3 import Row

from morava.mammo.findings import Analysis, Status
from morava.reports.dicom.report import Report, ReportedImage
from morava.reports.dicom.source import Source
from morava_api.v1.reliability_pb2 import AssessResponse
from morava_services.cases.analyses import analysis_from_message
from morava_services.gateway.store import Store


def assemble(store: Store, study: Row, expected_views: list[str]) -> Report:
    """For a study with no pending job. The order of arrival changes nothing but whose identity is the latest."""
    rows = store.rows("SELECT * FROM study_images WHERE study = ? ORDER BY id", study["id"])
    images = [_reported(store, study, row) for row in in_report(rows, expected_views)]
    labels = {image.source.label for image in images}
    return Report(
        Source.from_json(rows[-1]["source"]).identity,
        tuple(images),
        tuple(label for label in expected_views if label not in labels),
        study["model"],
    )


def in_report(images: list[Row], expected_views: list[str]) -> list[Row]:
    """A study's images in the order of its report, less the For Processing twins."""
    presented = {row["label"] for row in images if not row["for_processing"]}
    order = {label: place for place, label in enumerate(expected_views)}
    return sorted(
        (row for row in images if not (row["for_processing"] and row["label"] in presented)),
        key=lambda row: (order.get(row["label"], len(order)), row["label"], row["uid"], row["content"]),
    )


def drop_transcoded_resends(store: Store, study: Row) -> None:
    """An image that came again in another transfer syntax looks like a conflict until it is decoded."""
    pairs = store.rows(
        """SELECT again.id, again.view_file, first.view_file FROM study_images AS again JOIN study_images AS first
        USING (study, uid) WHERE study = ? AND again.is_conflict AND NOT first.is_conflict""",
        study["id"],
    )
    for image, *views in pairs:
        if all(views) and filecmp.cmp(store.files / views[0], store.files / views[1], shallow=False):
            with store.transaction():
                store.run("DELETE FROM images WHERE id = ?", image)


def marked(study: Row, image: Row) -> Analysis:
    """An analysed image's findings at its study's operating point."""
    analysis = analysis_from_message(AssessResponse.FromString(image["response"]).analysis)
    return analysis.at(study["operating_point"]).above()


def _reported(store: Store, study: Row, row: Row) -> ReportedImage:
    source = Source.from_json(row["source"])
    if row["status"] != Status.OK:
        return ReportedImage(source, row["content"], Status(row["status"]), row["reason"])
    view = AssessResponse.FromString(row["response"]).view
    png = (store.files / row["view_file"]).read_bytes()
    return ReportedImage(
        source, row["content"], Status.OK, "", marked(study, row), png, (view.input_rows, view.input_columns)
    )
