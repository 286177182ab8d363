"""`morava up` and `morava serve`."""

import contextlib
import importlib
import os
import re
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from morava_services.cli.catalogue import SERVICES, WORKER
from morava_services.cli.objectives import Commands, Fingerprint, Functions, toolbox_of
from morava_services.cli.terminal import AsJson, ModelName, wrong_call
from morava_services.runtime.processes import usable_cores

Data = Annotated[
    Path | None, typer.Option(metavar="DIR", file_okay=False, help="The data folder.  [default: morava-data]")
]
AnyPorts = Annotated[bool, typer.Option("--any-ports", help="Take free ports in place of the usual ones.")]
SiteFile = Annotated[
    Path | None,
    typer.Option("--site", metavar="FILE", exists=True, dir_okay=False, help="The gateway's site file."),
]


def up(
    data: Data = None,
    any_ports: AnyPorts = False,
    site: SiteFile = None,
    model: ModelName = None,
    send_to: Annotated[
        list[str] | None,
        typer.Option(metavar="AET@HOST:PORT", help="Send results to this DICOM node; may be repeated."),
    ] = None,
    quiet_seconds: Annotated[
        float | None, typer.Option(min=0, help="Report an incomplete study after this long without an image.")
    ] = None,
    workers: Annotated[int, typer.Option(min=0, max=256, help="Optimizer workers on this machine.")] = 2,
    objective: Functions = None,
    command: Commands = None,
    fingerprint: Fingerprint = None,
    fleet_host: Annotated[
        str | None,
        typer.Option(
            metavar="HOST", help="Let other machines' workers join, over TLS, at this name or address of ours."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a broker and every service on this machine, until interrupted."""
    from morava_services.cli.supervisor import Supervisor
    from morava_services.gateway.site import site_environment
    from morava_services.optimizer_worker.settings import worker_environment
    from morava_services.runtime.settings import read_local_settings

    with wrong_call():
        settings = read_local_settings(data=data, site=site)
        gateway = site_environment(settings.site, model, send_to, quiet_seconds)
    if fleet_host is not None and not re.fullmatch(
        r"[a-z\d][a-z\d.-]*|[a-f\d]*:[a-f\d]*:[a-f\d:]*", fleet_host, re.I | re.A
    ):
        raise typer.BadParameter(f"{fleet_host!r} is no host name or address; give no port", param_hint="--fleet-host")
    environments = {"gateway": gateway, WORKER: worker_environment(toolbox_of(objective, command, fingerprint))}
    if "work_slots" not in settings.model_fields_set:
        environments["simulation"] = {"MORAVA_WORK_SLOTS": str(usable_cores())}
    Supervisor(settings.data.resolve(), any_ports, environments, as_json, workers, fleet_host).run()


def serve(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of: {', '.join(SERVICES)}.")],
    nats: Annotated[str | None, typer.Option(metavar="URL", help="The broker.  [default: MORAVA_NATS_URL]")] = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on.  [default: 127.0.0.1]")] = None,
    any_ports: AnyPorts = False,
    data: Data = None,
    site: SiteFile = None,
    join: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="A worker's way in, from `workers invite`."),
    ] = None,
    objective: Functions = None,
    command: Commands = None,
    fingerprint: Fingerprint = None,
    slots: Annotated[
        int | None, typer.Option(min=1, max=1024, help="A worker's evaluations at a time.  [default: 1]")
    ] = None,
) -> None:
    """Run one service against any broker. Its other settings are MORAVA_ environment variables."""
    if name not in SERVICES:
        raise typer.BadParameter(f"there is no service {name!r}; choose from {', '.join(SERVICES)}", param_hint="NAME")
    if name != WORKER and (join or objective or command or fingerprint or slots):
        raise typer.BadParameter(f"--join, --objective, --command, --fingerprint and --slots are for {WORKER}")
    from morava_services.runtime.host import run_service
    from morava_services.runtime.settings import read_settings

    listed = SERVICES[name]
    usual = {"GRPC": listed.grpc_port, "METRICS": listed.metrics_port}
    for kind, port in (dict.fromkeys((*usual, "DICOM", "DICOMWEB", "HTTP"), 0) if any_ports else usual).items():
        os.environ.setdefault(f"MORAVA_{kind}_PORT", str(port))
    with contextlib.ExitStack() as cleanup:
        with wrong_call():
            if name == WORKER:
                from morava_services.fleet.invitation import Invitation
                from morava_services.optimizer_worker.settings import worker_environment

                os.environ |= worker_environment(toolbox_of(objective, command, fingerprint), slots)
                if join:
                    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
                    os.environ |= Invitation.read(join).environment(folder)
            settings = read_settings(nats_url=nats, host=host, data=data, site=site)
        run_service(name, importlib.import_module(listed.module).build, settings)
