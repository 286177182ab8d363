"""`morava up` and `morava serve`."""

import importlib
import os
from pathlib import Path
from typing import Annotated

import typer

from morava_services.cli.catalogue import SERVICES
from morava_services.cli.terminal import AsJson, ModelName, wrong_call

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
    as_json: AsJson = False,
) -> None:
    """Run a broker and every service on this machine, until interrupted."""
    from morava_services.cli.supervisor import Supervisor
    from morava_services.gateway.site import site_environment
    from morava_services.runtime.settings import read_local_settings

    with wrong_call():
        settings = read_local_settings(data=data, site=site)
        gateway = site_environment(settings.site, model, send_to, quiet_seconds)
    Supervisor(settings.data.resolve(), any_ports, {"gateway": gateway}, as_json).run()


def serve(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of: {', '.join(SERVICES)}.")],
    nats: Annotated[str | None, typer.Option(metavar="URL", help="The broker.  [default: MORAVA_NATS_URL]")] = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on.  [default: 127.0.0.1]")] = None,
    any_ports: AnyPorts = False,
    data: Data = None,
    site: SiteFile = None,
) -> None:
    """Run one service against any broker. Its other settings are MORAVA_ environment variables."""
    if name not in SERVICES:
        raise typer.BadParameter(f"there is no service {name!r}; choose from {', '.join(SERVICES)}", param_hint="NAME")
    from morava_services.runtime.host import run_service
    from morava_services.runtime.settings import read_settings

    listed = SERVICES[name]
    usual = {"GRPC": listed.grpc_port, "METRICS": listed.metrics_port}
    for kind, port in (dict.fromkeys((*usual, "DICOM", "HTTP"), 0) if any_ports else usual).items():
        os.environ.setdefault(f"MORAVA_{kind}_PORT", str(port))
    with wrong_call():
        settings = read_settings(nats_url=nats, host=host, data=data, site=site)
    run_service(name, importlib.import_module(listed.module).build, settings)
