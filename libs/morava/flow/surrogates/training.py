"""From sweeps to a tested surrogate."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from morava.errors import Refused
from morava.flow.surrogates import groups
from morava.flow.surrogates.evaluation import direct_errors, evaluate
from morava.flow.surrogates.examples import Examples
from morava.flow.surrogates.learners import LEARNERS, THESIS, check_learner, kept_back
from morava.flow.surrogates.model import Inputs, Surrogate
from morava.flow.surrogates.modes import FieldModel, conformal_bound
from morava.flow.sweeps import Sweep
from morava.learn.reliability import Neighbourhood
from morava.progress import Progress, quietly

MIN_CASES = 14
# The thesis's split.
_TEST_SHARE = 0.3


def train(
    sweeps: Sequence[Sweep],
    tests: Sequence[Sweep] = (),
    learner: str = "gp",
    seed: int = 0,
    compare: bool = False,
    progress: Progress = quietly,
) -> tuple[Surrogate, dict[str, Any]]:
    """The surrogate never sees the cases that it is tested on: those of `tests`, or else 30% of `sweeps`."""
    check_learner(learner)
    if len({(sweep.design.shape, sweep.design.level) for sweep in (*sweeps, *tests)}) > 1:
        raise Refused("the sweeps differ in their shape or level")
    taught = Examples.of(sweeps)
    order = np.random.default_rng(seed).permutation(len(taught))
    kept = len(taught) if tests else round(len(taught) * (1 - _TEST_SHARE))
    if kept < MIN_CASES:
        raise Refused(f"{kept} cases are left to learn from, and it takes {MIN_CASES}; extend the sweep with --cases")
    unseen = {_label(test): Examples.of([test]) for test in tests} or {"held out": taught.take(order[kept:])}
    taught = taught.take(order[:kept])
    if any(set(map(bytes, taught.table)) & set(map(bytes, own.table)) for own in unseen.values()):
        raise Refused("a test sweep shares cases with the training sweeps; run it with another seed")
    spans = {name: np.array([sweep.design.ranges[name] for sweep in sweeps]) for name in taught.shape.defaults}
    ranges = {name: (float(own.min()), float(own.max())) for name, own in spans.items()}
    surrogate = fit(taught, ranges, learner, seed)
    report: dict[str, Any] = {"shape": taught.shape.name, "model": learner, "training_cases": len(taught)}
    report["tests"] = {name: evaluate(surrogate, own) for name, own in unseen.items()}
    if compare:
        compared = report["comparison"] = {name: dict[str, Any]() for name in unseen}
        for other in progress(LEARNERS, "Learners to compare"):
            rival = surrogate if other == learner else fit(taught, ranges, other, seed)
            for name, own in unseen.items():
                compared[name][other] = evaluate(rival, own, brief=True)
                if other in THESIS:
                    compared[name][other] |= direct_errors(other, taught, own, seed)
    return surrogate, report


def _label(sweep: Sweep) -> str:
    return f"{sweep.folder.resolve().name}, seed {sweep.design.seed}"


def fit(examples: Examples, ranges: Mapping[str, tuple[float, float]], learner: str, seed: int) -> Surrogate:
    """The examples must be in random order, since the last of them may be kept back to calibrate the intervals."""
    shape, table = examples.shape, examples.table
    inputs, models, held_out = Inputs(shape, table), {}, {}
    rows = inputs.rows(table)
    for name, fields in examples.fields.items():
        units = groups.unit(shape, table, name)[:, None].astype(np.float32)
        models[name], held_out[name] = FieldModel.fit(name, learner, rows, fields / units, seed)
    held = held_out["wss_pa"]
    last, kept = slice(-len(held), None), kept_back(len(rows))
    peaks = (examples.fields["wss_pa"].max(axis=1) / groups.unit(shape, table, "wss_pa"))[last]
    misses = np.abs(np.log(held.max(axis=1) / peaks)) / models["wss_pa"].weights.doubt(rows[last], own=True)
    distances = np.linalg.norm(examples.places_mm(held[-kept:].argmax(axis=1)) - examples.peaks_at_mm[-kept:], axis=1)
    return Surrogate(
        inputs,
        learner,
        examples.level,
        ranges,
        models,
        Neighbourhood(rows[last].astype(np.float32), peaks, np.abs(held.max(axis=1) - peaks)),
        conformal_bound(misses[-kept:]),
        conformal_bound(distances / groups.unit(shape, table, "distance_mm")[-kept:]),
    )
