import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from morava.errors import Refused
from morava.flow.simulation import Options, simulate_shape
from morava.flow.studies import Design, solve_case
from morava.flow.surrogates.learners import THESIS
from morava.flow.surrogates.model import Surrogate, shipped
from morava.flow.surrogates.prediction import predict
from morava.flow.surrogates.process import Process
from morava.flow.surrogates.training import train
from morava.flow.sweeps import Sweep
from morava.modelstore import StoredModel

STORED = Path(__file__).with_name("stored")


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    design = Design.of_study("aneurysm", level=0)
    sweep = Sweep.begin(tmp_path_factory.mktemp("sweep"), design)
    for number in range(70):
        sweep.save(number, solve_case("aneurysm", design.parameters(number), design.centre, 0).to_bytes())
    return sweep


def test_a_case_whose_proportions_are_past_the_limit_fails_alone():
    design = Design.of_study("pipe", level=0, ranges={"diameter_mm": (0.1, 5), "length_mm": (1, 400)})
    case = solve_case("pipe", design.parameters(7), design.centre, 0)
    assert case.summary["parameters"] == design.parameters(7) and "500 times" in case.summary["reason"]


def test_the_process_is_scikit_learns_and_its_held_out_predictions_are_refits():
    random = np.random.default_rng(0)
    rows, cases = random.normal(size=(60, 3)), random.normal(size=(20, 3))
    process, held_out = Process.fit(rows, np.sin(rows[:, :1] - rows[:, 1:2]), 60)
    rest = np.sin(rows[:, 0] - rows[:, 1]) - process.trend[0] - rows @ process.trend[1:, 0]

    def peer(taught, asked):
        fitted = GaussianProcessRegressor(Matern(nu=2.5), alpha=float(process.noise), optimizer=None)
        fitted.fit(rows[taught] @ process.metric, rest[taught])
        return fitted.predict(asked @ process.metric) + process.trend[0] + asked @ process.trend[1:, 0]

    assert process.scores(cases)[:, 0] == pytest.approx(peer(slice(None), cases), abs=1e-5)
    assert held_out[0] == pytest.approx(peer(slice(1, None), rows[:1]), abs=1e-5)
    assert np.median(np.abs(process.scores(cases)[:, 0] - np.sin(cases[:, 0] - cases[:, 1]))) < 0.02


def test_a_small_sweep_trains_a_useful_surrogate_that_survives_storage(sweep):
    surrogate, report = train([sweep])
    test = report["tests"]["held out"]
    assert (report["training_cases"], test["cases"]) == (49, 21)
    assert max(test["relative_mse"][name] for name in ("wss_max", "wss_pa", "velocity_mm_s", "pressure_pa")) < 0.1
    assert min(test["coverage"].values()) > 0.7
    opened = Surrogate.of(StoredModel.unpack(surrogate.stored().packed))
    assert predict(opened, {}).on_wall["wss_pa"] == pytest.approx(predict(surrogate, {}).on_wall["wss_pa"], abs=1e-5)


@pytest.mark.parametrize("learner", THESIS)
def test_each_of_the_thesiss_learners_beats_the_mean_and_explains_itself(sweep, learner, monkeypatch):
    monkeypatch.setitem(THESIS, "forest", THESIS["forest"] | {"n_estimators": 3})
    monkeypatch.setitem(THESIS, "mlp", THESIS["mlp"] | {"epochs": 60})
    surrogate, report = train([sweep], learner=learner)
    assert report["tests"]["held out"]["relative_mse"]["wss_pa"] < 0.7
    summary = predict(Surrogate.of(StoredModel.unpack(surrogate.stored().packed)), {}).summary
    assert summary["base_pa"] + sum(summary["contributions"].values()) == pytest.approx(summary["wss_max_pa"], rel=1e-4)
    assert np.isfinite(list(summary["reliability"].values())).all()


def test_training_refuses_to_test_on_its_own_cases_or_to_learn_from_too_few(sweep, tmp_path):
    with pytest.raises(Refused, match="shares cases"):
        train([sweep], [sweep])
    with pytest.raises(Refused, match="shape or level"):
        train([sweep, Sweep.begin(tmp_path, replace(sweep.design, level=1))])
    with pytest.raises(Refused, match="left to learn from"):
        train([Sweep.open(STORED / "format-1" / "sweep")])


@pytest.mark.parametrize(("shape", "study"), [("carotid", 1), ("carotid", 2), ("aneurysm", 2)])
def test_the_shipped_surrogates_predict_new_solves(shape, study):
    design, inside = Design.of_study(shape, study, seed=777), []
    for number in range(4):
        case = solve_case(shape, design.parameters(number), design.centre, 1)
        fields = predict(shipped(shape), design.parameters(number))
        assert fields.summary["in_range"]
        assert fields.summary["wss_max_pa"] == pytest.approx(case.summary["wss_max_pa"], rel=0.05)
        assert fields.summary["flow_split"] == pytest.approx(case.summary["flow_split"], abs=0.01)
        for name, truth in case.fields.items():
            assert np.linalg.norm({**fields.on_wall, **fields.in_lumen}[name] - truth) < 0.1 * np.linalg.norm(truth)
        inside.append(np.abs(fields.on_wall["wss_pa"] - case.fields["wss_pa"]) <= fields.on_wall["wss_margin_pa"])
    assert np.mean(inside) > 0.7


def test_a_prediction_obeys_similarity_and_names_what_moved_it():
    usual, scaled, fast = (
        predict(shipped("carotid"), parameters).summary
        for parameters in ({}, {"density_kg_m3": 1260, "viscosity_pa_s": 0.00367 * 1.2}, {"flow_ml_min": 270})
    )
    assert scaled["wss_max_pa"] == pytest.approx(1.2 * usual["wss_max_pa"], rel=1e-5)
    assert usual["contributions"]["mean_velocity_mm_s"] < 0 < fast["contributions"]["mean_velocity_mm_s"]
    assert next(iter(fast["contributions"])) == "mean_velocity_mm_s"


def test_outside_the_trained_range_it_says_so_and_offers_the_solver():
    usual, far = (predict(shipped("carotid"), parameters).summary for parameters in ({}, {"bulb_diameter_mm": 10}))
    assert usual["note"] is None and list(far["outside_range"]) == ["bulb_diameter_mm"]
    assert far["note"].endswith("morava flow solve carotid --set bulb_diameter_mm=10")
    widths = [own["wss_max_interval_pa"][1] / own["wss_max_pa"] for own in (usual, far)]
    assert 1 < widths[0] < widths[1]


def test_a_sweep_and_a_surrogate_of_format_1_still_open(tmp_path):
    folder = shutil.copytree(STORED / "format-1", tmp_path / "stored")
    sweep = Sweep.open(folder / "sweep")
    ((_, case),) = sweep.cases()
    assert sweep.tabulate()["cases"] == 1 and case.summary["parameters"] == sweep.design.parameters(0)
    solved = simulate_shape("pipe", Options(case.summary["parameters"], 0))
    assert solved.on_wall["wss_pa"] == pytest.approx(case.fields["wss_pa"], rel=1e-3)
    stored = StoredModel.load(folder / "surrogate")
    assert predict(Surrogate.of(stored), {}).summary["wss_mean_pa"] == pytest.approx(8 * 0.00367 * 46.9 / 6.2, rel=0.01)
    with pytest.raises(Refused, match="upgrade Morava"):
        Surrogate.of(replace(stored, settings={**stored.settings, "format": 2}))
    manifest = folder / "sweep" / "sweep.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    with pytest.raises(Refused, match="upgrade Morava"):
        Sweep.open(folder / "sweep")
