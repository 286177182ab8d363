"""A sweep's design, and solving one of its cases."""

import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from morava.arrays import Array, pack_arrays, unpack_arrays
from morava.errors import Refused
from morava.flow.conditions import Conditions
from morava.flow.shapes.catalogue import DEFAULT_LEVEL, check_level, shape_named

if TYPE_CHECKING:
    from morava.flow.solver import Start

SPREAD = 0.3
# The thesis gives 233 mm/s, which is taken as the parabola's peak.
_CAROTID_STUDY_2_MM_S = 116.5
# A hundredth or less of the mesh's own error.
TOLERANCE = 1e-5
FIELDS = ("wss_pa", "velocity_mm_s", "pressure_pa")
_ANCHORING = threading.Lock()


@dataclass(frozen=True)
class Design:
    """Each parameter is drawn evenly from its (low, high). A case depends on the seed and its own number alone."""

    shape: str
    ranges: Mapping[str, tuple[float, float]]
    seed: int = 0
    level: int = DEFAULT_LEVEL

    def __post_init__(self) -> None:
        check_level(self.level)
        if self.seed < 0:
            raise Refused(f"the seed is {self.seed}; it cannot be negative")
        for end in (0, 1):
            shape_named(self.shape).completed({name: span[end] for name, span in self.ranges.items()})
        if backwards := [name for name, (low, high) in self.ranges.items() if low > high]:
            raise Refused(f"the range of {backwards[0]} runs backwards; give it as LOW:HIGH")

    @classmethod
    def of_study(
        cls,
        shape: str,
        study: int | None = None,
        seed: int = 0,
        level: int = DEFAULT_LEVEL,
        ranges: Mapping[str, tuple[float, float]] | None = None,
    ) -> Self:
        """Study 1 varies the geometry by 30%, and study 2 the fluid and the inflow too. `ranges` replace a study's."""
        vessel, ranges = shape_named(shape), ranges or {}
        study = (1 if shape == "carotid" else 2) if study is None else study
        if study not in (1, 2):
            raise Refused(f"there is no study {study}; choose 1 or 2")
        if "flow_ml_min" in ranges:
            raise Refused("a sweep takes its inflow as mean_velocity_mm_s")
        means = vessel.defaults | (
            {"mean_velocity_mm_s": _CAROTID_STUDY_2_MM_S} if (shape, study) == ("carotid", 2) else {}
        )
        spreads = {name: SPREAD * (study == 2 or name in vessel.geometry) for name in means}
        usual = {
            name: (round(v * (1 - spreads[name]), 9), round(v * (1 + spreads[name]), 9)) for name, v in means.items()
        }
        return cls(shape, usual | dict(ranges), seed, level)

    @property
    def centre(self) -> dict[str, float]:
        return {name: (low + high) / 2 for name, (low, high) in self.ranges.items()}

    def parameters(self, case: int) -> dict[str, float]:
        lows, highs = np.array(list(self.ranges.values())).T
        drawn = np.asarray(np.random.default_rng([self.seed, case]).uniform(lows, highs))
        return dict(zip(self.ranges, map(float, drawn), strict=True))


@dataclass(frozen=True, eq=False)
class Case:
    """`summary` has a `status` of ok or failed. `fields` are a solved case's wss_pa, velocity_mm_s and pressure_pa."""

    summary: Mapping[str, Any]
    fields: Mapping[str, Array]

    def to_bytes(self) -> bytes:
        return pack_arrays({"summary": np.frombuffer(json.dumps(self.summary).encode(), np.uint8), **self.fields})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        fields = unpack_arrays(data)
        return cls(json.loads(fields.pop("summary").tobytes()), fields)


def solve_case(shape: str, parameters: Mapping[str, float], centre: Mapping[str, float], level: int) -> Case:
    """Every case starts from the flow at the design's centre, so it is the same whoever solves it, and when."""
    from morava.flow.solver import solve_or_stabilise
    from morava.flow.summary import flow_figures, wall_figures

    vessel = shape_named(shape)
    try:
        values = vessel.completed(parameters)
        mesh = vessel.mesh(values, level)
        with _ANCHORING:
            start = _anchor(shape, tuple(sorted(centre.items())), level)
        flow = solve_or_stabilise(mesh, Conditions.among(values), start, TOLERANCE)
    except Refused as refusal:
        return Case({"status": "failed", "reason": str(refusal), "parameters": vessel.defaults | dict(parameters)}, {})
    summary = (
        {"status": "ok", "parameters": values} | wall_figures(mesh, flow.wss_pa) | flow_figures(flow, vessel.outlets)
    )
    return Case(summary, {name: getattr(flow, name).astype(np.float32) for name in FIELDS})


@lru_cache(maxsize=2)
def _anchor(shape: str, centre: tuple[tuple[str, float], ...], level: int) -> Start | None:
    from morava.flow.solver import anchored

    vessel = shape_named(shape)
    try:
        values = vessel.completed(dict(centre))
        return anchored(vessel.mesh(values, level), Conditions.among(values))
    except Refused:
        return None
