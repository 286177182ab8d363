"""The shapes by name, with their parameters. Importing this loads no solver."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from morava.errors import Refused
from morava.flow.conditions import FLUID, INFLOWS, check_positive

if TYPE_CHECKING:
    from morava.flow.mesh import Mesh

LEVELS, DEFAULT_LEVEL = range(4), 1
# Sweeps and surrogates hold a value for each node. Raise this when a change moves the nodes.
MESH_REVISION = 1
_MAX_ASPECT = 500


@dataclass(frozen=True)
class Shape:
    """`geometry` holds the defaults, and `inlet` names the one that is the inlet's diameter."""

    name: str
    geometry: Mapping[str, float]
    inlet: str
    mean_velocity_mm_s: float
    outlets: tuple[str, ...] = ("outlet",)

    @property
    def defaults(self) -> dict[str, float]:
        return {**self.geometry, **FLUID, "mean_velocity_mm_s": self.mean_velocity_mm_s}

    def completed(self, given: Mapping[str, float]) -> dict[str, float]:
        """Checked, and with the defaults for the rest. A given `flow_ml_min` takes the velocity's place."""
        values = completed(self.name, self.defaults, given)
        diameter = values[self.inlet]
        for name in self.geometry:
            if name == "arch_height_mm" and values[name] == 0:
                continue
            check_positive(name, values[name])
            if name.endswith("_mm") and not 1 / _MAX_ASPECT <= values[name] / (diameter or 1) <= _MAX_ASPECT:
                raise Refused(f"{name} and {self.inlet} differ by more than the limit of {_MAX_ASPECT} times")
        return values

    def mesh(self, given: Mapping[str, float] | None = None, level: int = DEFAULT_LEVEL) -> Mesh:
        check_level(level)
        mesh = import_module(f"morava.flow.shapes.{self.name}").mesh(self.completed(given or {}), level)
        if mesh.inverted().any():
            raise Refused(
                f"this {self.name}'s wall turns too sharply to be meshed; move its parameters nearer the defaults"
            )
        return mesh


SHAPES = {
    shape.name: shape
    for shape in (
        Shape("pipe", {"diameter_mm": 6.2, "length_mm": 30.0}, "diameter_mm", 46.9),
        Shape(
            "carotid",
            {
                "cca_diameter_mm": 6.2,
                "cca_length_mm": 7.44,
                "bifurcation_length_mm": 7.316,
                "ica_root_diameter_mm": 4.9,
                "eca_diameter_mm": 3.658,
                "ica_angle_deg": 25.0,
                "eca_angle_deg": 25.0,
                "ica_length_mm": 26.04,
                "eca_length_mm": 18.6,
                "bulb_distance_mm": 5.39,
                "bulb_diameter_mm": 6.5,
                "ica_end_diameter_mm": 4.34,
            },
            "cca_diameter_mm",
            46.9,
            ("ica", "eca"),
        ),
        Shape(
            "aneurysm",
            {
                "length_mm": 100.0,
                "sac_length_mm": 40.0,
                "arch_height_mm": 30.0,
                "aorta_diameter_mm": 20.0,
                "inner_radius_mm": 20.0,
                "outer_radius_mm": 20.0,
            },
            "aorta_diameter_mm",
            14.07,
        ),
    )
}


def shape_named(name: str) -> Shape:
    if name not in SHAPES:
        raise Refused(f"there is no shape {name!r}; choose from {', '.join(SHAPES)}")
    return SHAPES[name]


def check_level(level: int) -> None:
    if level not in LEVELS:
        raise Refused(f"there is no level {level}; choose from {LEVELS[0]} to {LEVELS[-1]}")


def completed(vessel: str, defaults: Mapping[str, float], given: Mapping[str, float]) -> dict[str, float]:
    known = dict.fromkeys([*defaults, *INFLOWS])
    if unknown := sorted(given.keys() - known.keys()):
        raise Refused(f"a {vessel} has no parameter {unknown[0]!r}; choose from {', '.join(known)}")
    if set(INFLOWS) <= given.keys():
        raise Refused(f"give the inflow as one of {' and '.join(INFLOWS)}")
    wanted = known.keys() - {INFLOWS[0] if INFLOWS[1] in given else INFLOWS[1]}
    values = {name: float(given[name] if name in given else defaults[name]) for name in known if name in wanted}
    for name in values.keys() & {*FLUID, *INFLOWS}:
        check_positive(name, values[name])
    return values
