"""The fleet against Dask and multiprocessing.Pool, each evaluating the same genetic algorithm's points.

Usage: optimizer_fleet.py [overhead] [pool] [scaling]
"""

import multiprocessing
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from morava.optimize import Optimizer, Problem
from rigs import objectives
from rigs.fleet import OBJECTIVES, Fleet

SERVED = [word for name in ("trivial", "sleeping", "busy") for word in ("--objective", f"{OBJECTIVES}:{name}")]


def problem(objective, evaluations, population=200, generations=None, **data):
    return Problem(
        objective=objective,
        bounds=[(-5, 5)] * 10,
        algorithm="ga",
        options={"population": population, "generations": generations},
        evaluations=evaluations,
        data=data,
    )


def through(evaluate, problem):
    """Seconds, and the best value."""
    started, optimizer = time.perf_counter(), Optimizer(problem)
    while not optimizer.ending:
        numbers, points = optimizer.ask()
        optimizer.tell(numbers, evaluate(points))
    return time.perf_counter() - started, optimizer.history.summary().best_value


def on_fleet(fleet, problem):
    started = time.perf_counter()
    run = fleet.client.wait(fleet.client.start(problem).id)
    assert run.evaluations == problem.evaluations and not run.failed, run
    return time.perf_counter() - started, run.best_value


def medians(contenders, repeats):
    """Seconds of each, taking turns. All must find the same best value."""
    timed = [{name: run() for name, run in contenders.items()} for _ in range(repeats)]
    assert len({best for turn in timed for _, best in turn.values()}) == 1
    return {name: statistics.median(turn[name][0] for turn in timed) for name in contenders}


def trivial_batch(points):
    return [objectives.trivial(point) for point in points]


def overhead(fleet):
    from distributed import Client, LocalCluster

    fleet.workers(2, *SERVED)
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as dask:

        def singly(points):
            return dask.gather(dask.map(objectives.trivial, list(points), pure=False))

        def batched(parts, points):
            return np.concatenate(dask.gather(dask.map(trivial_batch, np.array_split(points, parts), pure=False)))

        def contenders(problem):
            return {
                "in process": partial(through, trivial_batch, problem),
                "Morava": partial(on_fleet, fleet, problem),
                "Dask, a batch a generation": partial(through, partial(batched, 1), problem),
                "Dask, a batch a worker": partial(through, partial(batched, 2), problem),
            }

        medians(contenders(problem("trivial", 1000)), 1)
        each = {name: 1000 * s / 10_000 for name, s in medians(contenders(problem("trivial", 10_000)), 3).items()}
        each["Dask, client.map"] = 1000 * through(singly, problem("trivial", 2000))[0] / 2000
    alone = each.pop("in process")
    print(f"Overhead per trivial evaluation, beyond the {alone:.4f} ms that it takes in process")
    for name, ms in each.items():
        print(f"  {name:28} {ms - alone:7.4f} ms; Morava's is {(each['Morava'] - alone) / (ms - alone):.3f} of it")
    print("  Targets: at most 0.1 of client.map, and 0.5 of batched Dask")


def pool(fleet):
    fleet.workers(2, *SERVED)
    print("Evaluations a second with a 10 ms objective and two workers; target: 90% of the pool's")
    with multiprocessing.get_context("spawn").Pool(2) as processes:
        for name in ("busy", "sleeping"):
            objective = partial(getattr(objectives, name), data={"seconds": 0.01})

            def contenders(problem, objective=objective):
                mapped = partial(through, partial(processes.map, objective, chunksize=5), problem)
                return {"Morava": partial(on_fleet, fleet, problem), "Pool": mapped}

            medians(contenders(problem(name, 20, seconds=0.01)), 1)
            ours, theirs = (600 / s for s in medians(contenders(problem(name, 600, seconds=0.01)), 2).values())
            print(f"  {name:9} Morava {ours:.0f}, Pool {theirs:.0f}: {ours / theirs:.1%}")


def scaling(fleet, workers=64):
    for _ in range(workers // 8):
        fleet.workers(8, *SERVED)
    for _ in range(2):  # Every worker loads numpy at its first batch.
        on_fleet(fleet, problem("sleeping", workers, 256, seconds=1))
    print(f"Speed-up with {workers} workers and a population of 256; target: 90% of linear")
    for seconds, generations in ((2, 1), (1, 2), (0.25, 4)):
        whole = problem("sleeping", 10_000, 256, generations, seconds=seconds)
        started = time.perf_counter()
        run = fleet.client.wait(fleet.client.start(whole).id)
        speed_up = (run.evaluations - run.failed) * seconds / (time.perf_counter() - started)
        print(f"  sleeping {seconds:4} s: {speed_up:.1f} times, {speed_up / workers:.1%}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (overhead, pool, scaling)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder, Fleet(Path(folder)) as fleet:
            parts[name](fleet)
