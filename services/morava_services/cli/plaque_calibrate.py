"""`morava plaque calibrate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from morava.errors import Refused
from morava_services.cli import plaque_text
from morava_services.cli.following import (
    HistoryFile,
    MaybeOptimizer,
    Outputs,
    check_ending,
    connect,
    follow,
    progress_bar,
    state_name,
)
from morava_services.cli.plaque_options import CaseName, Picture, check_picture, reading_message, source
from morava_services.cli.table_options import ReadingFields, bundled
from morava_services.cli.terminal import AsJson, Seed, progress, warn

if TYPE_CHECKING:
    from morava.optimize import History, Problem
    from morava_services.fleet.results import Results


@bundled
def calibrate(
    case: CaseName,
    reading: ReadingFields,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Save the result, for `simulate --calibration`.")
    ] = None,
    population: Annotated[int, typer.Option(min=4, max=2000, help="Of the genetic algorithm.")] = 50,
    generations: Annotated[int, typer.Option(min=1, max=1000)] = 25,
    steps: Annotated[int, typer.Option(min=0, max=10**5, help="Of Nelder-Mead, after the last generation.")] = 300,
    parallelism: Annotated[int, typer.Option(min=1, max=256, help="From 4, Nelder-Mead uses that many workers.")] = 2,
    seed: Seed = 0,
    workers: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Processes, without a server.  [default: 2]")
    ] = None,
    server: MaybeOptimizer = None,
    history: HistoryFile = None,
    plot: Picture = None,
    as_json: AsJson = False,
) -> None:
    """Fit the PDE model to a case's follow-up. On a server, the same command again resumes the run."""
    from morava.plaque import calibration
    from morava.plaque.case import load_case_file, naming
    from morava.plaque.reading import Case
    from morava_services.simulation.plaque import reading_of

    if server and workers:
        raise typer.BadParameter("with --server, start the workers there")
    how = reading_of(reading_message(reading))
    check_picture(plot)
    _, settings, files = load_case_file(path := source(case, "CASE"))
    inputs = [path, *(path.parent / name for name in files)]
    if any(made and made.exists() and made.samefile(each) for made in (out, history) for each in inputs):
        raise typer.BadParameter("a result would overwrite one of the case's own files")
    outputs = Outputs(history, None, None)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
    with naming(str(path)):
        loaded = Case.of(settings, files, followed_up=True, reading=how)
        problem = calibration.problem_of(loaded, calibration.Effort(population, generations, steps, parallelism, seed))

    run, ended = "", True
    if server:
        run, results = _on_the_fleet(server, problem, loaded.packed())
    else:
        results, ended = _here(problem, loaded.packed(), workers or 2)
    outputs.write(results)
    result = calibration.conclude(loaded, problem, results.history.summary(), progress) | ({"run": run} if run else {})
    if out:
        out.write_text(json.dumps(result, indent=1) + "\n")
    plaque_text.say(json.dumps(result), as_json, plaque_text.calibration)
    if plot:
        from morava.reports.plaque import calibration_picture

        plot.write_bytes(calibration_picture(result))
    if not ended:
        raise typer.Exit(130)
    if result["stopped"]:
        raise Refused(
            f"the best simulation stopped before the follow-up, and was carried on straight: {result['stopped']}"
        )


def _on_the_fleet(server: str, problem: Problem, packed: bytes) -> tuple[str, Results]:
    """The run is named for its content, so that it is found again."""
    import hashlib

    client, name = connect(server), "plaque-" + hashlib.sha256(problem.to_json().encode() + packed).hexdigest()[:12]
    run = client.start(problem, name, client.upload(packed))
    if state_name(run) == "cancelled":
        client.resume(name)
    warn(f"Following the run {name}" + f", which has {run.evaluations} simulations done" * bool(run.evaluations) + ".")
    try:
        run = follow(client, name)
    except KeyboardInterrupt:
        warn(f"The run goes on. Give the same command to follow it again, or stop it with `morava runs cancel {name}`.")
        raise typer.Exit(130) from None
    check_ending(state_name(run), run.reason)
    return name, client.results(name)


def _here(problem: Problem, packed: bytes, workers: int) -> tuple[Results, bool]:
    """Also says whether the search came to its end. After an interrupt, its best so far is the result."""
    import asyncio

    from morava.optimize import Optimizer
    from morava_services.fleet.local import LocalRun
    from morava_services.fleet.toolbox import Toolbox

    optimizer = Optimizer(problem)
    with progress_bar() as update:

        def watch(history: History) -> None:
            update(history.evaluations, problem.evaluations, history.failed, history.summary().best_value, "")

        local = LocalRun(optimizer, packed, watch)
        try:
            asyncio.run(local.run(Toolbox(), workers))
        except KeyboardInterrupt:
            warn("Interrupted. Only a run on a server can be resumed.")
    if optimizer.history.summary().best_value is None:
        raise Refused(optimizer.error or "no simulation was finished")
    return local.results, bool(optimizer.ending)
