"""One solve as a user asks for it: a shape or a patient's surface in, and fields with their summary out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from morava.arrays import Array
from morava.flow.conditions import FLUID, Conditions, check_positive
from morava.flow.fields import Fields
from morava.flow.shapes.catalogue import DEFAULT_LEVEL, LEVELS, SHAPES, check_level, completed, shape_named
from morava.flow.solver import Flow, solve, solve_or_stabilise
from morava.flow.summary import LOW_SHEAR_PA, flow_figures, wall_figures

SURFACE_DEFAULTS = FLUID | {"mean_velocity_mm_s": SHAPES["carotid"].mean_velocity_mm_s}
_LAMINAR_REYNOLDS = 2000
# For each level, about how far its meshes resolve the layer at the wall.
_RESOLVED_REYNOLDS = (100, 400, 900, 1600)


@dataclass(frozen=True)
class Options:
    parameters: Mapping[str, float] = field(default_factory=dict)
    level: int = DEFAULT_LEVEL
    flow_split: tuple[float, ...] = ()
    resistances_pa_s_ml: tuple[float, ...] = ()
    low_shear_pa: float = LOW_SHEAR_PA

    def __post_init__(self) -> None:
        check_level(self.level)
        check_positive("low_shear_pa", self.low_shear_pa)

    def conditions(self, values: Mapping[str, float]) -> Conditions:
        return Conditions.among(values, flow_split=self.flow_split, resistances_pa_s_ml=self.resistances_pa_s_ml)


def simulate_shape(name: str, options: Options = Options()) -> Fields:
    shape = shape_named(name)
    values = shape.completed(options.parameters)
    conditions = options.conditions(values)
    flow = solve_or_stabilise(shape.mesh(values, options.level), conditions)
    return _fields(flow, {"shape": name}, shape.outlets, values, options)


def simulate_surface(
    data: bytes,
    suffix: str,
    options: Options = Options(),
    unit: str | None = None,
    inlet: int | None = None,
) -> Fields:
    """The wall's figures leave out the flow extensions."""
    from morava.flow.surfaces import mesh_surface

    values = completed("surface", SURFACE_DEFAULTS, options.parameters)
    conditions = options.conditions(values)
    vessel = mesh_surface(data, suffix, unit, inlet, options.level)
    openings = [
        {
            "number": opening.number,
            "role": "inlet" if opening is vessel.inlet else "outlet",
            "diameter_mm": float(opening.diameter_mm),
            "centre_mm": [float(x) for x in opening.centre_mm],
        }
        for opening in sorted([vessel.inlet, *vessel.outlets], key=lambda opening: opening.number)
    ]
    about = {
        "unit": vessel.unit,
        "inlet": vessel.inlet.number,
        "openings": openings,
        "extension_diameters": vessel.extension_diameters,
    }
    names = tuple(str(opening.number) for opening in vessel.outlets)
    return _fields(solve(vessel.mesh, conditions, stabilised=True), about, names, values, options, vessel.on_patient)


def _note(flow: Flow, level: int) -> str | None:
    if flow.reynolds > _LAMINAR_REYNOLDS:
        return f"At a Reynolds number of {flow.reynolds:.0f}, real flow is unlikely to be steady or laminar."
    if flow.reynolds > _RESOLVED_REYNOLDS[level]:
        remedy = f"compare with --level {level + 1}" if level + 1 in LEVELS else "treat them with care"
        return f"At a Reynolds number of {flow.reynolds:.0f}, peaks of shear may depend on the mesh; {remedy}."
    return None


def _fields(
    flow: Flow,
    about: dict[str, Any],
    outlets: tuple[str, ...],
    values: Mapping[str, float],
    options: Options,
    on_patient: Array | None = None,
) -> Fields:
    summary = wall_figures(flow.mesh, flow.wss_pa, options.low_shear_pa, on_patient) | flow_figures(flow, outlets)
    summary |= about | {"level": options.level, "parameters": dict(values), "note": _note(flow, options.level)}
    on_wall = {"wss_pa": flow.wss_pa, "wss_vector_pa": flow.traction_pa}
    if on_patient is not None:
        on_wall["on_patient"] = on_patient
    return Fields(summary, flow.mesh, on_wall, {"velocity_mm_s": flow.velocity_mm_s, "pressure_pa": flow.pressure_pa})
