"""The PDE model put together: flow, filtration, LDL, inflammation, and the growth that changes the flow."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import PchipInterpolator

from morava.arrays import Array
from morava.errors import Refused
from morava.plaque.coefficients import UNIT_MG_DL, Coefficients
from morava.plaque.columns import YEAR_DAYS
from morava.plaque.filtration import Filtration, filtrate
from morava.plaque.inflammation import DAY_S, Inflammation
from morava.plaque.layer import wall_layer
from morava.plaque.ldl import Ldl, permeability_mm_s, transport
from morava.plaque.lumen import Lumen, Stream
from morava.plaque.reading import Case
from morava.plaque.resolution import RESOLUTIONS, Resolution
from morava.plaque.volumes import Unsettled
from morava.plaque.wall import Wall
from morava.progress import Progress, quietly

PA_PER_MMHG = 133.322
MOST_SHRINKAGE = 0.85
_FEWEST_COLUMNS = 10
_MOST_MOVE = 0.24
"""In radii a year. A step is halved if the wall moves further in it than it would at this speed in a usual one."""


@dataclass(frozen=True)
class Supply:
    """All that settles within hours in one shape of the vessel."""

    wall: Wall
    stream: Stream
    filtration: Filtration
    permeability_mm_s: Array
    ldl: Ldl


@dataclass(frozen=True)
class Growth:
    """The wall at each of the `years`, and the amounts of O, M and S in the last. `stopped` says why it ended early."""

    years: tuple[float, ...]
    walls: tuple[Wall, ...]
    amounts: Array
    rate_mm3_year: Array
    supply: Supply
    stopped: str = ""


class Artery:
    """A case on its grids. It keeps the baseline's flow, and nothing else, from one simulation to the next."""

    def __init__(self, case: Case, resolution: Resolution | None = None) -> None:
        self.case, self.resolution = case, resolution or RESOLUTIONS[case.settings.resolution]
        vessel, sections = case.vessel, case.sections
        count = max(round(vessel.length_mm / (self.resolution.cell_radii * vessel.radii_mm.mean())), _FEWEST_COLUMNS)
        self.lumen = Lumen(vessel, case.settings.blood, count, self.resolution.rings)
        along, angles = self.lumen.along_mm, self.lumen.angles
        inner, bend = vessel.radii(along), vessel.bend(along)
        self.baseline_pct = _between(np.array(sections.position_mm), np.array(sections.baseline_pct), along)
        if (tightness := np.abs(bend) * inner).max() > 0.8:
            raise Refused(
                f"at {along[tightness.argmax()]:.1f} mm the centreline bends about as tightly as the lumen is wide"
            )
        lengths = vessel.length_mm / count * (1 - (np.outer(inner * bend, np.exp(-1j * angles))).real)
        outer = inner / np.sqrt(1 - self.baseline_pct / 100) + case.settings.vessel.wall_mm
        self.wall = Wall.between(inner[:, None], outer[:, None], lengths, self.resolution.wall_cells)

    @cached_property
    def baseline_stream(self) -> Stream:
        return self.lumen.stream(np.zeros_like(self.wall.lumen_mm))

    def shrinkage(self, wall: Wall) -> Array:
        return 1 - wall.lumen_mm / self.wall.lumen_mm

    def stenosis_pct(self, wall: Wall) -> Array:
        """At `lumen.along_mm`."""
        return 100 - (100 - self.baseline_pct) * wall.lumen_area_mm2 / self.wall.lumen_area_mm2

    def sections_pct(self, wall: Wall) -> Array:
        sections = self.case.sections
        left = _between(
            self.lumen.along_mm, wall.lumen_area_mm2 / self.wall.lumen_area_mm2, np.array(sections.position_mm)
        )
        return 100 - (100 - np.array(sections.baseline_pct)) * left

    def supply(self, wall: Wall, of: Coefficients, near: Supply | None = None) -> Supply:
        """`near` is one of the same coefficients, in an earlier shape."""
        if near and np.allclose(wall.radii_mm, near.wall.radii_mm, rtol=1e-12, atol=0):
            return near
        blood = self.case.settings.blood
        stream = self.baseline_stream
        if wall is not self.wall:
            stream = self.lumen.stream(self.shrinkage(wall), near.stream if near else stream)
        pressure = np.maximum(blood.pressure_mmhg * PA_PER_MMHG + stream.pressure_pa, 0)
        filtration = filtrate(wall, pressure, of.hydraulic_conductivity_mm_s_pa)
        layer = wall_layer(
            wall, stream.shear_pa / blood.viscosity_pa_s, filtration.entering, self.resolution.layer_cells
        )
        # The hoop stress follows the lumen's size, and not the distance to a centreline that plaque has left behind.
        stress = pressure * np.sqrt(wall.lumen_area_mm2 / np.pi)[:, None] / wall.thickness_mm
        permeability = permeability_mm_s(stream.wss_pa, stress, of)
        ldl = transport(wall, layer, filtration, permeability, of, near.ldl if near else None)
        return Supply(wall, stream, filtration, permeability, ldl)

    def grow(self, of: Coefficients, years: float, most_pct: float = math.inf, progress: Progress = quietly) -> Growth:
        """It stops early once a place has gained `most_pct`, or the lumen has no steady flow."""
        steps = math.ceil(years / self.resolution.step_years - 0.01) or 1
        nothing = np.zeros_like(self.wall.volumes_mm3)
        growth = Growth((0.0,), (self.wall,), np.stack([nothing] * 3), nothing, self.supply(self.wall, of))
        try:
            for _ in progress(range(steps), "Growth steps"):
                pending = [years / steps]
                while pending:
                    later = self._step(growth, of, span := pending.pop())
                    moved = (self.shrinkage(later.walls[-1]) - self.shrinkage(growth.walls[-1])).max()
                    if moved > _MOST_MOVE * self.resolution.step_years and span > years / steps / 20:
                        pending += [span / 2] * 2
                    else:
                        self._check(later.walls[-1])
                        growth = later
                    if (self.stenosis_pct(later.walls[-1]) - self.baseline_pct).max() > most_pct:
                        return replace(later, stopped=f"the stenosis has grown by more than {most_pct:g} points")
        except (Refused, Unsettled) as reason:
            return replace(growth, stopped=str(reason))
        return growth

    def _step(self, growth: Growth, of: Coefficients, years: float) -> Growth:
        """The midpoint rule: the step is fed by the flow in the shape that is foreseen for its middle."""
        self._check(middle := growth.walls[-1].swollen(growth.rate_mm3_year * years / 2))
        supply, span = self.supply(middle, of, growth.supply), years / self.resolution.substeps
        blood_ldl = self.case.settings.blood.ldl_mg_dl / UNIT_MG_DL
        oxidising = of.ldl_consumption_per_s * DAY_S * blood_ldl * supply.ldl.wall
        inflammation = Inflammation(middle, oxidising, of, span * YEAR_DAYS)
        times, walls, amounts = growth.years, growth.walls, growth.amounts
        for _ in range(self.resolution.substeps):
            amounts, ingested = inflammation.step(amounts)
            times, walls = (*times, times[-1] + span), (*walls, walls[-1].swollen(of.swelling * ingested))
        return Growth(times, walls, amounts, of.swelling * ingested / span, supply)

    def _check(self, wall: Wall) -> None:
        if (deepest := self.shrinkage(wall).max(axis=1)).max() > MOST_SHRINKAGE:
            raise Unsettled(
                f"the plaque at {self.lumen.along_mm[deepest.argmax()]:.1f} mm has nearly reached the centreline"
            )


def _between(places: Array, values: Array, wanted: Array) -> Array:
    """Smooth, without overshoot, and constant beyond the ends."""
    if len(places) == 1:
        return np.full(len(wanted), values[0])
    return PchipInterpolator(places, values)(np.clip(wanted, places[0], places[-1]))
