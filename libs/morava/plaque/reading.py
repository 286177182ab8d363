"""From a case file and the files that it names to a case that stands alone."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from morava.arrays import Array
from morava.errors import Refused
from morava.plaque.case import CaseFile, VesselPart, checked, load_case_file, naming
from morava.plaque.columns import USUAL_YEARS, Quantity, read_quantities, typed_rows
from morava.plaque.sections import QUANTITIES, Sections
from morava.plaque.vessel import Vessel
from morava.tables.table import Reading, Table

_CENTRELINE = (*(Quantity(f"{axis}_mm", -1e5, 1e5) for axis in "xyz"), Quantity("radius_mm", 0.1, 50))


@dataclass(frozen=True)
class Case:
    settings: CaseFile
    vessel: Vessel
    sections: Sections

    @classmethod
    def of(
        cls,
        settings: CaseFile,
        files: Mapping[str, bytes] | None = None,
        followed_up: bool = False,
        reading: Reading | None = None,
    ) -> Self:
        """`followed_up` insists on a follow-up. `reading` is for the table of sections."""
        files = files or {}
        if missing := [name for name in settings.files if name not in files]:
            raise Refused(f"the case names the file {missing[0]}, which was not given")
        part = settings.vessel
        vessel = Vessel.cut(*_centreline(part, files), part.start_mm, part.end_mm)
        if settings.sections:
            with naming(settings.sections if isinstance(settings.sections, str) else "`sections`"):
                table = _sections_table(settings.sections, files, reading)
                return cls(settings, vessel, Sections.from_table(table, vessel.length_mm, followed_up))
        if followed_up:
            raise Refused("the case has no `sections`, so there is nothing to calibrate to")
        return cls(settings, vessel, Sections.healthy(vessel.length_mm))

    @property
    def years(self) -> float:
        return self.settings.years or self.sections.years or USUAL_YEARS

    def packed(self) -> bytes:
        """For the fleet: all that a simulation needs, and no name."""
        settings = self.settings.model_dump(exclude={"name", "sections"}) | {
            "vessel": {"wall_mm": self.settings.vessel.wall_mm}
        }
        line = np.column_stack([self.vessel.points_mm, self.vessel.radii_mm]).tolist()
        return json.dumps([settings, line, self.sections.model_dump()]).encode()

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        settings, line, sections = json.loads(packed)
        vessel = Vessel(np.array(line)[:, :3].copy(), np.array(line)[:, 3].copy())
        return cls(checked(CaseFile, settings), vessel, Sections(**sections))


def read_case(path: Path | str, followed_up: bool = False) -> Case:
    _, settings, files = load_case_file(Path(path))
    return Case.of(settings, files, followed_up)


def _centreline(part: VesselPart, files: Mapping[str, bytes]) -> tuple[Array, Array]:
    if (part.centreline is None) == (part.surface is None):
        raise Refused("`vessel` needs either a `centreline` or a `surface`")
    if part.surface is not None:
        from morava.flow.surfaces import centreline, read_surface

        with naming(part.surface):
            surface = read_surface(files[part.surface], PurePath(part.surface).suffix, part.unit)
            line = centreline(surface, part.from_opening, part.to_opening)
        return line.points_mm, gaussian_filter1d(line.radii_mm, 1, mode="nearest")
    if stray := sorted(part.model_fields_set & {"unit", "from_opening", "to_opening"}):
        raise Refused(f"`vessel.{stray[0]}` goes with a `surface`; a centreline is in mm")
    if not part.centreline:
        raise Refused("a centreline needs at least two different points")
    with naming(part.centreline if isinstance(part.centreline, str) else "`vessel.centreline`"):
        if isinstance(part.centreline, str):
            table = read_quantities(files[part.centreline], _CENTRELINE)
        else:
            table = typed_rows(
                [dict(zip([each.name for each in _CENTRELINE], row, strict=True)) for row in part.centreline],
                _CENTRELINE,
            )
        rows = np.column_stack([each.of(table) for each in _CENTRELINE])
    return rows[:, :3], rows[:, 3]


def _sections_table(source: Any, files: Mapping[str, bytes], reading: Reading | None) -> Table:
    if isinstance(source, str):
        return read_quantities(files[source], QUANTITIES, reading)
    return typed_rows(source, QUANTITIES)
