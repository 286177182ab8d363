import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from morava.errors import Refused
from morava.learn.methods import METHODS
from morava.learn.recipe import Recipe
from morava.modelstore import StoredModel
from morava.tables.explanation import explain
from morava.tables.model import TableModel
from morava.tables.prediction import predict, typed_case
from morava.tables.reading import from_frame
from morava.tables.study import Question, Study
from rigs.clinic import clinic

NEW = clinic(15, seed=1)
STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def logistic(study):
    return TableModel.train(study, Recipe("logistic"))


def test_a_value_in_another_unit_than_the_model_learnt_is_refused(tmp_path):
    frame = pd.DataFrame({"crp": [f"{1.5 * n} mg/L" for n in range(60)], "ill": ["no"] * 30 + ["yes"] * 30})
    TableModel.train(Study.of(from_frame(frame), Question("ill")), Recipe("logistic")).save(tmp_path)
    model = TableModel.load(tmp_path)
    assert predict(model, typed_case(model, {"crp": "80 mg/l"})) == predict(model, typed_case(model, {"crp": "80"}))
    with pytest.raises(Refused, match="'crp' is in mg/dl, and the model learnt mg/l"):
        predict(model, typed_case(model, {"crp": "8 mg/dL"}))


@pytest.mark.parametrize(
    ("name", "number"), [(name, False) for name in METHODS] + [(n, True) for n in METHODS if METHODS[n].regressor]
)
def test_a_saved_model_answers_as_before_and_explains_each_answer(study, stay, tmp_path, name, number):
    model = TableModel.train(stay if number else study, Recipe(name))
    model.save(tmp_path)
    records = predict(TableModel.load(tmp_path), from_frame(NEW), samples=4)
    assert records == predict(model, from_frame(NEW), samples=4)
    for record in records:
        answer = record["prediction" if number else "probability"]
        assert record["interval"][0] < answer < record["interval"][1] if number else 0 < answer < 1
        assert {"cnk", "lcv", "dens"} <= set(record["reliability"])
        if name != "lad":
            assert record["base"] + sum(record["contributions"].values()) == pytest.approx(answer)
    assert "contains patient rows" in (tmp_path / "CARD.md").read_text()


def test_a_model_of_format_1_still_gives_its_answers():
    expected = json.loads((STORED / "expected.json").read_text())
    found = predict(TableModel.load(STORED / "format-1"), from_frame(NEW), samples=0)
    assert [record["probability"] for record in found] == pytest.approx(expected)


def test_columns_are_matched_by_name_and_categories_whatever_their_case(logistic):
    changed = NEW[NEW.columns[::-1]].assign(ward=NEW.ward.str.lower(), extra=1).rename(columns=str.upper)
    first, second = ([r["probability"] for r in predict(logistic, from_frame(frame), 0)] for frame in (NEW, changed))
    assert first == second
    with pytest.raises(Refused, match="lacks these columns of the model: age"):
        predict(logistic, from_frame(NEW.drop(columns="age")))


def test_odd_values_are_flagged(logistic):
    case = typed_case(logistic, {"AGE": "140", "ward": "West", "smoker": "Yes", "CRP (mg/L)": "high"})
    (record,) = predict(logistic, case)
    assert record["flags"] == [
        "age: outside the training range, 30 to 89",
        "CRP (mg/L): not a number",
        "ward: unseen category",
        "diabetic: blank",
    ]


def test_a_dash_is_a_result_where_the_model_learnt_it_and_else_a_blank():
    frame = clinic().assign(smoker=lambda frame: frame.smoker.map({"yes": "+", "no": "-"}))
    model = TableModel.train(
        Study.of(from_frame(frame), Question("stay", features=["smoker", "ward"])), Recipe("linear")
    )
    minus, plus = (predict(model, typed_case(model, {"smoker": sign, "ward": "-"}), 0)[0] for sign in "-+")
    assert minus["flags"] == ["ward: blank"] and plus["prediction"] > minus["prediction"] + 1


@pytest.mark.parametrize("patients", [17, 18, 19, 20])
def test_least_squares_on_indicators_gives_a_blank_category_a_sane_number(patients):
    study = Study.of(from_frame(clinic(20)[: 2 * patients]), Question("stay", exclude=["outcome"]))
    model = TableModel.train(study, Recipe("linear", {"alpha": 0}))
    (record,) = predict(model, typed_case(model, {"age": "60"}), 0)
    assert study.targets.min() < record["prediction"] < study.targets.max()


def holds(condition, row):
    """Reads a printed condition as a person would."""
    if found := re.fullmatch(r"(.+?) is (not )?(.+)", condition):
        return (row[found[1]] in found[3].split(" or ")) != bool(found[2])
    low, name, sign, value = re.fullmatch(r"(?:(\S+) < )?(.+) (<=|>|=) (\S+)", condition).groups()
    own = float(row[name])
    return {"<=": own <= float(value), ">": own > float(value), "=": own == float(value)}[sign] and own > float(
        low or "-inf"
    )


def on_paper(paper, row):
    row = row.dropna().to_dict()
    return [
        r
        for r in paper["rules"]
        if all(holds(c, paper["blanks"] | row) for c in re.match("IF (.+) THEN", r)[1].split(" AND "))
    ]


@pytest.mark.parametrize("nominal", ["indicators", "codes"])
def test_the_printed_rules_give_the_models_answers_on_paper(nominal):
    study = Study.of(from_frame(clinic()), Question("outcome", exclude=["stay"], nominal=nominal))
    rules, tree = (TableModel.train(study, Recipe(name)) for name in ("lad", "tree"))
    start = int(re.match(r"Start from (-?\d+)", rules.summary["how"])[1])
    records = zip(predict(rules, from_frame(NEW)), predict(tree, from_frame(NEW), 0), strict=True)
    for (_, row), (by_rules, by_tree) in zip(NEW.iterrows(), records, strict=True):
        met = on_paper(rules.summary, row)
        points = start + sum(int(re.search(r"THEN (\S+) points", rule)[1]) for rule in met)
        assert by_rules["rules"] == met
        assert by_rules["prediction"] == (None if not met else "died" if points > 0 else "alive")
        (leaf,) = on_paper(tree.summary, row)
        assert leaf.endswith(f"THEN {by_tree['prediction']} ({max(by_tree['probabilities'].values()):.0%})")


def test_contributions_by_value_show_the_planted_effects(stay):
    found = explain(TableModel.train(stay, Recipe("linear")), stay.table)
    means = {each["name"]: {value["value"]: value["mean"] for value in each["values"]} for each in found["attributes"]}
    assert list(means)[:3] == ["age", "smoker", "ward"]
    assert means["smoker"]["yes"] - means["smoker"]["no"] == pytest.approx(2.5, abs=0.4)
    assert (np.diff(list(means["age"].values())) > 0).all() and "blank" in means["CRP (mg/L)"]


def test_a_far_case_is_more_sensitive(stay):
    model = TableModel.train(stay, Recipe("linear"))
    near, far = (
        predict(model, typed_case(model, {"age": age, "ward": "East"}), 0, True)[0]["reliability"]
        for age in ("60", "200")
    )
    assert far["sa_var"] > 3 * near["sa_var"] > 0 and far["dens"] < near["dens"]


@pytest.mark.parametrize(
    ("kind", "change", "cause"),
    [("thesis", {}, "a thesis model"), ("table", {"format": 2}, "upgrade"), ("table", {"inputs": []}, "damaged")],
)
def test_a_wrong_model_is_refused(logistic, kind, change, cause):
    stored = logistic.stored()
    with pytest.raises(Refused, match=cause):
        TableModel.from_stored(StoredModel(kind, "", stored.settings | change, stored.files))
