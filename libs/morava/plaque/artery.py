"""The PDE model put together: flow, filtration, LDL, inflammation, and the growth that changes the flow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import PchipInterpolator

from morava.arrays import Array
from morava.errors import Refused
from morava.plaque import Progress
from morava.plaque.coefficients import Coefficients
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

PA_PER_MMHG = 133.322
MOST_SHRINKAGE = 0.85
_FEWEST_COLUMNS = 10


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

    years: Array
    walls: Sequence[Wall]
    amounts: Array
    supply: Supply
    stopped: str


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
        shrinkage, blood = self.shrinkage(wall), self.case.settings.blood
        stream = near.stream if near else self.baseline_stream
        if np.abs(shrinkage - (self.shrinkage(near.wall) if near else 0)).max() > 1e-12:
            stream = self.lumen.stream(shrinkage, stream)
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

    def grow(
        self, of: Coefficients, years: float, most_pct: float = math.inf, progress: Progress = lambda items, _: items
    ) -> Growth:
        """The midpoint rule: each step is fed by the flow in the shape foreseen for its middle.

        It stops once a section has gained `most_pct`, or is foreseen to in the next half step.
        """
        steps, substeps = math.ceil(years / self.resolution.step_years - 0.01) or 1, self.resolution.substeps
        days, blood_ldl = years * YEAR_DAYS / steps / substeps, self.case.settings.blood.ldl_mg_dl / 100
        walls, gain = [self.wall], np.zeros_like(self.wall.volumes_mm3)
        amounts, supply, stopped = np.zeros((3, *gain.shape)), self.supply(self.wall, of), ""
        for step in progress(range(steps), "Growth steps"):
            middle = walls[-1].swollen(gain * substeps / 2)
            try:
                self._check(middle, most_pct)
                supply = self.supply(middle, of, supply) if step else supply
                oxidising = of.ldl_consumption_per_s * DAY_S * blood_ldl * supply.ldl.wall
                inflammation = Inflammation(middle, oxidising, of, days)
                for _ in range(substeps):
                    later, ingested = inflammation.step(amounts)
                    gain = of.swelling * ingested
                    self._check(wall := walls[-1].swollen(gain), math.inf)
                    amounts, walls = later, [*walls, wall]
            except (Refused, Unsettled) as reason:
                stopped = str(reason)
                break
        return Growth(np.arange(len(walls)) / (steps * substeps) * years, walls, amounts, supply, stopped)

    def _check(self, wall: Wall, most_pct: float) -> None:
        if (deepest := self.shrinkage(wall).max(axis=1)).max() > MOST_SHRINKAGE:
            raise Unsettled(
                f"the plaque at {self.lumen.along_mm[deepest.argmax()]:.1f} mm has nearly reached the centreline"
            )
        if (self.stenosis_pct(wall) - self.baseline_pct).max() > most_pct:
            raise Unsettled(f"the stenosis has grown by more than {most_pct:g} points")


def _between(places: Array, values: Array, wanted: Array) -> Array:
    """Smooth, without overshoot, and constant beyond the ends."""
    if len(places) == 1:
        return np.full(len(wanted), values[0])
    return PchipInterpolator(places, values)(np.clip(wanted, places[0], places[-1]))
