"""A case grown over its years, and what there is to say of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from morava.errors import Refused
from morava.plaque.artery import Artery, Growth, Supply
from morava.plaque.reading import Case
from morava.plaque.volumes import Unsettled
from morava.progress import Progress, quietly


@dataclass(frozen=True)
class Simulation:
    artery: Artery
    growth: Growth

    @classmethod
    def of(cls, case: Case, progress: Progress = quietly) -> Self:
        artery = Artery(case)
        return cls(artery, artery.grow(case.settings.coefficients, case.years, progress=progress))

    @cached_property
    def last_supply(self) -> Supply:
        """In the last shape or, where that has no steady flow, in the last that had one."""
        try:
            return self.artery.supply(self.growth.walls[-1], self.artery.case.settings.coefficients, self.growth.supply)
        except Refused, Unsettled:
            return self.growth.supply

    @cached_property
    def summary(self) -> dict[str, Any]:
        artery, growth, case = self.artery, self.growth, self.artery.case
        stenosis = np.array([artery.stenosis_pct(wall) for wall in growth.walls])
        along, at_sections = artery.lumen.along_mm, artery.sections_pct(growth.walls[-1])
        places, last = np.append(along, case.sections.position_mm), np.append(stenosis[-1], at_sections)
        gained = last - np.append(stenosis[0], case.sections.baseline_pct)
        return {
            "name": case.settings.name,
            "synthetic": case.settings.synthetic,
            "resolution": case.settings.resolution,
            "stopped": growth.stopped and f"after {growth.years[-1]:.2f} of {case.years:g} years, {growth.stopped}",
            "reynolds": artery.baseline_stream.flow.reynolds,
            "stenosis_max_pct": last.max(),
            "stenosis_max_at_mm": places[last.argmax()],
            "growth_max_pct": gained.max(),
            "growth_max_at_mm": places[gained.argmax()],
            "years": [round(each, 9) for each in growth.years],
            "position_mm": along.tolist(),
            "stenosis_pct": stenosis.tolist(),
            "radius_mm": [np.sqrt(wall.lumen_area_mm2 / np.pi).tolist() for wall in growth.walls],
            "baseline_wss_min_pa": artery.baseline_stream.wss_pa.min(axis=1).tolist(),
            "sections": case.sections.model_dump(mode="json") | {"simulated_pct": at_sections.tolist()},
            "coefficients": case.settings.coefficients.model_dump(),
        }

    def table(self) -> str:
        """CSV, with a row for each time and place."""
        summary, lines = self.summary, ["years,position_mm,stenosis_pct,radius_mm"]
        for year, *columns in zip(summary["years"], summary["stenosis_pct"], summary["radius_mm"], strict=True):
            lines += (
                ",".join(f"{cell:.6g}" for cell in (year, *row))
                for row in zip(summary["position_mm"], *columns, strict=True)
            )
        return "\n".join(lines) + "\n"
