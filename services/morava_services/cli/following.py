"""Following an optimisation run from a terminal, and showing how it ended."""

import contextlib
import json
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from morava_services.cli.catalogue import SERVICES
from morava_services.cli.terminal import plain, show, warn, wrong_call

if TYPE_CHECKING:
    from morava_api.v1.optimizer_pb2 import Run
    from morava_services.fleet.results import Results
    from morava_services.optimizer.client import OptimizerClient

DEFAULT_OPTIMIZER = f"127.0.0.1:{SERVICES['optimizer'].grpc_port}"
Optimizer = Annotated[str, typer.Option("--server", metavar="HOST:PORT", help="The optimizer's gRPC port.")]
MaybeOptimizer = Annotated[
    str | None, typer.Option("--server", metavar="HOST:PORT", help="Use the fleet at this optimizer's gRPC port.")
]
HistoryFile = Annotated[
    Path | None, typer.Option("--history", metavar="FILE", dir_okay=False, help="Save every evaluation as CSV.")
]
PlotFile = Annotated[
    Path | None, typer.Option("--plot", metavar="FILE", dir_okay=False, help="Draw the convergence: PNG, SVG or PDF.")
]
LogFolder = Annotated[
    Path | None,
    typer.Option(
        "--logs", metavar="DIR", file_okay=False, help="Save the logs of the best and the failed evaluations."
    ),
]

_LINE_SECONDS = 10


@dataclass(frozen=True)
class Outputs:
    """Files that are checked before a run, and written after it."""

    history: Path | None
    plot: Path | None
    logs: Path | None

    def __post_init__(self) -> None:
        if self.plot and self.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise typer.BadParameter(f"{self.plot} must end in .png, .svg or .pdf", param_hint="--plot")
        for folder in filter(None, (self.history and self.history.parent, self.plot and self.plot.parent, self.logs)):
            folder.mkdir(parents=True, exist_ok=True)

    def fetch(self, client: OptimizerClient, run_id: str) -> None:
        if self.history or self.plot or self.logs:
            self.write(client.results(run_id, with_logs=bool(self.logs)))

    def write(self, results: Results) -> None:
        if self.history:
            results.history.write_csv(self.history)
        if self.logs:
            results.write_logs(self.logs)
        if self.plot:
            from morava.reports.convergence import draw_convergence

            draw_convergence(results.history, self.plot)


def connect(server: str) -> OptimizerClient:
    from morava_services.optimizer.client import OptimizerClient

    with wrong_call("--server"):
        return OptimizerClient(server, on_outage=lambda reason: warn(f"Waiting for the optimizer: {reason}"))


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int, int, float | None, str], None]]:
    """Takes evaluations, budget, failures, the best value and a remark. Without a terminal, a line now and then."""

    def remarks(failed: int, best: float | None, remark: str) -> str:
        parts = (f"best {best:.6g}" if best is not None else "", f"{failed} failed" if failed else "", remark)
        return ", ".join(filter(None, parts))

    if sys.stderr.isatty():
        from rich import progress as rich
        from rich.console import Console

        columns = rich.BarColumn(), rich.MofNCompleteColumn(), rich.TimeRemainingColumn()
        text = rich.TextColumn("{task.description}", markup=False)
        with rich.Progress(*columns, text, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("", total=None)
            yield lambda done, budget, *rest: bar.update(task, completed=done, total=budget, description=remarks(*rest))
        return
    due = time.monotonic() + _LINE_SECONDS

    def line(done: int, budget: int, failed: int, best: float | None, remark: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _LINE_SECONDS
            warn(f"{done}/{budget} {remarks(failed, best, remark)}")

    yield line


def follow(client: OptimizerClient, run_id: str) -> Run:
    """Until it has ended; the result holds the problem. Says why it waits, and which workers are left out."""
    problem_json, told = "", {""}
    with progress_bar() as update:
        for run in client.watch(run_id):
            if not problem_json:
                problem_json, parallelism = run.problem_json, json.loads(run.problem_json)["parallelism"]
            best = run.best_value if run.HasField("best_value") else None
            update(run.evaluations, run.budget, run.failed, best, f"{run.workers} worker{'s' * (run.workers != 1)}")
            notices = {
                f"The worker {name} is excluded: its objective has another fingerprint." for name in run.excluded
            }
            notices |= {f"The worker {name} is benched: its failures succeed elsewhere." for name in run.benched}
            if run.workers > 2 * parallelism and run.algorithm != "grid":
                notices.add(f"The problem's `parallelism` is {parallelism}, which may leave some of the workers idle.")
            if state_name(run) == "waiting" and run.reason:
                notices.add(f"The run is waiting: {run.reason}.")
            for notice in sorted(notices - told):
                warn(notice)
            told = notices
    run.problem_json = problem_json
    return run


def state_name(run: Run) -> str:
    from morava_api.v1.optimizer_pb2 import RunState

    return RunState.Name(run.state).removeprefix("RUN_STATE_").lower()


def described(run: Run) -> dict[str, Any]:
    return {
        "run": run.id,
        "objective": run.objective,
        "algorithm": run.algorithm,
        "state": state_name(run),
        "reason": run.reason,
        "best_value": run.best_value if run.HasField("best_value") else None,
        "best_x": json.loads(run.best_x_json or "null"),
        "best_number": run.best_number if run.HasField("best_number") else None,
        "evaluations": run.evaluations,
        "failed": run.failed,
        "first_error": run.first_error,
        "budget": run.budget,
        "fingerprint": run.fingerprint,
        "workers": run.workers,
        "excluded": list(run.excluded),
        "benched": list(run.benched),
    }


def conclude(client: OptimizerClient, run_id: str, outputs: Outputs, as_json: bool) -> None:
    """Follow a run to its end, and show its result. An interrupt leaves it running."""
    try:
        run = follow(client, run_id)
    except KeyboardInterrupt:
        warn(f"The run goes on. See `morava runs watch {run_id}` and `morava runs cancel {run_id}`.")
        raise typer.Exit(130) from None
    try:
        outputs.fetch(client, run_id)
    finally:
        show_result(described(run), list(json.loads(run.problem_json)["variables"]), as_json)
    check_ending(state_name(run), run.reason)


def show_result(result: dict[str, Any], names: list[str], as_json: bool) -> None:
    """`names` are those of the variables, if they have any."""
    result = result | {"variables": names or None}
    if as_json:
        return show(result, as_json)
    for name in ("run", "state", "reason", "evaluations", "failed", "first_error", "best_value"):
        if result.get(name) not in (None, ""):
            print(plain(f"{name}: {result[name]}"))
    if result["best_x"]:
        settings = [f"{name} = {value}" for name, value in zip(names, result["best_x"], strict=False)]
        print(plain(f"best_x: {', '.join(settings or map(str, result['best_x']))}"))
    return None


def check_ending(state: str, reason: str) -> None:
    if state != "finished":
        warn(f"morava: the run failed: {reason}" if state == "failed" else f"morava: the run was {state}")
        raise typer.Exit(1)
