"""The options by which an operator names objectives."""

from typing import TYPE_CHECKING, Annotated

import typer

from morava_services.cli.terminal import wrong_call

if TYPE_CHECKING:
    from morava_services.fleet.toolbox import Toolbox

Functions = Annotated[
    list[str] | None,
    typer.Option("--objective", metavar="[NAME=]MODULE:FUNCTION", help="A Python objective; may be repeated."),
]
Commands = Annotated[
    list[str] | None,
    typer.Option("--command", metavar="NAME=COMMAND", help="A program as an objective; may be repeated."),
]
Fingerprint = Annotated[
    str | None,
    typer.Option(metavar="TEXT", help="Stands for these objectives' version, in place of a hash of their code."),
]


def toolbox_of(functions: list[str] | None, commands: list[str] | None, fingerprint: str | None = None) -> Toolbox:
    from morava_services.fleet.toolbox import Toolbox

    with wrong_call():
        return Toolbox(tuple(functions or ()), tuple(commands or ()), fingerprint)
