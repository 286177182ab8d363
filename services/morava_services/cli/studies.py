"""`morava studies` and `morava erase`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from morava_services.cli.remote import DEFAULT_GATEWAY, Gateway, call_gateway
from morava_services.cli.terminal import AsJson, group, plain, show

if TYPE_CHECKING:
    from morava_api.v1.gateway_pb2 import Study

app = group("See the studies that a PACS sent, and send their reports again.")


@app.command("list")
def list_studies(
    study: Annotated[str, typer.Argument(metavar="[STUDY]", help="Only the study with this id.")] = "",
    patient: Annotated[str, typer.Option(metavar="ID", help="Only this patient's.")] = "",
    stuck: Annotated[
        bool, typer.Option("--stuck", help="Only those with a failure, conflict or held-up delivery.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 50,
    offset: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    server: Gateway = DEFAULT_GATEWAY,
    as_json: AsJson = False,
) -> None:
    """List studies, newest first, with their views, findings and deliveries."""
    asked = {"study_id": study, "patient_id": patient, "stuck": stuck, "limit": limit, "offset": offset}
    for found in call_gateway(server, "ListStudies", **asked).studies:
        print(json.dumps(_record(found)) if as_json else "\n".join(map(plain, _lines(found))))


@app.command()
def resend(
    studies: Annotated[list[str] | None, typer.Argument(metavar="[STUDY]...")] = None,
    parked: Annotated[bool, typer.Option("--parked", help="Try every parked delivery again.")] = False,
    server: Gateway = DEFAULT_GATEWAY,
    as_json: AsJson = False,
) -> None:
    """Send each study's latest report to its destinations, even that of a prior."""
    if not studies and not parked:
        raise typer.BadParameter("name the studies, or give --parked")
    show(
        {"objects": call_gateway(server, "ResendStudies", study_ids=studies, all_parked=parked).objects},
        as_json,
    )


@app.command()
def mark(
    study: Annotated[str, typer.Argument(metavar="STUDY")],
    lift: Annotated[bool, typer.Option("--lift", help="Remove the mark.")] = False,
    server: Gateway = DEFAULT_GATEWAY,
) -> None:
    """Keep a study past the retention limits."""
    call_gateway(server, "MarkStudy", study_id=study, marked=not lift)


def erase(
    patient_id: Annotated[str, typer.Argument(metavar="PATIENT_ID")],
    issuer: Annotated[str | None, typer.Option(help="The id's issuer, where several use it.")] = None,
    server: Gateway = DEFAULT_GATEWAY,
    as_json: AsJson = False,
) -> None:
    """Erase all that Morava holds of a patient, undelivered results included. This cannot be undone."""
    show(
        {"studies": call_gateway(server, "ErasePatient", patient_id=patient_id, issuer=issuer).studies},
        as_json,
    )


def _record(study: Study) -> dict[str, Any]:
    from morava_services.cases.analyses import analysis_from_message
    from morava_services.gateway.statuses import STATUS_NAMES

    def fields(message: Any) -> dict[str, Any]:
        return {
            field.name: getattr(message, field.name) for field in message.DESCRIPTOR.fields if not field.message_type
        }

    images = []
    for image in study.images:
        analysis = analysis_from_message(image.analysis)
        found = {"findings": [vars(finding) for finding in analysis.findings], "warnings": analysis.warnings}
        images.append(fields(image) | {"status": STATUS_NAMES[image.status]} | found)
    return fields(study) | {
        "images": images,
        "deliveries": [fields(delivery) for delivery in study.deliveries],
    }


def _lines(study: Study) -> Iterator[str]:
    from morava_services.cases.analyses import analysis_from_message
    from morava_services.gateway.statuses import STATUS_NAMES

    state = "open" if study.open else f"{study.outcome}, version {study.version}"
    yield f"{study.id}  {study.patient_id}  {study.study_date}  {state}" + (
        f", not sent: {study.not_sent}" if study.not_sent else ""
    )
    for image in study.images:
        analysis = analysis_from_message(image.analysis)
        yield f"  {image.view}: " + "; ".join(
            filter(None, [STATUS_NAMES[image.status], image.reason, *analysis.warnings])
        )
        for finding in analysis.findings:
            yield f"    x {finding.x:.0f}, y {finding.y:.0f}, {finding.caption}"
    for delivery in study.deliveries:
        trouble = f" after {delivery.attempts} attempts: {delivery.reason}" if delivery.reason else ""
        yield f"  to {delivery.destination}: {delivery.objects} {delivery.state}{trouble}"
