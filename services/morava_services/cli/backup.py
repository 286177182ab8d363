"""`morava backup`."""

from pathlib import Path
from typing import Annotated

import typer

from morava_services.cli.platform import Data
from morava_services.cli.terminal import AsJson, show, wrong_call


def backup(
    target: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False, help="New, or an earlier backup.")],
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Copy the gateway's studies, marks, accounts and outbox, while it runs. The copy holds patients' data."""
    from morava_services.gateway.backup import back_up
    from morava_services.runtime.settings import read_local_settings

    with wrong_call():
        settings = read_local_settings(data=data)
    show(back_up(settings.data, target), as_json)
