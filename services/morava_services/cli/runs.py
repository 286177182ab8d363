"""`morava runs`."""

import json
from typing import Annotated

import typer

from morava_services.cli.following import (
    DEFAULT_OPTIMIZER,
    HistoryFile,
    LogFolder,
    Optimizer,
    Outputs,
    PlotFile,
    conclude,
    connect,
    described,
    show_result,
)
from morava_services.cli.terminal import AsJson, group, plain, show

app = group("See and steer the optimizer's runs.")

RunId = Annotated[str, typer.Argument(metavar="RUN")]


@app.command("list")
def list_runs(server: Optimizer = DEFAULT_OPTIMIZER, as_json: AsJson = False) -> None:
    """List the runs, oldest first."""
    for run in map(described, connect(server).runs()):
        best = "" if run["best_value"] is None else f"best {run['best_value']:.6g}"
        left_out = (f"{kind}: {', '.join(run[kind])}" for kind in ("excluded", "benched") if run[kind])
        parts = run["run"], run["objective"], run["state"], f"{run['evaluations']}/{run['budget']}", best, run["reason"]
        print(json.dumps(run) if as_json else plain("  ".join(filter(None, (*parts, *left_out)))))


@app.command()
def watch(
    run: RunId,
    history: HistoryFile = None,
    plot: PlotFile = None,
    logs: LogFolder = None,
    server: Optimizer = DEFAULT_OPTIMIZER,
    as_json: AsJson = False,
) -> None:
    """Follow a run to its end, and show its result."""
    conclude(connect(server), run, Outputs(history, plot, logs), as_json)


@app.command("show")
def show_run(
    run: RunId,
    history: HistoryFile = None,
    plot: PlotFile = None,
    logs: LogFolder = None,
    server: Optimizer = DEFAULT_OPTIMIZER,
    as_json: AsJson = False,
) -> None:
    """Show what a run has found so far."""
    client, outputs = connect(server), Outputs(history, plot, logs)
    found = next(client.watch(run))
    show_result(described(found), list(json.loads(found.problem_json)["variables"]), as_json)
    outputs.fetch(client, run)


@app.command()
def logs(run: RunId, server: Optimizer = DEFAULT_OPTIMIZER, as_json: AsJson = False) -> None:
    """Print the logs of the best and the failed evaluations."""
    for name, text in connect(server).results(run, with_logs=True).telling_logs().items():
        lines = [f"==> {name} <==", *(plain(line.expandtabs()) for line in text.splitlines())]
        print(json.dumps({"evaluation": name, "log": text}) if as_json else "\n".join(lines))


@app.command()
def cancel(run: RunId, server: Optimizer = DEFAULT_OPTIMIZER, as_json: AsJson = False) -> None:
    """Stop a run and its evaluations. It can be resumed."""
    show_result(described(connect(server).cancel(run)), [], as_json)


@app.command()
def resume(
    run: RunId,
    detach: Annotated[bool, typer.Option("--detach", help="Return at once.")] = False,
    history: HistoryFile = None,
    plot: PlotFile = None,
    logs: LogFolder = None,
    server: Optimizer = DEFAULT_OPTIMIZER,
    as_json: AsJson = False,
) -> None:
    """Go on with a cancelled run, and follow it."""
    if detach and (history or plot or logs):
        raise typer.BadParameter("with --detach, give --history, --plot and --logs to `morava runs watch`")
    client, outputs = connect(server), Outputs(history, plot, logs)
    resumed = client.resume(run)
    if detach:
        show_result(described(resumed), [], as_json)
    else:
        conclude(client, run, outputs, as_json)


@app.command()
def delete(run: RunId, server: Optimizer = DEFAULT_OPTIMIZER, as_json: AsJson = False) -> None:
    """Delete a run that has ended, with its history."""
    connect(server).delete(run)
    show({"deleted": run}, as_json)
