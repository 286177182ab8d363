import meshio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morava.errors import Refused
from morava.flow.mesh import INLET, OUTLET, SYMMETRY
from morava.flow.shapes.catalogue import LEVELS, SHAPES
from morava.flow.simulation import Options, simulate_shape
from morava.flow.studies import Design, solve_case

CAROTID = SHAPES["carotid"]


@pytest.mark.parametrize("name", ["carotid", "aneurysm"])
def test_no_shape_of_the_studies_range_inverts_an_element(name):
    shape, design, random = SHAPES[name], Design.of_study(name), np.random.default_rng(0)
    corners = [{n: random.choice(span) for n, span in design.ranges.items()} for _ in range(100)]
    for parameters in [*corners, *map(design.parameters, range(100))]:
        assert shape.mesh(parameters).topology is shape.mesh().topology


@given(st.sampled_from(list(SHAPES)), st.data())
def test_any_parameters_give_a_sound_mesh_or_a_reason(name, data):
    shape = SHAPES[name]
    factors = data.draw(st.dictionaries(st.sampled_from(list(shape.geometry)), st.floats(-3, 3), max_size=4))
    try:
        mesh = shape.mesh({key: shape.geometry[key] * np.exp(factor) for key, factor in factors.items()}, 0)
    except Refused as refusal:
        assert any(word in str(refusal) for word in ("_mm", "_deg", "too sharply"))
    else:
        assert np.isfinite(mesh.points_mm).all() and not mesh.points_mm[mesh.topology.faces(SYMMETRY), 2].any()


@pytest.mark.parametrize("level", LEVELS[:3])
def test_the_carotid_has_the_dimensions_that_were_asked_for(level):
    mesh = CAROTID.mesh(
        {"cca_diameter_mm": 7, "ica_end_diameter_mm": 4, "eca_diameter_mm": 3, "ica_angle_deg": 30}, level
    )
    areas = [mesh.area_mm2(label) for label in (INLET, OUTLET, OUTLET + 1)]
    assert areas == pytest.approx(np.pi / 4 * np.array([7, 4, 3]) ** 2, rel=1e-3)
    end = mesh.points_mm[np.unique(mesh.topology.faces(OUTLET))] - (7.44 + 7.316, 0, 0)
    assert np.ptp(end @ (np.cos(np.pi / 6), 0.5, 0)) < 1e-6
    assert 2 * mesh.points_mm[mesh.points_mm[:, 0] > 15, 2].max() == pytest.approx(6.5, rel=0.01)


def test_the_aneurysm_has_the_dimensions_that_were_asked_for():
    points = SHAPES["aneurysm"].mesh({"inner_radius_mm": 15, "outer_radius_mm": 25}).points_mm
    crown = points[np.isclose(points[:, 0], 50)]
    assert (crown[:, 1].min(), crown[:, 1].max(), crown[:, 2].max()) == pytest.approx((15, 55, 20))
    straight = SHAPES["aneurysm"].mesh({"arch_height_mm": 0}).points_mm
    assert np.ptp(straight, axis=0) == pytest.approx((100, 40, 20), rel=1e-6)


@pytest.mark.parametrize(
    ("name", "parameters", "cause"),
    [
        ("pipe", {"diameter_mm": -1}, "diameter_mm must be a positive number"),
        ("pipe", {"length_mm": 1e6}, "limit of 500"),
        ("pipe", {"radius_mm": 1}, "no parameter 'radius_mm'"),
        ("pipe", {"flow_ml_min": 1, "mean_velocity_mm_s": 1}, "one of"),
        ("carotid", {"ica_angle_deg": 120}, "ica_angle_deg"),
        ("carotid", {"bulb_distance_mm": 40}, "past the end of the ICA"),
        ("carotid", {"bifurcation_length_mm": 1}, "bifurcation_length_mm"),
        ("carotid", {"eca_length_mm": 2}, "end before they part"),
        ("aneurysm", {"sac_length_mm": 130}, "sac_length_mm"),
        ("aneurysm", {"inner_radius_mm": 60}, "meets itself"),
    ],
)
def test_an_impossible_shape_is_refused_by_its_cause(name, parameters, cause):
    with pytest.raises(Refused, match=cause):
        SHAPES[name].mesh(parameters)


def test_the_carotids_peak_is_on_the_divider_and_stands_under_refinement():
    usual, finer = (simulate_shape("carotid", Options(level=level)).summary for level in (1, 2))
    assert usual["velocity_nodes"] >= 11_000
    assert usual["wss_max_pa"] == pytest.approx(finer["wss_max_pa"], rel=0.03)
    assert usual["wss_max_at_mm"] == pytest.approx((16, -0.6, 0), abs=0.7)


def test_the_hardest_corner_of_study_2_solves():
    design = Design.of_study("carotid", 2)
    low = "viscosity_pa_s", "ica_root_diameter_mm", "eca_diameter_mm", "bifurcation_length_mm", "bulb_distance_mm"
    corner = {name: span[name not in low] for name, span in design.ranges.items()}
    summary = solve_case("carotid", corner, design.centre, 1).summary
    assert summary["status"] == "ok" and summary["reynolds"] > 640


def test_the_vtu_holds_the_whole_vessel(tmp_path):
    fields = simulate_shape("aneurysm", Options(level=0))
    (tmp_path / "flow.vtu").write_bytes(fields.vtu())
    grid = meshio.read(tmp_path / "flow.vtu")
    corners, velocity = grid.points[grid.cells_dict["tetra10"][:, :4]], grid.point_data["velocity_mm_s"]
    assert len(corners) == 2 * fields.summary["elements"] and (np.linalg.det(corners[:, 1:] - corners[:, :1]) > 0).all()
    assert len(np.unique(grid.points.round(6), axis=0)) == len(grid.points)
    assert velocity[:, 2].max() == -velocity[:, 2].min() > 0
    assert grid.point_data["wss_pa"].max() == pytest.approx(fields.summary["wss_max_pa"])
