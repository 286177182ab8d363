"""The command line, the simulation service and the fleet."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from morava.plaque import SHIPPED
from morava.plaque.case import CaseFile
from morava.plaque.coefficients import RANGES, Coefficients
from morava_api.v1 import plaque_pb2 as api
from morava_services.runtime.callers import Remote
from rigs.fleet import Fleet
from rigs.processes import MORAVA, Served, json_lines, morava, spawn, wait_for

EXAMPLES = Path(__file__).parents[2] / "examples" / "plaque"
DOCS = (Path(__file__).parents[2] / "docs" / "plaque.md").read_text()
CASE = Path(__file__).with_name("stored") / "case-1.toml"
SMALL = ("--population", 10, "--generations", 3, "--steps", 15)
PNG = b"\x89PNG"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("fleet"), {"MORAVA_ACK_SECONDS": "4"}) as fleet:
        yield fleet


@pytest.fixture(scope="module")
def server(fleet):
    served = Served([MORAVA, "serve", "simulation", "--any-ports"], fleet.nats.env)
    yield served.addresses["grpc"]
    served.kill()


def test_the_manual_s_python_case_and_coefficients_are_true(capsys):
    exec(re.search(r"```python\n(.*?)```", DOCS, re.DOTALL)[1], {})
    assert "no better" in capsys.readouterr().out
    assert CaseFile.parse(re.search(r"```toml\n(.*?)```", DOCS, re.DOTALL)[1]).files == ["coronary.stl", "sections.csv"]
    listed = re.findall(r"^\| `(\w+)` \| \w+ \| (\S+) \| (\S+) to (\S+) \|$", DOCS, re.MULTILINE)
    assert {name: tuple(map(float, figures)) for name, *figures in listed} == {
        name: (default, RANGES[name].low, RANGES[name].high) for name, default in Coefficients()
    }


def test_the_service_simulates_the_synthetic_example_by_default(server):
    request = api.SimulatePlaqueRequest(years=1, coefficients={"swelling": 0.01})
    summary = json.loads(Remote(server, api.DESCRIPTOR).call("SimulatePlaque", request).summary_json)
    assert summary["synthetic"] and summary["years"][-1] == 1 and summary["coefficients"]["swelling"] == 0.01
    assert len(summary["stenosis_pct"]) == len(summary["radius_mm"]) == len(summary["years"])
    assert len(summary["stenosis_pct"][0]) == len(summary["position_mm"]) and summary["growth_max_pct"] > 5


def test_a_case_with_files_gives_the_same_here_and_on_the_service(server, tmp_path):
    arguments = "plaque", "simulate", EXAMPLES / "case.toml", "--years", 1, "--set", "swelling=0.01"
    (there,) = json_lines(*arguments, "--server", server, "--out", tmp_path)
    assert json_lines(*arguments) == [there] == [json.loads((tmp_path / "summary.json").read_text())]
    assert {path.stem for path in tmp_path.glob("*.vtu")} == {"wall", "lumen", "endothelium", "flow"}
    assert [path.read_bytes()[:4] for path in tmp_path.glob("*.png")] == [PNG] * 3
    assert len((tmp_path / "stenosis.csv").read_text().splitlines()) == 1 + len(there["years"]) * len(
        there["position_mm"]
    )


def test_a_model_fitted_on_the_service_forecasts_here_and_says_how_poor_it_is(server, tmp_path):
    model, plots = tmp_path / "model", [tmp_path / "fit.png", tmp_path / "forecast.png"]
    (summary,) = json_lines("plaque", "fit", "patients", "--out", model, "--plot", plots[0], "--server", server)
    assert summary["fit_error"] <= 0.0038 < summary["held_out_error"] and summary["baseline_error"] > 0
    done = morava("plaque", "forecast", model, EXAMPLES / "new-patients.csv", "--years", 2, "--plot", plots[1])
    assert done.stdout.count("after 2.0 years (90% band") == 2 and "no better" in done.stderr
    assert [plot.read_bytes()[:4] for plot in plots] == [PNG] * 2


def test_a_regression_forecasts_one_case_on_the_service(server, tmp_path):
    done = morava("plaque", "fit", SHIPPED / "rabbits.csv", "--model", "surface", "--out", tmp_path, "--server", server)
    assert "no better than predicting the mean" in done.stdout
    names, values = (line.split(",")[1:7] for line in (SHIPPED / "rabbits.csv").read_text().splitlines()[:2])
    cells = [f"--case={name}={value}" for name, value in zip(names, values, strict=True)]
    (record,) = json_lines("plaque", "forecast", tmp_path, *cells, "--server", server)
    assert record["plaque_pct"] == pytest.approx(8.635)


def test_refusals_and_wrong_calls_have_their_exit_codes(server, tmp_path):
    (tmp_path / "case.toml").write_text(CASE.read_text().replace("t1_pct = 16", "t1_pct = 121"))
    assert (
        "row 2: stenosis_t1_pct is 121"
        in morava("plaque", "simulate", tmp_path / "case.toml", "--server", server, expect=1).stderr
    )
    assert "`coefficients.k` is unknown" in morava("plaque", "simulate", "example", "--set", "k=1", expect=2).stderr
    assert "neither a file nor" in morava("plaque", "fit", "mice", expect=2).stderr
    morava("plaque", "examples", tmp_path)
    assert "is there already" in morava("plaque", "examples", tmp_path, expect=1).stderr


def test_a_calibration_that_is_cut_off_resumes_to_the_result_of_one_without_a_server(fleet, tmp_path):
    arguments, out = ("plaque", "calibrate", CASE, *SMALL), tmp_path / "result.json"
    fleet.workers(2)
    first = spawn([MORAVA, *arguments, "--server", fleet.server], stderr=subprocess.PIPE, text=True)
    (run,) = wait_for(lambda: [run for run in fleet.client.runs() if run.evaluations >= 10])
    fleet.client.cancel(run.id)
    assert first.wait(60) == 1 and "cancelled" in first.stderr.read()
    fleet.optimizer.send_signal(signal.SIGKILL)
    fleet.optimizer.wait()
    fleet.start_optimizer()

    done = morava(*arguments, "--server", fleet.server, "--out", out, "--plot", tmp_path / "fit.png")
    assert f"{run.id}, which has" in done.stderr and "the data cannot determine" in done.stdout
    result = json.loads(out.read_text())
    assert result.pop("run") == run.id and json_lines(*arguments) == [result]
    assert (
        result["rms_error_pct"] < 1.5 < 10 < result["no_growth_error_pct"]
        and result["coefficients"]["reflection"] == 0.9
    )
    assert result["identifiability"]["cytokine_diffusivity_mm2_s"]["status"] == "no effect"
    assert "cytokine_diffusivity_mm2_s" in result["undetermined"] and 1 <= result["determined_combinations"] <= 3
    (again,) = json_lines("plaque", "simulate", CASE, "--calibration", out)
    assert again["sections"]["simulated_pct"] == pytest.approx(result["sections"]["simulated_pct"])
