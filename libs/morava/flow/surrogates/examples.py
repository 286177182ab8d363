"""Sweeps' solved cases as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.flow.shapes.catalogue import Shape, shape_named
from morava.flow.studies import FIELDS
from morava.flow.sweeps import Sweep

# The process's cost grows as the cube of this.
MAX_CASES = 6000


@dataclass(frozen=True, eq=False)
class Examples:
    """Each array has a row for each case."""

    shape: Shape
    level: int
    table: Array
    peaks_at_mm: Array
    fields: Mapping[str, Array]

    @classmethod
    def of(cls, sweeps: Sequence[Sweep]) -> Self:
        """A case that several sweeps hold counts once."""
        shape = shape_named(sweeps[0].design.shape)
        if (count := sum(len(sweep.numbers()) for sweep in sweeps)) > MAX_CASES:
            raise Refused(f"the sweeps hold {count:,} cases, past the limit of {MAX_CASES:,}")
        cases = {
            tuple(case.summary["parameters"][name] for name in shape.defaults): case
            for sweep in sweeps
            for _, case in sweep.cases()
            if case.fields
        }
        if not cases:
            raise Refused(f"{sweeps[0].folder} holds no solved case")
        fields = {name: np.array([case.fields[name].ravel() for case in cases.values()]) for name in FIELDS}
        places = np.array([case.summary["wss_max_at_mm"] for case in cases.values()])
        return cls(shape, sweeps[0].design.level, np.array(list(cases)), places, fields)

    def __len__(self) -> int:
        return len(self.table)

    def take(self, cases: Array) -> Examples:
        fields = {name: own[cases] for name, own in self.fields.items()}
        return Examples(self.shape, self.level, self.table[cases], self.peaks_at_mm[cases], fields)

    def places_mm(self, wall_nodes: Array) -> Array:
        """Where a wall node of each of the last cases lies."""
        places = self.peaks_at_mm[-len(wall_nodes) :].copy()
        for case in np.flatnonzero(wall_nodes != self.fields["wss_pa"][-len(wall_nodes) :].argmax(axis=1)):
            parameters = dict(zip(self.shape.defaults, self.table[case - len(wall_nodes)], strict=True))
            mesh = self.shape.mesh(parameters, self.level)
            places[case] = mesh.points_mm[mesh.topology.wall_nodes[wall_nodes[case]]]
        return places
