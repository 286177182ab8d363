"""The fluid, and what is imposed at a vessel's inlet and outlets."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from morava.arrays import Array
from morava.errors import Refused

DENSITY_KG_M3 = 1050.0
VISCOSITY_PA_S = 0.00367
ML_MIN_PER_MM3_S = 0.06
FLUID = {"density_kg_m3": DENSITY_KG_M3, "viscosity_pa_s": VISCOSITY_PA_S}
INFLOWS = ("mean_velocity_mm_s", "flow_ml_min")


@dataclass(frozen=True)
class Conditions:
    """Give the inflow as a mean velocity or as a flow.

    Outlets are do-nothing, unless each has a share of the flow or a resistance. The inflow is fully developed,
    unless `profile` maps the inlet's points (n x 3, mm) to speeds, which are then scaled to the inflow.
    """

    mean_velocity_mm_s: float | None = None
    flow_ml_min: float | None = None
    density_kg_m3: float = DENSITY_KG_M3
    viscosity_pa_s: float = VISCOSITY_PA_S
    flow_split: tuple[float, ...] = ()
    resistances_pa_s_ml: tuple[float, ...] = ()
    profile: Callable[[Array], Array] | None = None

    def __post_init__(self) -> None:
        if (self.mean_velocity_mm_s is None) == (self.flow_ml_min is None):
            raise Refused("give the inflow as one of mean_velocity_mm_s and flow_ml_min")
        for name in (*INFLOWS, *FLUID):
            if (value := getattr(self, name)) is not None:
                check_positive(name, value)
        if self.flow_split and self.resistances_pa_s_ml:
            raise Refused("give the outlets a flow split or resistances, not both")
        for share in self.flow_split:
            check_positive("each share of the flow split", share)
        if not all(0 <= resistance < math.inf for resistance in self.resistances_pa_s_ml):
            raise Refused(f"resistances must be finite and not negative, not {list(self.resistances_pa_s_ml)}")

    @classmethod
    def among(cls, parameters: Mapping[str, float], **outlets: Any) -> Self:
        """From a vessel's parameters, of which the geometric ones are passed over."""
        own: dict[str, Any] = {name: parameters[name] for name in (*INFLOWS, *FLUID) if name in parameters}
        return cls(**own, **outlets)

    def inflow_mm_s(self, inlet_area_mm2: float) -> float:
        if self.flow_ml_min is not None:
            return self.flow_ml_min / ML_MIN_PER_MM3_S / inlet_area_mm2
        assert self.mean_velocity_mm_s is not None
        return self.mean_velocity_mm_s

    @property
    def shares(self) -> tuple[float, ...]:
        """The flow split, scaled to sum to one."""
        return tuple(share / sum(self.flow_split) for share in self.flow_split)


def reynolds_number(density_kg_m3: Any, speed_mm_s: Any, diameter_mm: Any, viscosity_pa_s: Any) -> Any:
    return density_kg_m3 * speed_mm_s * diameter_mm / viscosity_pa_s / 1e6


def check_positive(name: str, value: float) -> None:
    if not 1e-9 <= value <= 1e9:
        raise Refused(f"{name} must be a positive number, from 1e-9 to 1e9, not {value:g}")
