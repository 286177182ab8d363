"""`morava flow sweep` and `morava flow train`."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from morava_services.cli.flow_options import Level, Server, Settings, ShapeName, caller, numbers, parameters
from morava_services.cli.table_options import pairs
from morava_services.cli.terminal import AsJson, Seed, progress, show, warn, wrong_call
from morava_services.runtime.processes import usable_cores

_CALLS_IN_FLIGHT = 64


def sweep(
    shape: ShapeName,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="A new folder, or a sweep to resume.")],
    cases: Annotated[int, typer.Option(min=1, max=100_000, help="In all; raise it to extend a sweep.")] = 100,
    seed: Seed = 0,
    study: Annotated[
        int | None,
        typer.Option(min=1, max=2, help="1 varies the geometry; 2 the flow too.  [default: 1 for the carotid, else 2]"),
    ] = None,
    settings: Settings = None,
    vary: Annotated[
        list[str] | None, typer.Option(metavar="NAME=LOW:HIGH", help="Another range than the study's.")
    ] = None,
    level: Level = 1,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Cases at a time.  [default: the cores, or 64 with --server]")
    ] = None,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Solve random cases of a shape. The same command resumes a sweep that stopped."""
    from morava.flow.studies import Design
    from morava.flow.sweeps import Sweep
    from morava_api.v1.flow_pb2 import SolveCaseRequest
    from morava_services.runtime.callers import Remote

    ranges = {name: (value, value) for name, value in parameters(settings).items()}
    for name, text in pairs(vary, "--vary").items():
        if len(ends := numbers(text, "--vary", ":")) != 2:
            raise typer.BadParameter(f"{text!r} is not LOW:HIGH", param_hint="--vary")
        ranges[name] = ends[0], ends[1]
    with wrong_call():
        design = Design.of_study(shape, study, seed, level, ranges)
    runner, store = caller(server), Sweep.begin(out, design)

    def solve(number: int) -> None:
        request = SolveCaseRequest(shape=shape, parameters=design.parameters(number), centre=design.centre, level=level)
        store.save(number, runner.call("SolveCase", request).case_npz)

    missing = store.missing(cases)
    pool = ThreadPoolExecutor(jobs or (_CALLS_IN_FLIGHT if server else usable_cores()))
    try:
        for solving in progress([pool.submit(solve, number) for number in missing], "Cases to solve"):
            solving.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        if isinstance(runner, Remote):
            runner.close()
    summary = store.tabulate()
    summary["solved_now"] = len(missing)
    show({name: value for name, value in summary.items() if as_json or name != "failures"}, as_json)
    for failure in summary["failures"]:
        warn(f"case {failure['case']}: {failure['reason']}")
    if summary["failed"]:
        raise typer.Exit(1)


def train(
    sweeps: Annotated[
        list[Path], typer.Argument(metavar="SWEEP...", exists=True, file_okay=False, help="Of one shape.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where the model goes.")],
    model: Annotated[
        str, typer.Option(metavar="NAME", help="gp, or the thesis's knn, linear, forest, svm or mlp.")
    ] = "gp",
    test: Annotated[
        list[Path] | None,
        typer.Option(metavar="SWEEP", exists=True, file_okay=False, help="Test on this, not on 30% of the cases."),
    ] = None,
    compare: Annotated[bool, typer.Option("--compare", help="Train and test the other five learners too.")] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train a surrogate on sweeps, test it on unseen cases, and plot what it has learned."""
    from morava.flow.surrogates import training
    from morava.flow.surrogates.card import card
    from morava.flow.surrogates.learners import check_learner
    from morava.flow.surrogates.prediction import global_explanation
    from morava.flow.sweeps import Sweep
    from morava.reports.flow import explanation_picture

    with wrong_call("--model"):
        check_learner(model)
    out.mkdir(parents=True, exist_ok=True)
    taught, tested = ([Sweep.open(folder) for folder in folders] for folders in (sweeps, test or ()))
    surrogate, report = training.train(taught, tested, model, seed, compare, progress)
    surrogate.stored().save(out, card(surrogate, report))
    (out / "explanation.png").write_bytes(explanation_picture(surrogate.shape.name, *global_explanation(surrogate)))
    show(report | {"out": str(out)}, as_json)
