"""How finely space and time are cut."""

from dataclasses import dataclass

from morava.flow.tubes import Rings


@dataclass(frozen=True)
class Resolution:
    """A column of the wall stands on each element's side of the flow's mesh, which is `cell_radii` long.

    The flow and LDL are solved once a growth step, and the inflammation `substeps` times.
    """

    cell_radii: float
    rings: Rings
    layer_cells: int
    wall_cells: int
    step_years: float
    substeps: int


RESOLUTIONS = {
    "calibration": Resolution(1.0, ((0.35, 1), (0.7, 2), (1.0, 3)), 12, 6, 0.5, 3),
    "medium": Resolution(0.7, ((0.35, 2), (0.65, 3), (0.86, 4), (1.0, 4)), 18, 9, 0.375, 3),
    "fine": Resolution(0.5, ((0.3, 2), (0.55, 3), (0.75, 5), (0.9, 6), (1.0, 6)), 24, 12, 0.25, 3),
}
