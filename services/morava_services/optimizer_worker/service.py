"""A worker's parts, wired together."""

import asyncio
import math
import os
import secrets
import socket

from morava.errors import Refused
from morava_api.v1 import optimizer_worker_pb2 as api
from morava_services.fleet.evaluator import Evaluator
from morava_services.optimizer_worker.settings import read_worker_settings
from morava_services.optimizer_worker.slot import Attachments, Slot
from morava_services.runtime.host import Host
from morava_services.runtime.sandbox import Fault


async def build(host: Host) -> None:
    toolbox, slots = read_worker_settings()
    name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
    # The last one serves direct calls, and starts at the first.
    *evaluators, direct = everyone = [Evaluator(toolbox) for _ in range(slots + 1)]
    for evaluator in everyone:
        host.cleanup.callback(evaluator.stop)
    await asyncio.gather(*(evaluator.start() for evaluator in evaluators))
    turn = asyncio.Lock()

    async def list_objectives(request: api.ListObjectivesRequest) -> api.ListObjectivesResponse:
        return api.ListObjectivesResponse(worker=name, objectives=evaluators[0].objectives)

    async def evaluate(request: api.EvaluateRequest) -> api.EvaluateResponse:
        async with turn:
            return api.EvaluateResponse(evaluations=await _evaluate(request, direct, evaluators[0].objectives))

    host.rpc.add(
        api.DESCRIPTOR.services_by_name["OptimizerWorkerService"],
        {"ListObjectives": list_objectives, "Evaluate": evaluate},
    )
    host.preparations.remove(host.blobs.declare)  # A worker's credentials reach no blob.
    attachments = Attachments(host)
    host.duties += [Slot(host, name, index, evaluator, attachments).work for index, evaluator in enumerate(evaluators)]


async def _evaluate(request: api.EvaluateRequest, evaluator: Evaluator, objectives: dict[str, str]) -> api.Evaluations:
    from morava.optimize.problem import Problem

    problem, done = Problem.from_json(request.problem_json), api.Evaluations()
    space, points = problem.space, request.points
    if problem.objective not in objectives:
        raise Refused(f"this worker has no objective {problem.objective!r}; it has {', '.join(objectives)}")
    count, rest = divmod(len(points), len(space))
    if rest or not all(space.low[at % len(space)] <= x <= space.high[at % len(space)] for at, x in enumerate(points)):
        raise Refused(f"`points` must hold {len(space)} numbers for each point, all within their bounds")

    async def deliver(evaluations: api.Evaluations, seconds: float) -> None:
        done.MergeFrom(evaluations)

    while (first := len(done.numbers)) < count:
        batch = api.Batch(
            objective=problem.objective,
            fingerprint=objectives[problem.objective],
            problem_json=request.problem_json,
            timeout_seconds=problem.timeout_seconds or 0,
            numbers=range(first, count),
            points=points[first * len(space) :],
            best_cost=math.inf,
        )
        await evaluator.evaluate(batch, b"", deliver)
        if len(done.numbers) == first:
            raise Fault("the objective's code has changed, or its process ended before it began; restart the worker")
    return done
