"""The whole PDE model, with the flow solver."""

from dataclasses import replace

import meshio
import numpy as np
import pytest

from morava.plaque import EXAMPLE
from morava.plaque.artery import Artery
from morava.plaque.coefficients import Coefficients
from morava.plaque.fields import field_files
from morava.plaque.reading import read_case
from morava.plaque.resolution import RESOLUTIONS
from morava.plaque.simulation import Simulation
from rigs.arteries import RADIUS_MM, case, centreline, polarisation

USUAL = Coefficients()


@pytest.fixture(scope="module")
def example():
    return Simulation.of(read_case(EXAMPLE))


def test_wall_ldl_in_a_pipe_is_within_five_percent_of_the_analytic_excess():
    """The formula's slope is infinite at the inlet, so the first diameter is left out."""
    along, shares = polarisation()
    assert np.abs(shares[along > 2 * RADIUS_MM] - 1).max() < 0.05


def test_a_pipe_has_poiseuille_shear_and_it_rises_as_the_lumen_narrows():
    artery = Artery(case(velocity=50))
    expected = 4 * 0.00367 * 50 / RADIUS_MM
    assert artery.baseline_stream.shear_pa[0] == pytest.approx(expected, rel=0.02)
    wall = (growth := artery.grow(USUAL, 3)).walls[-1]
    assert artery.stenosis_pct(wall)[-3] > 15
    narrowed = expected * (RADIUS_MM / wall.lumen_mm[-3]) ** 3
    assert artery.supply(wall, USUAL, growth.supply).stream.wss_pa[-3] == pytest.approx(narrowed, rel=0.06)


def test_the_rising_shear_slows_the_growth(monkeypatch):
    artery = Artery(case(velocity=50))
    fed_back, first = artery.stenosis_pct(artery.grow(USUAL, 3).walls[-1]), artery.baseline_stream
    monkeypatch.setattr(artery.lumen, "stream", lambda *_: first)
    assert (fed_back < 0.8 * artery.stenosis_pct(artery.grow(USUAL, 3).walls[-1])).all()


def test_plaque_forms_at_the_inner_wall_of_a_bend():
    artery = Artery(case(centreline(bend_radius=9), velocity=100))
    grown = artery.shrinkage(artery.grow(USUAL, 3).walls[-1])
    bent = artery.lumen.along_mm > 9
    points = artery.case.vessel.place(artery.lumen.along_mm[:, None], artery.lumen.angles, artery.wall.lumen_mm)
    inwards = (9 - np.linalg.norm(points - [3, 9, 0], axis=2))[bent] / RADIUS_MM
    assert (np.take_along_axis(inwards, grown[bent].argmax(1)[:, None], 1) > 0.6).all()
    assert grown[bent][inwards > 0.6].mean() > max(0.02, 10 * grown[bent][inwards < -0.6].mean())


def test_plaque_forms_downstream_of_a_narrowing():
    artery = Artery(case(centreline(narrowing=0.5), velocity=100))
    grown, along = artery.stenosis_pct(artery.grow(USUAL, 3).walls[-1]), artery.lumen.along_mm
    assert 8 < along[grown.argmax()] < 14
    assert grown.max() > max(15, 4 * grown[along < 7].max())


def test_growth_is_of_second_order_in_its_steps():
    def grown(steps):
        resolution = replace(RESOLUTIONS["calibration"], step_years=2 / steps, substeps=48 // steps)
        artery = Artery(case(centreline(9), velocity=50), resolution)
        return artery.stenosis_pct(artery.grow(USUAL, 2).walls[-1]).mean()

    coarse, middle, fine = map(grown, (4, 8, 16))
    assert np.log2((coarse - middle) / (middle - fine)) == pytest.approx(2, abs=0.35)


def test_a_finer_resolution_agrees(example):
    finer = Artery(example.artery.case, RESOLUTIONS["medium"])
    expected = finer.sections_pct(finer.grow(USUAL, example.artery.case.years).walls[-1])
    assert np.sqrt(np.mean((example.summary["sections"]["simulated_pct"] - expected) ** 2)) < 0.7


def test_a_simulation_does_not_depend_on_those_before_it(example):
    artery = example.artery
    artery.grow(Coefficients(swelling=0.02), 1)
    assert (
        artery.grow(USUAL, artery.case.years).walls[-1].radii_mm.tobytes()
        == example.growth.walls[-1].radii_mm.tobytes()
    )


def test_runaway_growth_stops_with_its_reason_and_keeps_what_it_had():
    summary = Simulation.of(
        case(centreline(9), velocity=20, coefficients={"swelling": 0.5, "oxidised_threshold": 0})
    ).summary
    assert summary["stopped"].startswith("after 0.") and summary["years"][-1] < 1
    assert 30 < summary["stenosis_max_pct"] < 100


def test_the_fields_open_in_vtk_with_true_volumes(example, tmp_path):
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter
    from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

    volumes = {}
    for name, data in field_files(example).items():
        (tmp_path / name).write_bytes(data)
        reader, sizes = vtkXMLUnstructuredGridReader(), vtkCellSizeFilter()
        reader.SetFileName(str(tmp_path / name))
        sizes.SetInputConnection(reader.GetOutputPort())
        sizes.Update()
        volumes[name] = vtk_to_numpy(sizes.GetOutput().GetCellData().GetArray("Volume"))
    wall = example.growth.walls[-1]
    assert volumes["wall.vtu"].min() > 0
    assert volumes["wall.vtu"].sum() == pytest.approx(wall.volumes_mm3.sum(), rel=0.08)
    assert volumes["lumen.vtu"].sum() == pytest.approx(wall.lumen_area_mm2.mean() * 30, rel=0.08)
    tissue = meshio.read(tmp_path / "wall.vtu").cell_data
    assert all(tissue[name][0].min() >= 0 < tissue[name][0].max() for name in ("ldl_mg_dl", "macrophages", "cytokines"))
    blood = meshio.read(tmp_path / "lumen.vtu").cell_data["ldl_mg_dl"][0]
    assert blood.min() == pytest.approx(145) and 146 < blood.max() < 170
