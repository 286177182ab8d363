import numpy as np
import pytest
import skfem
from scipy.spatial import KDTree
from skfem.helpers import ddot, div, dot, grad, mul

from morava.errors import Refused
from morava.flow.conditions import Conditions
from morava.flow.fem.iteration import NotConverged
from morava.flow.mesh import INLET, OUTLET, SYMMETRY, WALL, Mesh
from morava.flow.shapes.catalogue import SHAPES
from morava.flow.simulation import Options, simulate_shape
from morava.flow.solver import solve
from morava.flow.tubes import tube
from rigs.channels import SCHAEFER_TUREK, schaefer_turek

POISEUILLE_PA = 8 * 0.00367 * 46.9 / 6.2
CAROTID = SHAPES["carotid"]


def narrowed(depth=0.3, half=True):
    x = np.linspace(0, 24, 21)
    return tube(np.outer(x, (1, 0, 0)), 3 * (1 - depth * np.exp(-((x - 10) ** 2) / 9)), half=half)


def test_a_pipe_has_poiseuilles_shear_and_pressure():
    fields = simulate_shape("pipe")
    assert fields.on_wall["wss_vector_pa"] == pytest.approx(
        np.tile((POISEUILLE_PA, 0, 0), (len(fields.on_wall["wss_pa"]), 1)), abs=0.005 * POISEUILLE_PA
    )
    summary = fields.summary
    assert summary["inlet_pressure_pa"] == pytest.approx(4 * POISEUILLE_PA * 30 / 6.2, rel=1e-3)
    assert summary["wall_area_mm2"] == summary["low_shear_area_mm2"] == pytest.approx(np.pi * 6.2 * 30, rel=1e-4)
    assert summary["reynolds"] == pytest.approx(1050 * 0.0469 * 0.0062 / 0.00367, rel=1e-4)
    assert summary["mass_imbalance"] < 1e-6


def test_stabilisation_leaves_poiseuilles_flow_alone():
    flow = solve(SHAPES["pipe"].mesh(), Conditions(10 * 46.9), stabilised=True)
    assert flow.wss_pa == pytest.approx(10 * POISEUILLE_PA, rel=0.005)


def test_a_flow_in_ml_a_minute_is_the_whole_vessels():
    summary = simulate_shape("pipe", Options({"flow_ml_min": 300}, level=0)).summary
    assert summary["wss_mean_pa"] == pytest.approx(32 * 0.00367 * 5000 / (np.pi * 6.2**3), rel=0.005)
    assert summary["outflows_ml_min"] == {"outlet": pytest.approx(300)}


def test_the_carotid_agrees_with_scikit_fem_on_the_same_mesh():
    flow = solve(CAROTID.mesh(level=0), Conditions(46.9))
    points, tets = flow.mesh.points_mm, flow.mesh.topology.tets
    peer = skfem.MeshTet2(points.T, tets.T)
    # Of the same degree as ours: on this coarse, curved mesh, a finer rule moves the peer's own solution by 4e-4.
    velocity = skfem.Basis(peer, skfem.ElementVector(skfem.ElementTetP2()), intorder=5)
    pressure = velocity.with_element(skfem.ElementTetP1())
    by_node = np.hstack([velocity.nodal_dofs, velocity.edge_dofs]).T
    nodes = KDTree(points).query(velocity.doflocs[:, by_node[:, 0]].T)[1]
    density, viscosity, ours = 1050e-6, 0.00367, np.zeros(velocity.N)
    ours[by_node] = flow.velocity_mm_s[nodes]
    on = {label: by_node[np.isin(nodes, flow.mesh.topology.faces(label))] for label in (WALL, INLET, SYMMETRY)}
    imposed = np.unique(np.concatenate([on[WALL].ravel(), on[INLET].ravel(), on[SYMMETRY][:, 2]]))

    @skfem.BilinearForm
    def newton(u, v, w):
        return viscosity * ddot(grad(u), grad(v)) + density * dot(mul(grad(u), w.u) + mul(grad(w.u), u), v)

    # Newton's method converges quadratically, so one step from our velocities lands on the peer's own solution.
    near = velocity.interpolate(ours)
    mixed = skfem.asm(skfem.BilinearForm(lambda u, q, _: -div(u) * q), velocity, pressure)
    right = skfem.asm(skfem.LinearForm(lambda v, w: density * dot(mul(grad(w.u), w.u), v)), velocity, u=near)
    matrix = skfem.bmat([[skfem.asm(newton, velocity, u=near), mixed.T], [mixed, None]], "csr")
    system = skfem.condense(matrix, np.append(right, pressure.zeros()), np.append(ours, pressure.zeros()), D=imposed)
    theirs, pressures = np.split(skfem.solve(*system), [velocity.N])
    assert np.abs(theirs - ours).max() < 1e-4 * np.abs(theirs).max()
    assert np.abs(pressures - flow.pressure_pa[nodes[: pressure.N]]).max() < 1e-4 * pressures.max()


def test_the_drag_on_a_cylinder_is_schaefer_and_tureks():
    assert schaefer_turek(24, 4)[1]["drag"] == pytest.approx(SCHAEFER_TUREK["drag"], rel=0.01)


def test_a_square_duct_of_straight_elements_gets_its_own_developed_inflow():
    box = skfem.MeshTet.init_tensor(np.linspace(0, 8, 4), *[np.linspace(0, 2, 6)] * 2)
    triangles = box.facets[:, box.boundary_facets()].T
    x = box.p[0, triangles].mean(axis=1)
    mesh = Mesh.from_linear(box.p.T, box.t.T, triangles, np.select([x == 0, x == 8], [INLET, OUTLET], WALL))
    flow = solve(mesh, Conditions(10))
    # The series solution has a friction factor of 56.91 / Re.
    assert flow.pressure_pa[mesh.points_mm[:, 0] == 0].mean() == pytest.approx(
        56.91 / 2 * 0.00367 * 10 * 8 / 4, rel=0.01
    )
    with pytest.raises(Refused, match="no label"):
        Mesh.from_linear(box.p.T, box.t.T, triangles[1:], np.zeros(len(triangles) - 1, int))


def test_half_a_vessel_stands_for_the_whole():
    half, whole = (solve(narrowed(half=half), Conditions(flow_ml_min=100)) for half in (True, False))
    assert half.wss_pa.max() == pytest.approx(whole.wss_pa.max(), rel=1e-4)
    assert half.pressure_pa.max() == pytest.approx(whole.pressure_pa.max(), rel=1e-4)


def test_outlets_obey_a_flow_split_or_resistances():
    split = simulate_shape("carotid", Options(level=0, flow_split=(11, 9))).summary
    assert split["flow_split"] == pytest.approx({"ica": 0.55, "eca": 0.45}, abs=1e-5)
    held = simulate_shape("carotid", Options(level=0, resistances_pa_s_ml=(9000, 3000))).summary
    for outlet, resistance in (("ica", 9000), ("eca", 3000)):
        wanted_pa = resistance * held["outflows_ml_min"][outlet] / 60
        assert held["outlet_pressures_pa"][outlet] == pytest.approx(wanted_pa, rel=1e-4)
    assert held["flow_split"]["ica"] == pytest.approx(0.25, abs=0.002)
    with pytest.raises(Refused, match="2 outlets, but 3"):
        simulate_shape("carotid", Options(level=0, flow_split=(1, 1, 1)))


def test_a_start_changes_the_time_and_not_the_flow():
    first, conditions = solve(narrowed(), Conditions(40)), Conditions(45)
    warm, again = (solve(narrowed(0.35), conditions, first.start) for _ in range(2))
    assert warm.factorisations == 0 and np.array_equal(warm.wss_pa, again.wss_pa)
    assert warm.wss_pa == pytest.approx(solve(narrowed(0.35), conditions).wss_pa, abs=1e-4 * warm.wss_pa.max())


def test_a_carotid_converges_at_233_mm_a_second():
    assert simulate_shape("carotid", Options({"mean_velocity_mm_s": 233})).summary["mass_imbalance"] < 1e-6


def test_stabilisation_carries_a_coarse_mesh_to_a_reynolds_number_of_1000():
    assert solve(narrowed(), Conditions(600), stabilised=True).outflows_ml_min == pytest.approx(
        600 * np.pi * 9 * 0.06, rel=1e-3
    )


def test_a_flow_that_cannot_be_solved_gets_a_reason():
    with pytest.raises(NotConverged, match="no steady flow was found at a Reynolds number of"):
        solve(narrowed(0.6), Conditions(1e5))
    with pytest.raises(Refused, match="inverted elements"):
        solve(narrowed(1.3), Conditions(40))


@pytest.mark.parametrize(
    "wrong",
    [
        {},
        {"mean_velocity_mm_s": 1, "flow_ml_min": 1},
        {"mean_velocity_mm_s": float("nan")},
        {"flow_ml_min": 1, "viscosity_pa_s": 0},
        {"flow_ml_min": 1, "flow_split": (1, -1)},
        {"flow_ml_min": 1, "resistances_pa_s_ml": (float("inf"),)},
        {"flow_ml_min": 1, "flow_split": (1,), "resistances_pa_s_ml": (1,)},
    ],
)
def test_impossible_conditions_are_refused(wrong):
    with pytest.raises(Refused):
        Conditions(**wrong)
