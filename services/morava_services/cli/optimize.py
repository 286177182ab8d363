"""`morava optimize`."""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from morava.errors import Refused
from morava_services.cli.following import (
    HistoryFile,
    LogFolder,
    MaybeOptimizer,
    Outputs,
    PlotFile,
    check_ending,
    conclude,
    connect,
    described,
    progress_bar,
    show_result,
)
from morava_services.cli.objectives import Commands, Functions, toolbox_of
from morava_services.cli.terminal import AsJson, warn, wrong_call

if TYPE_CHECKING:
    from morava.optimize.problem import Problem
    from morava_services.fleet.toolbox import Toolbox

_ALGORITHMS = "auto, ga, binary-ga, async-ga, island-ga, cellular-ga, nelder-mead, hybrid, memetic, cma-es, de or grid"


def optimize(
    source: Annotated[
        str,
        typer.Argument(metavar="PROBLEM", help="A TOML file, or sphere, rastrigin, rosenbrock, ackley or griewank."),
    ],
    dimensions: Annotated[int | None, typer.Option(min=1, help="Of a built-in function.  [default: 10]")] = None,
    algorithm: Annotated[str | None, typer.Option(metavar="NAME", help=f"{_ALGORITHMS}.  [default: auto]")] = None,
    evaluations: Annotated[int | None, typer.Option(min=1, help="The budget.  [default: 20000]")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seeds every random choice.  [default: 0]")] = None,
    parallelism: Annotated[
        int | None, typer.Option(min=1, help="Evaluations that the algorithm keeps going at once.  [default: 1]")
    ] = None,
    population: Annotated[int | None, typer.Option(min=4, help="Short for --set population=N.")] = None,
    options: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="An algorithm's option; may be repeated.")
    ] = None,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="For one evaluation.")] = None,
    attachment: Annotated[
        Path | None, typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Bulk data for the objective.")
    ] = None,
    objective: Functions = None,
    command: Commands = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Processes, without a server.  [default: 1]")
    ] = None,
    server: MaybeOptimizer = None,
    name: Annotated[str | None, typer.Option(help="The run's id on the server.  [default: made up]")] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Start the run on the server, and return.")] = False,
    history: HistoryFile = None,
    plot: PlotFile = None,
    logs: LogFolder = None,
    as_json: AsJson = False,
) -> None:
    """Find the best value of an objective, on this machine or on the fleet. Options override the problem file."""
    if server and (objective or command or workers):
        raise typer.BadParameter("with --server, give --objective and --command to the workers, and start them there")
    if not server and (name or detach):
        raise typer.BadParameter("--name and --detach need --server")
    if detach and (history or plot or logs):
        raise typer.BadParameter("with --detach, give --history, --plot and --logs to `morava runs watch`")
    given = {
        "dimensions": dimensions,
        "algorithm": algorithm,
        "evaluations": evaluations,
        "seed": seed,
        "parallelism": parallelism,
        "timeout_seconds": timeout,
        "options": _parsed([*(options or ()), *([f"population={population}"] if population else ())]) or None,
    }
    problem = _problem(source, {field: value for field, value in given.items() if value is not None})
    outputs, data = Outputs(history, plot, logs), _read(attachment) if attachment else b""
    if not server:
        return _run_here(problem, toolbox_of(objective, command), workers or 1, data, outputs, as_json)
    client = connect(server)
    run = client.start(problem, name, client.upload(data) if data else None)
    if detach:
        return show_result(described(run), list(problem.variables), as_json)
    warn(f"Started the run {run.id}.")
    return conclude(client, run.id, outputs, as_json)


def _parsed(options: list[str]) -> dict[str, Any]:
    parsed = {}
    for option in options:
        name, equals, text = (part.strip() for part in option.partition("="))
        if not equals:
            raise typer.BadParameter(f"{option!r} is not NAME=VALUE", param_hint="--set")
        try:
            parsed[name.replace("-", "_")] = json.loads(text)
        except ValueError:
            parsed[name.replace("-", "_")] = text
    return parsed


def _problem(source: str, given: dict[str, Any]) -> Problem:
    from morava.optimize.algorithms import ALGORITHMS
    from morava.optimize.functions import BOUNDS
    from morava.optimize.problem import Problem, read_problem

    if given.get("algorithm", "auto") not in ALGORITHMS:
        raise typer.BadParameter(f"there is no algorithm {given['algorithm']!r}; choose {_ALGORITHMS}")
    if source in BOUNDS:
        with wrong_call():
            return Problem(objective=source, **given)
    if not Path(source).is_file():
        raise typer.BadParameter(f"{source!r} is neither a file nor one of {', '.join(BOUNDS)}", param_hint="PROBLEM")
    return read_problem(Path(source), **given)


def _read(attachment: Path) -> bytes:
    from morava_services.runtime.chunks import MAX_BLOB_BYTES

    if attachment.stat().st_size > MAX_BLOB_BYTES:
        raise Refused(f"{attachment} is past the limit of {MAX_BLOB_BYTES >> 20} MiB; let the objective read it itself")
    return attachment.read_bytes()


def _run_here(problem: Problem, toolbox: Toolbox, workers: int, data: bytes, outputs: Outputs, as_json: bool) -> None:
    """An interrupt ends the run, and what it has found is still shown and saved."""
    import asyncio

    from morava.optimize import History, Optimizer, functions
    from morava.optimize.optimizer import drive
    from morava_services.fleet.local import LocalRun

    optimizer, shown_at = Optimizer(problem), 0.0
    error: str | None = None
    with progress_bar() as update:

        def watch(history: History) -> None:
            nonlocal shown_at
            if (now := time.monotonic()) - shown_at > 0.05:
                summary, shown_at = history.summary(), now
                update(summary.evaluations, problem.evaluations, summary.failed, summary.best_value, "")

        local = LocalRun(optimizer, data, watch)
        try:
            if problem.objective in functions.BOUNDS and not (toolbox.functions or toolbox.commands):
                drive(optimizer, getattr(functions, problem.objective), watch=watch)
            else:
                asyncio.run(local.run(toolbox, workers))
        except KeyboardInterrupt:
            warn("Interrupted. Only a run on a server can be resumed.")
        except Refused as refusal:
            if not optimizer.history.evaluations:
                raise
            error = str(refusal)
    error = error or optimizer.error
    state = "failed" if error else "finished" if optimizer.ending else "cancelled"
    reason = error or optimizer.ending or ""
    about = {"objective": problem.objective, "algorithm": problem.algorithm, "state": state, "reason": reason}
    show_result(about | asdict(optimizer.history.summary()), list(problem.variables), as_json)
    outputs.write(local.results)
    check_ending(state, reason)
