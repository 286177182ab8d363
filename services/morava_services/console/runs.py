"""The API for optimisation."""

import json
import math
import tomllib
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, HTTPException
from fastapi.responses import JSONResponse, Response

from morava_api.v1 import optimizer_pb2 as api
from morava_api.v1.optimizer_worker_pb2 import Evaluations
from morava_services.console.messages import Body, answer, gives, plain
from morava_services.console.peers import Services
from morava_services.console.sessions import holder_of

router = APIRouter(tags=["Optimisation"], dependencies=[holder_of("researcher")])

_MOST_STEPS = 2000


class Start(Body):
    """`problem` is the fields of a problem file, or its text."""

    id: str = ""
    problem: dict[str, Any] | str


@router.get("/runs", responses=gives(api.ListRunsResponse))
def list_runs(services: Services) -> Response:
    return answer(services.optimizer.ask("ListRuns"))


@router.post("/runs", responses=gives(api.StartRunResponse))
def start_run(start: Start, services: Services) -> Response:
    try:
        problem = json.dumps(tomllib.loads(start.problem) if isinstance(start.problem, str) else start.problem)
    except (ValueError, TypeError, RecursionError) as error:
        raise HTTPException(HTTPStatus.BAD_REQUEST, f"the problem is not TOML of plain values: {error}") from None
    return answer(services.optimizer.ask("StartRun", id=start.id, problem_json=problem))


@router.get("/runs/{run}")
def show_run(run: str, services: Services) -> Response:
    """The `run` with its problem, and as `steps` the evaluations that improved on all before: [count, value]."""
    responses = services.optimizer.follow("GetHistory", id=run)
    shown = plain(next(responses).run)
    steps = _improvements((response.evaluations for response in responses), -1 if shown["problem"]["maximise"] else 1)
    return JSONResponse({"run": shown, "steps": steps[:-1][:: len(steps) // _MOST_STEPS + 1] + steps[-1:]})


@router.post("/runs/{run}/cancel", responses=gives(api.CancelRunResponse))
def cancel_run(run: str, services: Services) -> Response:
    return answer(services.optimizer.ask("CancelRun", id=run))


@router.post("/runs/{run}/resume", responses=gives(api.ResumeRunResponse))
def resume_run(run: str, services: Services) -> Response:
    return answer(services.optimizer.ask("ResumeRun", id=run))


@router.delete("/runs/{run}")
def delete_run(run: str, services: Services) -> Response:
    return answer(services.optimizer.ask("DeleteRun", id=run))


@router.get("/workers", responses=gives(api.ListWorkersResponse))
def list_workers(services: Services) -> Response:
    return answer(services.optimizer.ask("ListWorkers"))


@router.get("/algorithms")
def list_algorithms() -> dict[str, list[str]]:
    """The names of the `algorithms`, and of the built-in `functions`."""
    from morava.optimize.algorithms import ALGORITHMS
    from morava.optimize.functions import BOUNDS

    return {"algorithms": [*ALGORITHMS], "functions": [*BOUNDS]}


def _improvements(parts: Iterable[Evaluations], sign: int) -> list[tuple[int, float]]:
    """In the order in which they finished, which the run's own count and best value go on from."""
    steps, count, best = [], 0, math.inf
    for part in parts:
        for value, violation in zip(part.values[:], part.violations[:], strict=True):
            count += 1
            if -math.inf < sign * value < best and not violation > 0:
                best = sign * value
                steps.append((count, value))
    return steps
