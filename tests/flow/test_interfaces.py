import csv
import json
import subprocess

import meshio
import numpy as np
import pytest
from PIL import Image

from morava_api.v1 import flow_pb2
from morava_services.runtime.callers import Remote
from rigs import vessels
from rigs.processes import MORAVA, Nats, Served, json_lines, metric, morava, spawn, wait_for


@pytest.fixture(scope="module")
def replicas(tmp_path_factory):
    broker = Nats(tmp_path_factory.mktemp("broker"))
    served = [Served([MORAVA, "serve", "simulation", "--any-ports"], broker.env) for _ in range(2)]
    yield [replica.addresses for replica in served]
    for process in (*served, broker):
        process.kill()


@pytest.fixture
def server(replicas):
    return replicas[0]["grpc"]


def test_the_service_gives_what_the_command_does_in_process(server, tmp_path):
    def both(*arguments):
        here, there = (json_lines("flow", *arguments, *where) for where in ([], ["--server", server]))
        assert here == there
        return here[0]

    files = [part for name in ("flow.VTU", "flow.png", "new/flow.json") for part in ("--out", tmp_path / name)]
    solved = both("solve", "carotid", "--set", "flow_ml_min=100", "--level", 0, "--flow-split", "60,40", *files)
    assert solved["boundary_conditions"]["flow_split"] == [0.6, 0.4] and solved["wss_p99_pa"] < solved["wss_max_pa"]
    assert json.loads((tmp_path / "new" / "flow.json").read_text()) == solved
    assert meshio.read(tmp_path / "flow.VTU").point_data["wss_pa"].max() == pytest.approx(solved["wss_max_pa"])
    assert len(Image.open(tmp_path / "flow.png").getcolors(10**6)) > 1000
    assert both("predict", "aneurysm")["reliability"].keys() >= {"cnk", "lcv", "dens", "sa_var", "sa_bias"}


def test_a_predicted_wall_lies_on_the_solved_one(server):
    remote = Remote(server, flow_pb2.DESCRIPTOR)
    listed = {shape.name: shape for shape in remote.call("ListShapes", flow_pb2.ListShapesRequest()).shapes}
    assert all(p.low < p.default_value < p.high for p in listed["carotid"].parameters)
    assert [name for name, shape in listed.items() if shape.has_surrogate] == ["carotid", "aneurysm"]
    solved = remote.call("SolveFlow", flow_pb2.SolveFlowRequest(shape="carotid", wants_wall=True)).wall
    predicted = remote.call("PredictFlow", flow_pb2.PredictFlowRequest(shape="carotid", wants_wall=True)).wall
    remote.close()
    assert (solved.points_mm, solved.triangles) == (predicted.points_mm, predicted.triangles)
    assert np.frombuffer(predicted.wss_pa, "<f4") == pytest.approx(np.frombuffer(solved.wss_pa, "<f4"), abs=0.06)


def test_a_killed_sweep_resumes_on_two_workers_as_if_nothing_had_happened(replicas, server, tmp_path):
    sweep = ["flow", "sweep", "carotid", "--level", 0, "--seed", 5, "--cases", 24, "--out"]
    killed = spawn([MORAVA, *sweep, tmp_path / "a", "--jobs", 1], stderr=subprocess.DEVNULL)
    wait_for(lambda: (tmp_path / "a" / "cases" / "000001.npz").exists())
    killed.kill()
    killed.wait()
    (tmp_path / "a" / "cases" / "000000.npz").write_bytes(b"")
    (resumed,) = json_lines(*sweep, tmp_path / "a", "--server", server)
    assert (resumed["cases"], resumed["failed"]) == (24, 0) and resumed["solved_now"] < 24
    assert all(metric(own["metrics"], "morava_calls_total", method="SolveCase", via="queue") for own in replicas)
    morava(*sweep, tmp_path / "b")
    assert (tmp_path / "a" / "cases.csv").read_text() == (tmp_path / "b" / "cases.csv").read_text()
    assert "differs in its seed" in morava(*sweep, tmp_path / "a", "--seed", 6, expect=1).stderr

    (trained,) = json_lines("flow", "train", tmp_path / "a", "--out", tmp_path / "model")
    assert trained["training_cases"] == 17 and (tmp_path / "model" / "explanation.png").exists()
    model = ["--model", tmp_path / "model", "--server", server]
    (predicted,) = json_lines("flow", "predict", "carotid", "--set", "viscosity_pa_s=0.004", *model)
    assert list(predicted["outside_range"]) == ["viscosity_pa_s"]


def test_a_sweep_records_its_impossible_cases_and_solves_the_rest(tmp_path):
    wide = ["--vary", "sac_length_mm=30:200", "--level", 0, "--cases", 6, "--out", tmp_path]
    (summary,) = json_lines("flow", "sweep", "aneurysm", *wide, expect=1)
    rows = list(csv.DictReader((tmp_path / "cases.csv").read_text().splitlines()))
    failed = [row for row in rows if row["status"] == "failed"]
    assert 0 < len(failed) == summary["failed"] < len(rows) == 6
    assert all("sac_length_mm" in row["reason"] and not row["wss_max_pa"] for row in failed)


def test_a_surface_solves_from_the_chosen_inlet(server, tmp_path):
    file = vessels.saved(tmp_path / "tube.stl", *vessels.tube(radius=0.2, length=1.6))
    options = ["--unit", "cm", "--inlet", 2, "--level", 0, "--out", tmp_path / "tube.png", "--server", server]
    (summary,) = json_lines("flow", "solve", file, *options)
    assert [opening["role"] for opening in summary["openings"]] == ["outlet", "inlet"]
    assert summary["wss_mean_pa"] == pytest.approx(8 * 0.00367 * 46.9 / 4, rel=0.06)
    assert summary["wall_area_mm2"] == pytest.approx(np.pi * 4 * 16, rel=0.15)
    assert Image.open(tmp_path / "tube.png").width > 1000


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["solve", "artery"], 2, "neither a file nor"),
        (["solve", "pipe", "--set", "radius_mm=3"], 2, "diameter_mm"),
        (["solve", "pipe", "--set", "diameter_mm=6,2"], 2, "such as 6.2"),
        (["solve", "pipe", "--out", "flow.txt"], 2, ".vtu"),
        (["solve", "carotid", "--set", "bulb_distance_mm=40"], 1, "past the end"),
        (["predict", "carotid", "--set", "eca_diameter_mm=nan"], 1, "positive number"),
        (["predict", "pipe"], 1, "morava flow solve pipe"),
    ],
)
def test_bad_input_gets_its_cause_and_no_number(arguments, code, cause):
    done = morava("flow", *arguments, "--json", expect=code)
    assert cause in done.stderr and not done.stdout
