import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from morava.errors import Refused
from morava.flow.conditions import VISCOSITY_PA_S, Conditions
from morava.flow.solver import solve
from morava.flow.surfaces import centreline, mesh_surface, read_surface
from morava.flow.surfaces.files import read_triangles
from rigs.vessels import saved, tube

REAL = {
    "carotid_sphinxsys_fluid.stl": (None, 3),
    "aorta_vmtk_open.stl": (None, 3),
    "aortoiliac_simvascular_demo.vtp": ("cm", 3),
    "coronary_dfemtoolz/m1_fluid.stl": (None, 7),
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("surfaces")
    return lambda *shape, suffix=".stl", **options: (
        saved(folder / f"vessel{suffix}", *shape, **options).read_bytes(),
        suffix,
    )


@given(
    seed=st.integers(0, 999),
    capped=st.booleans(),
    slant=st.floats(0, 0.8),
    around=st.integers(8, 40),
    unit=st.sampled_from([("mm", 1), ("cm", 10), ("m", 1000)]),
    form=st.sampled_from([{"binary": True}, {"binary": False}, {"suffix": ".obj"}]),
)
def test_openings_are_found_however_the_file_was_saved(stored, seed, capped, slant, around, unit, form):
    random = np.random.default_rng(seed)
    points, triangles = tube(around=around, along=12, capped=capped, slant=slant)
    turn = Rotation.random(rng=random)
    triangles = random.permutation(np.where(random.random((len(triangles), 1)) < 0.5, triangles, triangles[:, ::-1]))
    surface = read_surface(*stored((turn.apply(points) + 50) / unit[1], triangles, **form), unit[0])

    wide, narrow = surface.openings
    assert wide.diameter_mm == pytest.approx(4 * np.sqrt(np.sinc(2 / around)), rel=0.005)
    assert turn.apply([wide.axis, narrow.axis], inverse=True)[:, 2] == pytest.approx([-1, 1], abs=0.001)
    assert narrow.centre_mm == pytest.approx(turn.apply([0, 0, 20]) + 50, abs=0.01)
    own = turn.apply(surface.wall.points - 50, inverse=True)[:, :2]
    assert (np.vecdot(turn.apply(surface.wall.point_normals, inverse=True)[:, :2], own) > 1.5).all()


def test_the_unit_is_taken_only_where_one_fits(stored):
    points, triangles = tube(radius=5, length=60)
    assert [read_surface(*stored(points / mm, triangles)).unit for mm in (1, 1000)] == ["mm", "m"]
    with pytest.raises(Refused, match=r"in mm and in cm; state the unit"):
        read_surface(*stored(points / 4, triangles))


@pytest.mark.parametrize("turns_deg", [[20], [45], [70], [15, 45, 75], np.arange(4, 90, 8)])
def test_a_caps_bevelled_or_rounded_edge_does_not_narrow_its_opening(stored, turns_deg):
    points, triangles = tube(around=32, along=30 + len(turns_deg), capped=True)
    rings, edge = points[:-2].reshape(-1, 32, 3), np.cumsum(np.exp(1j * np.radians(turns_deg))) * 0.5 / len(turns_deg)
    rings[30:, :, :2] *= 1 - edge.imag[:, None, None] / 2
    rings[30:, :, 2] = rings[29, 0, 2] + edge.real[:, None]
    points[-1, 2] = rings[-1, 0, 2]
    surface = read_surface(*stored(points, triangles), "mm")
    assert [opening.diameter_mm for opening in surface.openings] == pytest.approx([3.99, 3.92], abs=0.03)
    assert np.hypot(*surface.wall.points.T[:2]).min() > 1.95


def test_a_branch_that_ends_in_a_dome_is_refused_and_not_taken_as_wall(data, stored):
    surface = read_surface((data / "vessels" / "aorta_vmtk_open.stl").read_bytes(), ".stl")
    wall, end = surface.wall, surface.opening(3)
    cone = np.c_[np.roll(end.rim, -1), end.rim, np.full(len(end.rim), len(wall.points))]
    closed = np.vstack([wall.points, end.centre_mm + end.diameter_mm * end.axis]), np.vstack([wall.triangles, cone])
    with pytest.raises(Refused, match=r"the branch that ends at .* is closed, but not by a flat cap"):
        mesh_surface(*stored(*closed), "mm", level=0)


def holed(points, triangles):
    return points, np.delete(triangles, 300, axis=0)


def finned(points, triangles):
    return np.vstack([points, [9, 9, 9]]), np.vstack([triangles, [*triangles[300, :2], len(points)]])


def pointed(points, triangles):
    return np.vstack([points[:-1], [0, 0, 26]]), triangles


def doubled(points, triangles):
    return np.vstack([points, points + 30]), np.vstack([triangles, triangles + len(points)])


@pytest.mark.parametrize(
    ("shape", "reason"),
    [
        (holed(*tube()), "a hole in its wall at"),
        (finned(*tube()), "three or more triangles share an edge"),
        (doubled(*tube()), "2 separate pieces"),
        (pointed(*tube(capped=True)), "has 1 openings"),
    ],
)
def test_a_broken_surface_is_refused_with_its_fault(stored, shape, reason):
    with pytest.raises(Refused, match=reason):
        read_surface(*stored(*shape), "mm")


def test_a_vessel_that_runs_through_itself_is_refused(stored):
    points, triangles = tube(length=70, bend=7, along=90)
    points[:, 1] += np.linspace(0, 1.5, len(points))
    with pytest.raises(Refused, match="passes through itself"):
        mesh_surface(*stored(points, triangles), "mm", level=0)


@given(data=st.data(), form=st.sampled_from([{"binary": True}, {"binary": False}, {"suffix": ".obj"}]))
def test_a_damaged_file_is_read_or_refused(stored, data, form):
    content, suffix = stored(*tube(around=8, along=4, capped=True), **form)
    start = data.draw(st.integers(0, len(content)))
    content = content[:start] + data.draw(st.binary(max_size=6)) + content[start + data.draw(st.integers(0, 400)) :]
    try:
        assert len(read_surface(content, suffix, "mm").openings) >= 2
    except Refused as refusal:
        assert "surface" in str(refusal)


def test_the_centreline_of_a_bend_is_its_arc(stored):
    line = centreline(read_surface(*stored(*tube(length=40, bend=2, along=60)), "mm"), 1, 2)
    arm = line.points_mm - [20, 0, 0]
    assert np.linalg.norm(arm, axis=1) == pytest.approx(20, abs=0.05)
    assert line.radii_mm == pytest.approx(2 - 0.02 * np.arctan2(arm[:, 2], -arm[:, 0]), rel=0.01)


def test_a_finely_cut_wall_has_its_radius_at_every_point(stored):
    surface = read_surface(*stored(*tube(length=100, around=50, along=420), binary=True), "mm")
    assert surface.radii_mm == pytest.approx(2 - 0.0004 * surface.wall.points[:, 2], rel=0.05)


def test_a_pipe_from_a_file_has_poiseuilles_wall_shear_from_either_end(stored):
    vessel = mesh_surface(*stored(*tube(around=48, capped=True, slant=0.3)), "mm", inlet=2, level=0)
    flow = solve(vessel.mesh, Conditions(flow_ml_min=6))
    z = vessel.mesh.points_mm[vessel.mesh.topology.wall_nodes[vessel.on_patient], 2]
    assert (z.min(), z.max()) == pytest.approx((-0.6, 20.6), abs=0.2)
    expected = 4 * VISCOSITY_PA_S * 100 / np.pi / (2 - 0.002 * z) ** 3
    assert flow.wss_pa[vessel.on_patient] == pytest.approx(expected, rel=0.03)
    assert vessel.inlet.number == 2 and flow.velocity_mm_s[:, 2].mean() < 0


def test_the_coronarys_openings_are_those_that_its_makers_marked(data):
    folder = data / "vessels" / "coronary_dfemtoolz"
    centres = np.array([o.centre_mm for o in read_surface((folder / "m1_fluid.stl").read_bytes(), ".stl").openings])
    marked = [read_triangles((folder / f"BC{k}.stl").read_bytes(), ".stl")[0].mean(axis=0) for k in range(7)]
    distances = np.linalg.norm(np.array(marked)[:, None] - centres, axis=2)
    assert distances[0].argmin() == 0 and sorted(distances.argmin(axis=1)) == list(range(7))
    assert distances.min(axis=1).max() < 0.2


@pytest.mark.parametrize("name", REAL)
@pytest.mark.parametrize(("level", "speed"), [(0, 20), pytest.param(1, 46.9, marks=pytest.mark.soak)])
def test_each_patient_surface_solves(data, name, level, speed):
    file, (unit, openings) = data / "vessels" / name, REAL[name]
    vessel = mesh_surface(file.read_bytes(), file.suffix, unit, level=level)
    flow = solve(vessel.mesh, Conditions(speed))
    assert len(flow.outflows_ml_min) == openings - 1 and (flow.outflows_ml_min > 0).all()
    assert flow.outflows_ml_min.sum() == pytest.approx(flow.inflow_ml_min, rel=1e-4)
    assert flow.inflow_ml_min == pytest.approx(0.06 * speed * np.pi * vessel.inlet.diameter_mm**2 / 4, rel=0.01)


def quads(points, _):
    corners = np.arange(len(points)).reshape(-1, 24) + 1
    onward = np.roll(corners, -1, axis=1)
    faces = np.stack([corners[:-1], onward[:-1], onward[1:], corners[1:]], axis=-1).reshape(-1, 4)
    lines = ["mtllib absent.mtl", "o vessel", *(f"v {x} {y} {z}" for x, y, z in points), "vt 0 0", "vn 0 0 1", "s off"]
    return "\r\n".join(lines + ["f " + " ".join(f"{corner}/1/1" for corner in face) for face in faces]).encode()


def test_files_as_other_programs_write_them_give_the_same_openings(stored):
    text, binary = (stored(*tube(), binary=binary)[0] for binary in (False, True))
    cut = text.index(b"facet normal", len(text) // 2)
    forms = {
        "Windows": (text.replace(b"\n", b"\r\n"), ".STL"),
        "capitals": (text.upper(), ".stl"),
        "a byte order mark": (b"\xef\xbb\xbf" + text, ".stl"),
        "two solids": (text[:cut] + b"endsolid\nsolid second\n" + text[cut:], ".stl"),
        "binary, but headed as text": (b"solid part".ljust(80) + binary[80:], ".stl"),
        "quads with textures": (quads(*tube()), ".obj"),
    }
    expected = [opening.diameter_mm for opening in read_surface(binary, ".stl", "mm").openings]
    for name, form in forms.items():
        assert [opening.diameter_mm for opening in read_surface(*form, "mm").openings] == pytest.approx(expected), name
