"""What the plaque commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from morava.plaque import EXAMPLE, SHIPPED
from morava_services.cli.table_options import Fields
from morava_services.cli.terminal import wrong_call

if TYPE_CHECKING:
    from morava_api.v1.tables_pb2 import TableReading

CaseName = Annotated[str, typer.Argument(metavar="CASE", help="A case file, or `example` for the synthetic one.")]
Picture = Annotated[Path | None, typer.Option("--plot", metavar="FILE", dir_okay=False, help="Draw the result as PNG.")]

_NAMED = {"CASE": {"example": EXAMPLE}, "TABLE": {name: SHIPPED / f"{name}.csv" for name in ("patients", "rabbits")}}


def source(given: str, argument: str) -> Path:
    """A file comes before a shipped one of the same name."""
    if Path(given).is_file():
        return Path(given)
    if given not in _NAMED[argument]:
        raise typer.BadParameter(
            f"{given!r} is neither a file nor {' or '.join(_NAMED[argument])}", param_hint=argument
        )
    return _NAMED[argument][given]


def reading_message(fields: Fields) -> TableReading:
    from morava_api.v1.tables_pb2 import TableReading
    from morava_services.simulation.plaque import reading_of

    with wrong_call():
        reading_of(message := TableReading(**fields))
    return message


def check_picture(plot: Path | None) -> None:
    if plot and plot.suffix.lower() != ".png":
        raise typer.BadParameter(f"{plot} must end in .png", param_hint="--plot")
    if plot:
        plot.parent.mkdir(parents=True, exist_ok=True)
