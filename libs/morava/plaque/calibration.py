"""Fitting the PDE model's coefficients to a follow-up, with the hybrid GA (the thesis's section 6.1.3.2)."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.optimize import Problem, Summary
from morava.plaque.artery import Artery
from morava.plaque.case import RESULT_FORMAT
from morava.plaque.coefficients import Coefficients
from morava.plaque.identifiability import judge, responses
from morava.plaque.reading import Case
from morava.progress import Progress, quietly

OBJECTIVE = "plaque"
_OVERSHOOT_PCT = 12.0
"""A simulation that outgrows the follow-up by so much is cut short, as its flow is slow to find and of no use."""
_ELITE = 2
_TRIALS_A_STEP = 1.6


@dataclass(frozen=True)
class Effort:
    """The thesis's by default. A Nelder-Mead step takes 1.6 simulations on average, or four at once on a wide fleet."""

    population: int = 50
    generations: int = 25
    steps: int = 300
    parallelism: int = 2
    seed: int = 0


def problem_of(case: Case, effort: Effort) -> Problem:
    """Its attachment is `case.packed()`. The case's own coefficients are among the first population."""
    if case.sections.follow_up_pct is None:
        raise Refused("the case's sections have no follow-up, so there is nothing to calibrate to")
    if not (variables := case.settings.calibration.variables):
        raise Refused("every coefficient is `fixed`, so there is nothing to calibrate")
    _ = _artery(case.packed()).baseline_stream  # A vessel without a flow is refused here, and not by every worker.
    own, simplexes = case.settings.coefficients.model_dump(), max(effort.parallelism // 4, 1)
    bred = effort.population + effort.generations * (effort.population - _ELITE)
    polished = simplexes * (len(variables) + round(effort.steps * (4 if effort.parallelism >= 4 else _TRIALS_A_STEP)))
    return Problem(
        objective=OBJECTIVE,
        variables=variables,
        start={name: float(np.clip(own[name], each.low, each.high)) for name, each in variables.items()},
        algorithm="hybrid",
        options={
            "population": effort.population,
            "generations": effort.generations,
            "stall": effort.generations,
            "elite": _ELITE,
        },
        evaluations=bred + polished,
        parallelism=effort.parallelism,
        seed=effort.seed,
    )


def misfit(x: Mapping[str, float], attachment: bytes) -> float:
    """The fleet's objective: the root mean square error over the sections, in percentage points."""
    artery = _artery(attachment)
    return _rms(_follow_up(artery, x, _OVERSHOOT_PCT)[0] - artery.case.sections.follow_up_pct)


def conclude(case: Case, problem: Problem, found: Summary, progress: Progress = quietly) -> dict[str, Any]:
    """The result as it is stored: the fit, its coefficients, and which of them the data determine."""
    artery, space, sections = _artery(case.packed()), problem.space, case.sections
    assert found.best_x is not None and sections.follow_up_pct is not None

    def named(point: Array) -> dict[str, float]:
        return dict(zip(space.names, point.tolist(), strict=True))

    best = space.point(found.best_x)
    fitted, stopped = _follow_up(artery, named(best))
    response = responses(lambda genes: _follow_up(artery, named(space.decode(genes)))[0], space.encode(best), progress)
    noise = max(case.settings.calibration.noise_pct, error := _rms(fitted - sections.follow_up_pct))
    verdicts, combinations = judge(space.names, response, noise)
    for (name, verdict), gene in zip(verdicts.items(), space.encode(best), strict=True):
        verdict["range"] = [problem.variables[name].low, problem.variables[name].high]
        verdict["at_bound"] = not 0.01 < gene < 0.99
    return {
        "format": RESULT_FORMAT,
        "name": case.settings.name,
        "synthetic": case.settings.synthetic,
        "resolution": case.settings.resolution,
        "evaluations": found.evaluations,
        "failed": found.failed,
        "stopped": stopped,
        "rms_error_pct": error,
        "no_growth_error_pct": _rms(np.subtract(sections.baseline_pct, sections.follow_up_pct)),
        "noise_pct": noise,
        "sections": sections.model_dump(mode="json") | {"simulated_pct": fitted.tolist()},
        "coefficients": case.settings.coefficients.model_dump() | named(best),
        "undetermined": [name for name, verdict in verdicts.items() if verdict["status"] != "determined"],
        "determined_combinations": combinations,
        "identifiability": verdicts,
    }


def _follow_up(artery: Artery, x: Mapping[str, float], overshoot_pct: float = np.inf) -> tuple[Array, str]:
    """The stenosis at the sections. Growth that was cut short is carried on in a straight line."""
    sections, settings = artery.case.sections, artery.case.settings
    assert sections.years is not None
    baseline = np.array(sections.baseline_pct)
    most = max(np.max(sections.follow_up_pct - baseline), 0) + overshoot_pct
    growth = artery.grow(Coefficients(**settings.coefficients.model_dump() | dict(x)), sections.years, most)
    if not growth.years[-1]:
        return np.full_like(baseline, 200), growth.stopped
    return baseline + (artery.sections_pct(growth.walls[-1]) - baseline) * sections.years / growth.years[
        -1
    ], growth.stopped


@functools.lru_cache(2)
def _artery(packed: bytes) -> Artery:
    return Artery(Case.unpack(packed))


def _rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))
