import json
import re
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

from morava.errors import Refused
from morava.learn.discretisation import DISCRETISERS
from morava.learn.imputation import IMPUTERS
from morava.learn.methods import METHODS, check_model
from morava.learn.recipe import SELECTORS
from morava.optimize import Problem, solve
from morava.optimize.functions import sphere
from morava.plaque import EXAMPLE
from morava.tables.model import TableModel
from morava.tables.prediction import predict, typed_case
from morava_api.v1 import tables_pb2
from morava_services.runtime.callers import Remote
from rigs.clinic import clinic
from rigs.console import MARKUP
from rigs.processes import json_lines, metric, wait_for

SLOW = 'objective = "sleeping"\nbounds = [[-5, 5], [-5, 5]]\nalgorithm = "ga"\nparallelism = 2\ndata = {seconds = 0.05}'


def tile(page, label):
    return page.locator(".tile", has=page.get_by_text(label, exact=True)).locator("strong")


def number_in(locator):
    return float(re.match(r"[-\d.e+]+", locator.inner_text().replace(",", ""))[0])


def drag(page, element):
    box = element.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 90, box["y"] + box["height"] / 2 + 30, steps=3)
    page.mouse.up()


def choose(page, button, files):
    with page.expect_file_chooser() as choosing:
        page.get_by_role("button", name=button).click()
    choosing.value.set_files([{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()])


def test_a_run_is_started_watched_cancelled_and_resumed(page):
    page.keyboard.press("O")
    page.get_by_role("button", name="New run").click()
    page.get_by_role("button", name="Problem file").click()
    page.get_by_label("Problem, in TOML").fill("evaluations = many")
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("not TOML")
    page.get_by_label("Problem, in TOML").fill(SLOW)
    page.get_by_label("Name").fill("slow")
    page.get_by_role("button", name="Start", exact=True).click()
    expect(tile(page, "Workers")).to_have_text("2")

    def curve():
        return page.locator(".js-plotly-plot").evaluate("plot => plot.data[0]")

    first = curve()
    wait_for(lambda: curve()["y"][-1] < first["y"][0] and curve()["x"][-1] > first["x"][-1])
    page.get_by_role("button", name="Cancel run").click()
    expect(page.locator(".results .badge")).to_have_text("Cancelled")
    done = number_in(tile(page, "Evaluations"))
    page.get_by_role("button", name="Resume").click()
    wait_for(lambda: number_in(tile(page, "Evaluations")) > done + 4)
    page.get_by_role("button", name="Cancel run").click()
    page.get_by_role("button", name="Delete the run").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_role("heading", name="slow")).to_have_count(0)


@pytest.mark.parametrize("maximise", [False, True])
def test_the_curve_ends_at_the_librarys_result(api, maximise):
    problem = {"objective": "sphere", "dimensions": 3, "evaluations": 300, "algorithm": "de", "maximise": maximise}
    name = api.ask("POST", "runs", problem=problem)["run"]["id"]
    wait_for(lambda: api.ask("GET", f"runs/{name}")["run"]["state"] == "finished")
    counts, values = np.transpose(api.ask("GET", f"runs/{name}")["steps"])
    assert values[-1] == solve(sphere, Problem(**problem)).history.summary().best_value
    assert counts[0] == 1 and (np.diff(counts) > 0).all() and ((np.diff(values) > 0) == maximise).all()


def test_a_table_is_inspected_learnt_surveyed_and_applied(page, api, tmp_path):
    frame = clinic().rename(columns={"smoker": MARKUP}).replace({"died": "<b>died</b>"})
    page.keyboard.press("T")
    choose(page, "Choose a file", {MARKUP: frame.to_csv(index=False, sep=";", decimal=",").encode("utf-16")})
    expect(page.locator(".state")).to_contain_text("not UTF-8")
    page.get_by_role("button", name="Reading options").click()
    page.get_by_label("Encoding").fill("utf-16")
    page.keyboard.press("Enter")
    expect(page.locator(".heading")).to_contain_text(f"{MARKUP} · 180 rows · 9 columns")
    expect(page.locator("tr", has_text="outcome")).to_contain_text("<b>died</b>")
    expect(page.locator("tr", has_text="Patient ID")).to_contain_text("Not shown")
    page.get_by_label("Kind of diabetic").select_option("nominal")
    expect(page.locator("tr", has_text="diabetic")).to_contain_text(f"1 ({frame.diabetic.sum()})")
    page.get_by_label("Use stay").uncheck()

    page.locator("[name=model]").select_option("logistic")
    page.get_by_label("Inverse penalty").fill("0.5")
    page.locator("[name=validation]").select_option("five")
    page.evaluate(
        """() => new MutationObserver(changes => (window.said ??= []).push(
            ...changes.flatMap(change => [...change.addedNodes].map(node => node.textContent))
        )).observe(document.body, {subtree: true, childList: true})"""
    )
    page.get_by_role("button", name="Train").click()
    assert 0.7 < number_in(tile(page, "AUC")) < 1 and re.search(r"Folds: \d of 5", str(page.evaluate("said")))
    expect(page.locator("main")).to_contain_text("C: 0.5")
    expect(page.get_by_label("Confusion matrix")).to_contain_text("<b>died</b>")
    with page.context.expect_page() as opening:
        page.get_by_role("link", name="Open the whole report").click()
    expect(opening.value.get_by_text("contains values from patient rows")).to_be_visible()
    assert opening.value.evaluate("origin") == "null"
    report = opening.value.url
    opening.value.close()
    with page.expect_download() as saving:
        page.get_by_role("button", name="Save model").click()
    zipfile.ZipFile(saving.value.path()).extractall(tmp_path)
    model = TableModel.load(tmp_path)
    assert "contains patient rows" in (tmp_path / "CARD.md").read_text() and "stay" not in model.kinds

    page.get_by_role("button", name="Landscape").click()
    ravine = page.get_by_label("The ravine").locator(".js-plotly-plot")
    ravine.locator("canvas").first.wait_for()
    before = ravine.evaluate("plot => plot.layout.scene.camera.eye.x")
    wait_for(lambda: drag(page, ravine) or ravine.evaluate("plot => plot.layout.scene.camera.eye.x") != before)

    with page.expect_request("**/tables/landscape") as asking:
        page.get_by_role("combobox", name="Outcome").select_option("diabetic")
    assert asking.value.post_data_json["question"]["target"] == "diabetic"

    page.get_by_role("button", name="Classify").click()
    patient = {"age": "85", MARKUP: "yes", "ward": "North"}
    for name, value in patient.items():
        page.locator(".pair").get_by_label(name, exact=True).fill(value)
    page.keyboard.press("Enter")
    (expected,) = predict(model, typed_case(model, patient))
    expect(page.locator(".prediction")).to_have_text("<b>died</b>")
    expect(page.locator(".answer")).to_contain_text(f"<b>died</b>{100 * expected['probabilities']['<b>died</b>']:.1f}%")
    page.locator(".pair").get_by_label("age", exact=True).fill("40")
    expect(page.locator(".answer")).to_contain_text("No answer yet")

    assert api.get(report).is_success
    choose(page, "Open a table", {"next.csv": b"a,b\n1,2\n"})
    wait_for(lambda: api.get(report).status_code == 404)


def test_a_refusal_within_a_long_call_is_its_last_line_and_an_upload_is_no_page_of_ours(api):
    table = api.post("files", content=b"<script>alert(1)</script>,b\n1,2\n").json()["file"]
    last = api.lines("tables/train", table=table, question={"target": "absent"})[-1]
    assert last["status"] == 400 and "absent" in last["detail"]
    assert api.get(f"tables/reports/{table}").headers["content-security-policy"].startswith("sandbox allow-scripts;")


def test_a_removed_table_is_gone_for_its_uploader_alone(api, platform):
    data = b"a,b\n1,2\n3,4\n"
    own, other = (api.post("files", content=data).json()["file"] for _ in range(2))
    assert api.post("files", content=data, params={"renews": own}).json()["file"] == own
    api.ask("DELETE", f"files/{own}")
    assert [api.post("tables/describe", json={"table": table}).status_code for table in (own, other)] == [404, 200]
    tables = Remote(platform.endpoints["services"]["tables"]["grpc"], tables_pb2.DESCRIPTOR)
    for shared in ("scratch", "models", "scratch-*", ""):
        with pytest.raises(Refused, match=r"a caller's own|a name is missing"):
            tables.ask("Free", 300, scope=shared)


def test_training_stops_when_its_caller_goes_away(api, platform):
    table = api.post("files", content=clinic(240).to_csv(index=False).encode()).json()["file"]
    asked = {"table": table, "question": {"target": "outcome"}, "validation": {"leave_one_out": True}}
    with api.stream("POST", "tables/train", json=asked) as response:
        next(line for line in response.iter_lines() if json.loads(line)["progress"])
    metrics = platform.endpoints["services"]["tables"]["metrics"]
    wait_for(lambda: metric(metrics, "morava_calls_total", method="TrainTable", outcome="cancelled"))


def test_the_form_offers_what_the_library_has(console, api):
    offered = api.get(f"{console.url}/learners.json").json()
    assert set(offered["models"]) == {"auto", *METHODS}
    assert [set(offered[step]) for step in ("impute", "discretise", "select")] == [
        {*IMPUTERS, "drop"},
        set(DISCRETISERS),
        set(SELECTORS),
    ]
    for name, model in offered["models"].items():
        check_model(name, model["settings"], rows=100, classes=2)


def test_a_slider_redraws_the_wall_and_the_solver_shows_the_difference(page):
    def picture():
        return page.locator(".wall canvas").evaluate("canvas => canvas.toDataURL()")

    def at_rest():
        wait_for(lambda: page.locator(".wall canvas").evaluate("canvas => canvas.width == 2 * canvas.clientWidth"))
        return picture()

    page.keyboard.press("V")
    peak = tile(page, "Peak shear, at the ring")
    text, before = peak.inner_text(), at_rest()
    page.get_by_role("slider", name="CCA diameter").fill("130")
    expect(peak).not_to_have_text(text)
    diameter = page.get_by_label("CCA diameter, typed").input_value()
    (expected,) = json_lines("flow", "predict", "carotid", "--set", f"cca_diameter_mm={diameter}")
    low, high = expected["wss_max_interval_pa"]
    assert number_in(peak) == pytest.approx(expected["wss_max_pa"], rel=0.006)
    expect(page.locator(".tile")).to_contain_text(f"90% interval: {low:.3g} to {high:.3g} Pa")
    expect(page.locator(".contributions")).to_contain_text(f"{max(expected['contributions'].values(), key=abs):+.2f}")
    moved = at_rest()
    page.locator(".wall").hover(position={"x": 200, "y": 370})
    expect(page.locator(".probe")).to_have_text(re.compile(r"0\.\d+ Pa at .* mm"))
    drag(page, page.locator(".wall"))
    assert len({before, moved, at_rest()}) == 3

    page.get_by_role("button", name="Run the solver").click()
    expect(page.locator(".legend")).to_contain_text("Surrogate less solver")
    solved, predicted, off = (number_in(cell) for cell in page.locator("tr", has_text="Peak").locator("td + td").all())
    assert off == pytest.approx(100 * (predicted / solved - 1), abs=1) and abs(off) < 15

    page.get_by_label("CCA diameter, typed").fill("-1")
    page.keyboard.press("Enter")
    expect(page.locator(".trouble")).to_contain_text(re.compile("cca_diameter_mm", re.IGNORECASE))
    expect(peak).to_have_count(0)


def test_plaque_grows_over_time_and_with_its_coefficients(page, console):
    page.goto(f"{console.url}/#/vessels/plaque")
    expect(page.get_by_text("Synthetic")).to_be_visible()
    stenosis = tile(page, "Greatest stenosis")
    last = number_in(stenosis)
    page.get_by_role("slider", name="Time").fill("0")
    expect(tile(page, "Time")).to_have_text("0.0 years")
    first = number_in(stenosis)
    page.get_by_label("Swelling, typed").fill("0.003")
    page.keyboard.press("Enter")
    expect(tile(page, "Time")).to_have_text("3.0 years")
    assert first < number_in(stenosis) < last
    expect(page.locator(".js-plotly-plot")).to_have_count(3)

    sections = "position_mm,stenosis_t0_pct,stenosis_t1_pct,followup_days\n2,5,9,365\n8,30,35,365\n20,0,4,365\n"
    case = re.sub(r"sections = \[.*?\n\]", 'sections = "seen.csv"', EXAMPLE.read_text(), flags=re.DOTALL)
    choose(
        page,
        "Open a case",
        {"mine.toml": re.sub('name = ".*"', f'name = "{MARKUP}"', case).encode(), "seen.csv": sections.encode()},
    )
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    expect(tile(page, "Time")).to_have_text("1.0 years")
