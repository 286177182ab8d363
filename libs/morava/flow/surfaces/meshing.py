"""From a patient's surface file to curved elements."""

from dataclasses import dataclass

import numpy as np

from morava.errors import Refused
from morava.flow.mesh import INLET, MAX_NODES, OUTLET, WALL, Mesh
from morava.flow.shapes.catalogue import DEFAULT_LEVEL, check_level
from morava.flow.surfaces.centrelines import check_branches
from morava.flow.surfaces.extensions import Extended, extended
from morava.flow.surfaces.projection import Projector
from morava.flow.surfaces.shell import Shell, enclosed, place, unit
from morava.flow.surfaces.surface import Opening, read_surface
from morava.flow.surfaces.tetrahedra import cap, crossing, filled

# The longest that runs into no other branch is taken.
_EXTENSIONS_DIAMETERS = (2.0, 1.0, 0.4)
# At level 1, a vessel gets about this many nodes, with edges within these shares of its local radius.
_NODES, _SIZES_IN_RADII = 80_000, (0.3, 0.62)
_NODES_PER_SLENDERNESS = 6.5
_FINER_PER_LEVEL = 1.35


@dataclass(frozen=True)
class Vessel:
    """`outlets` are in the mesh's order. `on_patient` follows the mesh's wall nodes, and is false on extensions."""

    mesh: Mesh
    unit: str
    inlet: Opening
    outlets: tuple[Opening, ...]
    extension_diameters: float
    on_patient: np.ndarray


def mesh_surface(
    data: bytes, suffix: str, unit: str | None = None, inlet: int | None = None, level: int = DEFAULT_LEVEL
) -> Vessel:
    """The inlet is the widest opening, unless `inlet` numbers another."""
    from morava.flow.surfaces.remeshing import remeshed

    check_level(level)
    surface = read_surface(data, suffix, unit)
    check_branches(surface)
    entrance = surface.opening(1 if inlet is None else inlet)
    outlets = tuple(opening for opening in surface.openings if opening is not entrance)
    labels = {entrance.number: INLET} | {opening.number: OUTLET + k for k, opening in enumerate(outlets)}
    for diameters in _EXTENSIONS_DIAMETERS:
        longer = extended(surface, diameters)
        project = Projector(longer.wall, longer.radii_mm)
        shell, openings = _closed(remeshed(longer.wall, project, _size_in_radii(longer, level)), longer)
        if (at := crossing(shell)) is None:
            break
    if at is not None:
        raise Refused(f"the surface is broken: it passes through itself, or an opening faces it, at {place(at)} mm")
    mesh = _curved(shell, np.array([labels.get(number, WALL) for number in openings]), project)
    on_patient = project.nearest(mesh.points_mm[mesh.topology.wall_nodes])[1] < len(surface.wall.triangles)
    return Vessel(mesh, surface.unit, entrance, outlets, diameters, on_patient)


def _size_in_radii(longer: Extended, level: int) -> float:
    slenderness = longer.wall.areas @ longer.radii_mm[longer.wall.triangles].mean(axis=1) ** -2
    size = np.clip(np.cbrt(_NODES_PER_SLENDERNESS * slenderness / _NODES), *_SIZES_IN_RADII)
    size /= _FINER_PER_LEVEL ** (level - 1)
    if (nodes := _NODES_PER_SLENDERNESS * slenderness / size**3) > MAX_NODES:
        raise Refused(
            f"this vessel would need about {round(nodes, -4):,.0f} nodes, past the limit of {MAX_NODES:,};"
            " take a lower level, or cut off some branches"
        )
    return float(size)


def _closed(wall: Shell, longer: Extended) -> tuple[Shell, np.ndarray]:
    """The wall with flat caps, and for each triangle the number of its opening; 0 on the wall."""
    ends = [longer.wall.points[end] for end in longer.ends]
    centres = np.array([end.mean(axis=0) for end in ends])
    points, triangles, openings = wall.points.copy(), [wall.triangles], [np.zeros(len(wall.triangles), int)]
    for rim in (wall.half_edges[loop, 0] for loop in wall.rims()):
        which = np.linalg.norm(centres - points[rim].mean(axis=0), axis=1).argmin()
        axis = -unit(enclosed(ends[which]))
        points[rim] -= np.outer((points[rim] - centres[which]) @ axis, axis)
        inner, disc = cap(points[rim], axis)
        triangles.append(np.r_[rim, len(points) + np.arange(len(inner))][disc])
        openings.append(np.full(len(disc), which + 1))
        points = np.vstack([points, inner])
    return Shell(points, np.vstack(triangles)), np.concatenate(openings)


def _curved(shell: Shell, labels: np.ndarray, project: Projector) -> Mesh:
    """Mid-edge nodes go onto the wall, or as far towards it as folds no element."""
    straight = Mesh.from_linear(*filled(shell), shell.triangles, labels)
    topology, moves = straight.topology, np.zeros_like(straight.points_mm)
    middles = np.unique(topology.faces(WALL)[:, 3:])
    moves[middles] = project(straight.points_mm[middles])[0] - straight.points_mm[middles]
    for label in np.unique(labels[labels != WALL]):
        axis, nodes = unit(shell.area_vectors[labels == label].sum(axis=0)), np.unique(topology.faces(label))
        moves[nodes] -= np.outer(moves[nodes] @ axis, axis)
    for _ in range(20):
        # With room to spare, since the wall shear of an element that is nearly folded is far out.
        if not (folded := straight.moved(straight.points_mm + 1.5 * moves).inverted()).any():
            break
        moves[topology.tets[folded]] *= 0.7
    return straight.moved(straight.points_mm + moves)
