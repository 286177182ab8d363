"""What to optimise, and how. A problem is data: it names its objective, and holds no code."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from morava.arrays import Array
from morava.errors import Refused, check_format, complaint
from morava.optimize.algorithms import ALGORITHMS
from morava.optimize.constraints import Constraints
from morava.optimize.functions import BOUNDS
from morava.optimize.options import Options
from morava.optimize.variables import Space, Value, Variable

FORMAT = 1
MAX_VARIABLES = 1000
MAX_PROBLEM_BYTES = 256 * 2**10
MAX_NUMBERS = 100_000_000
"""Evaluations times variables."""


class Problem(BaseModel):
    """The objective takes a dict if the problem has named `variables`, and an array if it has `bounds`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: int = Field(FORMAT, ge=1)
    objective: str = Field("objective", min_length=1, max_length=200)
    variables: dict[str, Variable] = Field({}, max_length=MAX_VARIABLES)
    bounds: tuple[tuple[float, float], ...] = Field((), max_length=MAX_VARIABLES)
    dimensions: int | None = Field(None, ge=1, le=MAX_VARIABLES)
    constraints: tuple[str, ...] = Field((), max_length=1000)
    start: dict[str, Value] | tuple[Value, ...] | None = None
    maximise: bool = False
    data: dict[str, JsonValue] = {}

    algorithm: str = "auto"
    options: Options = Options()
    seed: int = Field(0, ge=0, lt=2**63)
    parallelism: int = Field(1, ge=1, le=4096)
    evaluations: int = Field(20_000, ge=1, le=5_000_000)
    target: float | None = None
    timeout_seconds: float | None = Field(None, gt=0)

    def __init__(self, /, **fields: Any) -> None:
        """Raises Refused, naming each field that is wrong."""
        if isinstance(stated := fields.get("format"), int):
            check_format("the problem", stated, FORMAT)
        if fields.get("algorithm") == "binary-ga" and isinstance(options := fields.get("options", {}), Mapping):
            fields["options"] = {"bits": 16, **options}
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise Refused("; ".join(complaint(each, Problem, quote=True) for each in error.errors()[:5])) from None

    @classmethod
    def from_json(cls, text: str) -> Self:
        _check_size(len(text))
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise Refused(f"the problem is not JSON: {error}") from None
        if not isinstance(fields, dict):
            raise Refused("the problem must be a JSON object")
        return cls(**fields)

    def to_json(self) -> str:
        """Every default but those of the options is written out."""
        fields = self.model_dump(exclude_none=True) | {"options": self.options.model_dump(exclude_unset=True)}
        text = json.dumps(fields, separators=(",", ":"))
        _check_size(len(text))
        return text

    @cached_property
    def space(self) -> Space:
        if self.variables:
            return Space(self.variables)
        bounds = self.bounds or (BOUNDS[self.objective],)
        if len(bounds) == 1:
            bounds *= self.dimensions or (1 if self.bounds else 10)
        return Space({f"x{at}": Variable(low=low, high=high) for at, (low, high) in enumerate(bounds, start=1)})

    @cached_property
    def limits(self) -> Constraints:
        return Constraints(self.constraints, self.space)

    @cached_property
    def start_point(self) -> Array | None:
        if not isinstance(self.start, dict):
            return None if self.start is None else self.space.point(self.start)
        if odd := set(self.start) ^ set(self.space.names):
            raise ValueError(f"`start` must name every variable and no other; see {', '.join(sorted(odd))}")
        return self.space.point([self.start[name] for name in self.space.names])

    def argument(self, point: Array) -> Array | dict[str, Value]:
        """A point as the objective takes it."""
        return dict(zip(self.space.names, self.space.values(point), strict=True)) if self.variables else point.copy()

    def seed_of(self, number: int) -> int:
        """For an objective that draws random numbers: 31 bits that depend only on the run's seed and the number."""
        return int.from_bytes(hashlib.blake2s(b"%d %d" % (self.seed, number), digest_size=4).digest()) >> 1

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.variables and (self.bounds or self.objective in BOUNDS):
            raise ValueError("named `variables` go neither with `bounds` nor with a built-in function")
        if not (self.variables or self.bounds or self.objective in BOUNDS):
            raise ValueError(f"the objective {self.objective!r} needs `variables` or `bounds`")
        if wrong := [pair for pair in self.bounds if not -1e100 <= pair[0] <= pair[1] <= 1e100]:
            raise ValueError(f"the bounds {list(wrong[0])} must be a low and a high, within ±1e100")
        if self.dimensions not in (None, len(self.space)):
            raise ValueError(f"`dimensions` is {self.dimensions}, but there are {len(self.space)} variables")
        if self.evaluations * len(self.space) > MAX_NUMBERS:
            raise ValueError(f"evaluations times variables is past the limit of {MAX_NUMBERS:,}")
        if self.algorithm not in ALGORITHMS:
            raise ValueError(f"there is no algorithm {self.algorithm!r}; choose from {', '.join(ALGORITHMS)}")
        read = ALGORITHMS[self.algorithm].options
        if unread := sorted(self.options.model_fields_set - set(read)):
            raise ValueError(f"{self.algorithm} has no option `{unread[0]}`; it has {', '.join(read) or 'none'}")
        _ = self.limits, self.start_point
        return self


def read_problem(path: Path, **overrides: Any) -> Problem:
    """A TOML file, with `overrides` in place of its own fields; their `options` are added to its own."""
    _check_size(path.stat().st_size)
    try:
        fields = tomllib.loads(path.read_text("utf-8-sig"))
        if isinstance(options := fields.get("options"), dict):
            overrides["options"] = options | overrides.get("options", {})
        return Problem(**fields | overrides)
    except (ValueError, RecursionError) as error:
        raise Refused(f"{path}: {error}") from None


def _check_size(size: int) -> None:
    if size > MAX_PROBLEM_BYTES:
        raise Refused(f"the problem is past the limit of {MAX_PROBLEM_BYTES >> 10} KiB; put bulk data in an attachment")
