"""How an objective is called, and what it may return."""

import inspect
import json
import math
import traceback
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from morava.arrays import Array
from morava.optimize.problem import Problem

MAX_DETAILS_BYTES = 256 * 2**10
MAX_ERROR_LENGTH = 500

Objective = Callable[..., Any]


class Outcome(NamedTuple):
    """A failure has the value NaN and an `error`. `details` is JSON, of all else that the objective returned."""

    value: float
    violation: float = 0.0
    error: str = ""
    details: str = ""
    trace: str = ""


class Failure(Exception):
    """An objective's failure that needs no traceback."""


def bind(objective: Objective, problem: Problem, attachment: bytes = b"") -> Callable[[int, Array], Outcome]:
    """A function of an evaluation's number and point that never raises.

    The objective gets `seed`, `data` and `attachment` only if it has parameters of these names.
    """
    try:
        wanted = list(inspect.signature(objective).parameters)[1:]
    except ValueError:
        wanted = []
    fixed = {name: part for name, part in (("data", problem.data), ("attachment", attachment)) if name in wanted}
    seeded, argument = "seed" in wanted, problem.argument

    def evaluate(number: int, point: Array) -> Outcome:
        extras = fixed | {"seed": problem.seed_of(number)} if seeded else fixed
        try:
            return _outcome(objective(argument(point), **extras))
        except Failure as failure:
            return Outcome(math.nan, error=str(failure)[:MAX_ERROR_LENGTH])
        except (Exception, SystemExit) as error:
            text = f"{type(error).__name__}: {error}"[:MAX_ERROR_LENGTH]
            return Outcome(math.nan, error=text, trace=traceback.format_exc())

    return evaluate


def _outcome(returned: Any) -> Outcome:
    """A number, or a mapping with `value` and perhaps `constraints`, each of which holds if it is at most 0."""
    if type(returned) is float and math.isfinite(returned):
        return Outcome(returned)
    if not isinstance(returned, Mapping):
        return Outcome(_finite(returned, "the objective returned"))
    rest = dict(returned)
    value = _finite(rest.pop("value", None), "the objective's `value` is")
    excesses = [_finite(each, "a constraint is") for each in np.ravel(rest.pop("constraints", ())).tolist()]
    details = json.dumps(rest, default=_plain, separators=(",", ":")) if rest else ""
    if len(details) > MAX_DETAILS_BYTES:
        raise Failure(f"the objective's details are past the limit of {MAX_DETAILS_BYTES >> 10} KiB")
    return Outcome(value, sum(max(excess, 0.0) for excess in excesses), details=details)


def _plain(part: Any) -> Any:
    """Arrays as lists; a path, a date or any other object as its text."""
    listed = np.asarray(part).tolist()
    return str(part) if listed is part else listed


def _finite(number: Any, what: str) -> float:
    try:
        value = float(number.item() if isinstance(number, np.ndarray) else number)
    except TypeError, ValueError:
        raise Failure(f"{what} {number!r:.80}, which is no number") from None
    if not math.isfinite(value):
        raise Failure(f"{what} {value}")
    return value
