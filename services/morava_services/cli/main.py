"""The command tree, and the one place where errors become exit codes."""

import atexit
import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from morava import NOTICE, __version__
from morava.errors import Refused
from morava_services.cli import (
    accounts,
    backup,
    detect,
    doctor,
    evaluate,
    features,
    flow,
    jobs,
    optimize,
    plaque,
    platform,
    runs,
    studies,
    table,
    train,
    tune,
    warming,
    workers,
)
from morava_services.cli.terminal import group, warn
from morava_services.runtime.processes import ONE_THREAD

app = group(f"Biomedical diagnosis and simulation. {NOTICE}")
app.command()(detect.detect)
app.command()(optimize.optimize)
app.command()(platform.up)
app.command()(platform.serve)
app.command()(doctor.doctor)
app.command()(backup.backup)
app.command()(studies.erase)
app.command()(warming.warm)
app.add_typer(studies.app, name="studies")
app.add_typer(accounts.app, name="accounts")
app.add_typer(jobs.app, name="jobs")
app.add_typer(runs.app, name="runs")
app.add_typer(workers.app, name="workers")
app.add_typer(flow.app, name="flow")
app.add_typer(plaque.app, name="plaque")
app.add_typer(table.app, name="table")

mammo = group("Measure, tune, train and evaluate mass detectors on a labelled set.")
mammo.command()(features.features)
mammo.command()(tune.tune)
mammo.command()(train.train)
mammo.command()(evaluate.evaluate)
app.add_typer(mammo, name="mammo")


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    for name, value in (ONE_THREAD | {"GRPC_VERBOSITY": "NONE"}).items():
        os.environ.setdefault(name, value)
    for name in ("TOKEN", "METRICS_TOKEN", "NATS_PASSWORD", "NATS_TOKEN"):
        if file := os.environ.get(f"MORAVA_{name}_FILE"):
            os.environ.setdefault(f"MORAVA_{name}", Path(file).read_text().strip())


def main() -> None:
    # Importing the scientific libraries makes a million objects that last, which the collector would scan in vain.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="morava")
    except (Refused, OSError) as error:
        warn(f"morava: {error}")
        sys.exit(1)
    except Exception as error:
        if os.environ.get("MORAVA_TRACEBACK"):
            raise
        from morava_services.runtime.logs import describe

        warn(f"morava: internal error, {describe(error)}; set MORAVA_TRACEBACK=1 for the details")
        sys.exit(1)
