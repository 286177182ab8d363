"""The sixteen coefficients of the PDE model, and the ranges in which calibration looks for them.

Concentrations count in units of 100 mg/dL of LDL. Transport counts time in seconds, and inflammation in days.
"""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from morava.optimize.variables import Variable

UNIT_MG_DL = 100


def _coefficient(default: float, low: float, high: float, log: bool = True, **limits: Any) -> Any:
    return Field(default, json_schema_extra={"low": low, "high": high, "log": log}, **limits)


class Coefficients(BaseModel):
    """The first seven defaults are the means of the thesis's Table 6-3; the others are this model's own."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    solute_lag: float = _coefficient(0.64, 0.3, 1.0, log=False, ge=0, le=2)
    ldl_consumption_per_s: float = _coefficient(5.7e-4, 1.4e-4, 8e-4, gt=0, le=1)
    hydraulic_conductivity_mm_s_pa: float = _coefficient(2.7e-9, 1e-9, 5e-9, ge=0, le=1e-6)
    reflection: float = _coefficient(0.89, 0.75, 0.99, log=False, ge=0, le=1)
    wall_diffusivity_mm2_s: float = _coefficient(4.5e-6, 3.4e-6, 5e-6, ge=1e-9, le=1e-3)
    macrophage_diffusivity_mm2_s: float = _coefficient(1.7e-9, 9e-10, 2.4e-9, ge=0, le=1e-7)
    cytokine_diffusivity_mm2_s: float = _coefficient(7.5e-11, 1e-11, 1e-10, ge=0, le=1e-7)

    permeability_mm_s: float = _coefficient(2e-6, 1e-6, 6e-6, ge=0, le=1e-3)
    shear_scale_pa: float = _coefficient(1.0, 0.4, 3.0, gt=0, le=1e3)
    shear_offset_pa: float = _coefficient(0.2, 0.05, 0.5, ge=1e-3, le=1e3)
    stress_exponent: float = _coefficient(0.25, 0.0, 0.6, log=False, ge=0, le=3)

    ingestion_per_day: float = _coefficient(0.3, 0.1, 1.0, ge=0, le=100)
    # Below 1 a day, cytokines would call macrophages, and those release cytokines, from nothing.
    cytokine_decay_per_day: float = _coefficient(5.0, 2.0, 20.0, ge=1, le=1e4)
    detection_per_day: float = _coefficient(50.0, 15.0, 200.0, ge=0, le=1e4)
    oxidised_threshold: float = _coefficient(0.09, 0.03, 0.2, ge=0, le=100)
    swelling: float = _coefficient(0.006, 0.001, 0.03, ge=0, le=1)


def _usual_range(extra: Any) -> Variable:
    return Variable(**extra)


RANGES = {name: _usual_range(field.json_schema_extra) for name, field in Coefficients.model_fields.items()}
