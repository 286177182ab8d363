"""Meshes of two published benchmarks."""

import numpy as np
from scipy.spatial import Delaunay

from morava.flow.conditions import Conditions
from morava.flow.fem.equations import Equations
from morava.flow.fem.reference import TRIANGLE_EDGES
from morava.flow.mesh import Mesh
from morava.flow.solver import solve
from morava.flow.tubes import Section, labelled, with_midpoints

SCHAEFER_TUREK = {"drag": 6.18533, "lift": 0.009401, "pressure difference": 0.170827}


def _mesh(points, tets, wall, inlet, outlet):
    """The last three say which points lie there."""
    used, tets = np.unique(tets, return_inverse=True)
    wall, inlet, outlet = (np.flatnonzero(part[used]) for part in (wall, inlet, outlet))
    return Mesh(points[used], labelled(tets, wall, inlet, [outlet]))


def schaefer_turek(around, layers):
    """Case 3D-1Z, a cylinder across a square duct, as its half above the middle height."""
    centre, growth = 500 + 200j, 1 + 2 * np.pi / around * 0.8
    radii = 50 * growth ** np.arange(int(np.log(170 / 50) / np.log(growth)) + 1)
    radii = np.insert(radii, 1, (radii[0] + radii[1]) / 2)
    rings = centre + np.outer(radii, np.exp(2j * np.pi * np.arange(around) / around)).ravel()
    step = 2 * np.pi * radii[-1] / around
    xs = np.concatenate([[0, 110], np.arange(210, 900, step), np.geomspace(920, 2500, around // 4)])
    grid = np.add.outer(xs, 1j * np.linspace(0, 410, round(410 / step) + 1)).ravel()
    corners = np.append(rings, grid[(np.abs(grid - centre) > radii[-1] + step / 2) | (grid.imag % 410 == 0)])
    triangles = np.sort(Delaunay(np.column_stack([corners.real, corners.imag])).simplices, axis=1)
    triangles = triangles[(triangles >= around).any(axis=1)]
    ends, middles = np.unique(triangles[:, TRIANGLE_EDGES].reshape(-1, 2), axis=0, return_inverse=True)
    offsets, reaches = corners[ends].mean(axis=1) - centre, np.abs(corners[ends] - centre).mean(axis=1)
    plan = np.append(
        corners, centre + np.where(ends.max(axis=1) < len(rings), offsets / np.abs(offsets) * reaches, offsets)
    )
    flat = np.column_stack([plan.real, plan.imag]).round(9)
    section = Section(flat, np.hstack([triangles, len(corners) + middles.reshape(-1, 3)]), None, False)
    # Layers are thin at the wall, and at the middle height, where the pressure is read.
    even = np.linspace(0, 1, layers + 1)
    heights = with_midpoints(205 * (even - 0.7 * np.sin(2 * np.pi * even) / (2 * np.pi)))
    x, y, z = *np.tile(flat, (len(heights), 1)).T, np.repeat(heights, len(flat))
    cylinder = np.hypot(x - 500, y - 200) < 50.001
    tets = section.sweep(np.arange(len(x)).reshape(len(heights), -1))
    mesh = _mesh(np.column_stack([x, y, z]), tets, cylinder | (y % 410 == 0) | (z > 204.999), x == 0, x > 2499.99)

    def profile(points):
        return points[:, 1] * (410 - points[:, 1]) * (205**2 - points[:, 2] ** 2)

    conditions = Conditions(200, density_kg_m3=1, viscosity_pa_s=1e-3, profile=profile)
    flow, equations = solve(mesh, conditions), Equations(mesh, conditions)
    forces = equations.reactions(equations.table(flow.start.state), equations.reynolds)[cylinder].sum(axis=0)
    newtons = -2 * forces * equations.stress_pa * (equations.diameter_mm / 1000) ** 2
    drag, lift = 2 * newtons[:2] / (0.2**2 * 0.1 * 0.41)
    front, back = (flow.pressure_pa[np.abs(mesh.points_mm - (at, 200, 0)).sum(axis=1).argmin()] for at in (450, 550))
    return flow, {"drag": drag, "lift": lift, "pressure difference": front - back}


def fda_nozzle(fineness=1):
    """A quarter of it at a throat Reynolds number of 500: the flow, and z (mm) and speed (mm/s) along the axis."""
    radii = (0.8, 1.35, 1.75, 2.0, 2.3, 2.8, 3.7, 4.9, 6.0)
    radii = np.interp(np.arange(1, 9 * fineness + 1) / fineness, range(10), (0, *radii))
    section = Section.of(tuple((radius / 6, min(2 + 2 * fineness, 2 + k)) for k, radius in enumerate(radii)))
    cone = -40 - 4 / np.tan(np.radians(10))
    rows = [(-100, cone, 6), (cone, -44, 9), (-44, -40, 5), (-40, -36, 5), (-36, -3, 12), (-3, 3, 8)]
    near = [np.linspace(start, end, fineness * count, endpoint=False) for start, end, count in rows]
    corners = np.concatenate([*near, np.geomspace(8, 245, 34 * fineness) - 5])
    stations = with_midpoints(corners.round(9))
    z, reach = np.repeat(stations, len(section.points)), np.tile(6 * np.hypot(*section.points.T), len(stations))
    x, y = np.tile(6 * section.points, (len(stations), 1)).T * np.interp(z, [cone, -40], [3, 1])
    tets = section.sweep(np.arange(len(z)).reshape(len(stations), -1))
    tets = tets[((x >= 0) & ((z >= 0) | (reach < 2.001)))[tets].all(axis=1)]
    wall = (reach > 5.999) | ((z <= 0) & (reach > 1.999))
    mesh = _mesh(np.column_stack([x, y, z]), tets, wall, z == z[0], z == z[-1])
    flow = solve(mesh, Conditions(flow_ml_min=5.20624e-6 * 6e7, density_kg_m3=1056, viscosity_pa_s=0.0035))
    axis = ~mesh.points_mm[:, :2].any(axis=1)
    return flow, mesh.points_mm[axis, 2], flow.velocity_mm_s[axis, 2]
