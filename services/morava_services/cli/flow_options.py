"""The options of `morava flow`, and where their results go."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from morava_services.cli import callers
from morava_services.cli.table_options import pairs
from morava_services.cli.terminal import wrong_call

if TYPE_CHECKING:
    from morava_services.runtime.callers import Local, Remote

ShapeName = Annotated[str, typer.Argument(metavar="SHAPE", help="pipe, carotid or aneurysm.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A parameter; `flow shapes` lists them.")
]
Level = Annotated[int, typer.Option(min=0, max=3, help="Of refinement; each has about three times the nodes.")]
Server = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Run on this `simulation` service's gRPC port.")]
Outputs = Annotated[
    list[Path] | None,
    typer.Option("--out", metavar="FILE", dir_okay=False, help="Write a .vtu, .png or .json file. May be repeated."),
]


def numbers(text: str, option: str, separator: str = ",") -> list[float]:
    try:
        return [float(part) for part in text.split(separator)]
    except ValueError:
        raise typer.BadParameter(
            f"{text!r} is not a number, or numbers parted by {separator!r}", param_hint=option
        ) from None


def parameters(settings: list[str] | None) -> dict[str, float]:
    values = {}
    for name, text in pairs(settings, "--set").items():
        try:
            values[name] = float(text)
        except ValueError:
            raise typer.BadParameter(f"{name} is {text!r}; give a number such as 6.2", param_hint="--set") from None
    return values


def check_names(shape: str, names: Any) -> None:
    """An unknown name is a wrong call, while an impossible value is refused input."""
    from morava.flow.shapes.catalogue import shape_named

    with wrong_call():
        vessel = shape_named(shape)
        vessel.completed({name: vessel.defaults.get(name, 1.0) for name in names})


def wanted(outputs: Sequence[Path]) -> dict[str, Any]:
    """A request's fields for these files. Their folders are made now, before any long work."""
    for path in outputs:
        if path.suffix.lower() not in (".vtu", ".png", ".json"):
            raise typer.BadParameter(f"{path} must end in .vtu, .png or .json", param_hint="--out")
        path.parent.mkdir(parents=True, exist_ok=True)
    suffixes = {path.suffix.lower() for path in outputs}
    return {"wants_vtu": ".vtu" in suffixes, "wants_picture": ".png" in suffixes}


def delivered(response: Any, outputs: Sequence[Path], runner: Local | Remote) -> dict[str, Any]:
    """Write the files, and return the summary."""
    for path in outputs:
        blob = {".vtu": response.vtu, ".png": response.picture}.get(path.suffix.lower())
        path.write_bytes(f"{response.summary_json}\n".encode() if blob is None else runner.get(blob))
    return json.loads(response.summary_json)


def caller(server: str | None) -> Local | Remote:
    from morava_api.v1 import flow_pb2
    from morava_services.simulation.flow import HANDLERS

    return callers.caller(server, flow_pb2.DESCRIPTOR, HANDLERS)
