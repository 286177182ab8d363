"""`morava workers`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from morava.errors import Refused
from morava_services.cli.catalogue import INVITATION
from morava_services.cli.following import DEFAULT_OPTIMIZER, Optimizer, connect
from morava_services.cli.platform import Data
from morava_services.cli.terminal import AsJson, group, plain, show, warn, wrong_call

app = group("See the optimizer's workers, and invite more.")


@app.command("list")
def list_workers(server: Optimizer = DEFAULT_OPTIMIZER, as_json: AsJson = False) -> None:
    """List the workers, with their objectives' fingerprints."""
    for worker in connect(server).workers():
        objectives = dict(sorted(worker.objectives.items()))
        record = {"id": worker.id, "slots": worker.slots, "runs": list(worker.runs), "objectives": objectives}
        own = (f"{name} {mark}" for name, mark in objectives.items() if not mark.startswith("built-in"))
        line = f"{worker.id}  {len(worker.runs)}/{worker.slots} busy  {', '.join(own)}"
        print(json.dumps(record) if as_json else plain(line.rstrip()))


@app.command()
def invite(
    file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False)], data: Data = None, as_json: AsJson = False
) -> None:
    """Write the file with which workers join this machine's `morava up`: `serve optimizer-worker --join FILE`."""
    from morava_services.fleet.invitation import Invitation
    from morava_services.runtime.settings import read_local_settings

    with wrong_call():
        folder = read_local_settings(data=data).data
    if not (folder / INVITATION).is_file():
        raise Refused(f"`morava up` has not run in {folder}; start it, or name its folder with --data")
    invitation = Invitation.read(folder / INVITATION)
    invitation.write(file)
    if not invitation.authority:
        warn("This file works only on this machine. For others, start `morava up` with --fleet-host, and invite again.")
    show({"file": str(file), "broker": invitation.url}, as_json)
