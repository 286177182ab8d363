"""The report, drawn by a real browser."""

import re
import subprocess

from morava.learn.folds import Validation
from morava.learn.recipe import Recipe
from morava.reports.tables.page import page
from morava.tables.evaluation import evaluate
from morava.tables.model import TableModel
from morava.tables.reading import from_frame
from morava.tables.study import Question, Study
from rigs.clinic import clinic

MARKUP = "</script><a href='#x'>age</a>"


def titles(html):
    return re.findall("<h3>(.*?)</h3>", html)


def test_a_browser_draws_every_figure_and_users_text_stays_text(tmp_path):
    frame = clinic().rename(columns={"age": MARKUP}).replace("died", MARKUP)
    study, recipe = (
        Study.of(from_frame(frame), Question("outcome", exclude=["stay"])),
        Recipe("hyperplane", {"count": 3}),
    )
    evaluation = evaluate(study, recipe, Validation(2))
    html = page(evaluation=evaluation, model=TableModel.train(study, recipe, evaluation))
    assert {"ROC", "Calibration", "Confusion matrix", "The ravine", "The table of errors", "Nested level sets"} < set(
        titles(html)
    )
    assert "default-src 'none'" in html and "patient rows" in html
    (tmp_path / "report.html").write_text(html, encoding="utf-8")
    quiet = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
    browser = [
        "chromium",
        "--headless",
        "--no-sandbox",
        "--enable-unsafe-swiftshader",
        f"--user-data-dir={tmp_path}",
        *quiet,
    ]
    drawn = subprocess.run(
        [*browser, "--dump-dom", tmp_path / "report.html"], capture_output=True, text=True, timeout=300
    ).stdout
    body = re.sub(r"<script.*?</script>", "", drawn, flags=re.DOTALL)
    assert body.count('js-plotly-plot"') == len(titles(html)) and body.count("<canvas") >= 2
    assert "&lt;a href='#x'&gt;age" in body and not re.search(r"<a [^>]*#x", body)


def test_each_model_brings_its_own_pictures(study, stay):
    def shown(study, name, **settings):
        return page(study=study, model=TableModel.train(study, Recipe(name, settings)))

    assert {"Kullback criterion by tolerance", "Kullback criterion by radius"} < set(
        titles(shown(study, "info-extreme"))
    )
    assert "180 pattern units" in shown(study, "pnn")
    assert "3 relu units" in shown(stay, "mlp", hidden=[5, 3], activation="relu")
    assert "<li>IF " in shown(study, "lad")
    assert titles(page(evaluation=evaluate(stay, Recipe("linear")))) == ["Predicted and true"]
