import numpy as np
import pandas as pd
import pytest

from morava.errors import Refused
from morava.learn.folds import Validation
from morava.learn.recipe import SELECTORS, Recipe
from morava.tables.evaluation import evaluate
from morava.tables.ranking import Survey, rank
from morava.tables.reading import from_frame, read_table
from morava.tables.study import Question, Study
from rigs.clinic import clinic


def study_of(frame, target="outcome", **question):
    return Study.of(from_frame(frame), Question(target, **question))


def test_ids_and_dates_are_left_out_and_visits_belong_to_their_patient(study):
    assert study.left_out == {"Patient ID": "an id", "visit": "a date"}
    assert (study.patient_column, study.patients.tolist()) == ("Patient ID", np.repeat(range(90), 2).tolist())
    assert study.summary["leaks"] == {}


def test_a_repeating_id_without_a_name_marks_patients_and_a_site_does_not(data):
    wisconsin = Study.of(read_table(data / "tables" / "uci" / "breast-cancer-wisconsin.data"), Question("last"))
    assert (wisconsin.summary["patients"], wisconsin.outcome.positive) == (645, "4")
    assert study_of(clinic().drop(columns="Patient ID").assign(site_id=np.arange(180) % 3)).patient_column is None
    coded = clinic().drop(columns="Patient ID").assign(code=[f"P{row // 2}" for row in range(180)])
    assert study_of(coded).patient_column == "code"
    assert study_of(clinic(), patient="none").summary["patients"] == 180


@pytest.mark.parametrize(
    ("labels", "positive", "classes"),
    [
        (["benign", "malignant", "malignant"], [], ["benign", "malignant"]),
        (["recurrence", "no-recurrence", "recurrence"], [], ["no-recurrence", "recurrence"]),
        ([1, 1, 0], [], ["0", "1"]),
        (["y", "y", "x"], ["X"], ["y", "x"]),
        (["b2", "b2", "a1"], [], ["b2", "a1"]),
        ([0, 1, 7], [">0"], ["<= 0", "> 0"]),
        (["p", "q", "r"], ["p", "r"], ["q", "p or r"]),
        ([1, 2, 3], [], ["1", "2", "3"]),
        ([1.5, 2.5, 3.5], [], []),
    ],
)
def test_the_classes_end_in_the_positive_one(labels, positive, classes):
    frame = pd.DataFrame({"x": np.arange(30) / 7, "outcome": labels * 10})
    assert list(study_of(frame, positive=positive).outcome.classes) == classes


def test_inputs_that_give_the_outcome_away_are_named():
    frame = clinic()
    died = frame.outcome == "died"
    frame = frame.assign(
        autopsy=np.where(died, "done", "not done"), bill=died * 1000 + frame.age, follow_up=frame.age.mask(died)
    )
    leaks = study_of(frame).summary["leaks"]
    assert set(leaks) == {"autopsy", "bill", "follow_up"} and "blank" in leaks["follow_up"]
    assert set(study_of(clinic().assign(cost=lambda f: f.stay**3), "stay").summary["leaks"]) == {"cost"}


def test_the_infarction_tables_later_blanks_are_named_and_honest_tables_have_no_leak(data):
    table = read_table(data / "tables" / "mi" / "mi_complications.csv")
    leaks = Study.of(table, Question("LET_IS", [">0"])).summary["leaks"]
    assert "96% of the 128 rows where it is blank" in leaks["R_AB_3_n"] and "RAZRIV" in leaks and "AGE" not in leaks
    for name in ("diabetes", "breast.w", "heart.statlog", "breast-cancer", "arrhythmia"):
        assert Study.of(read_table(data / "tables" / "arff" / f"{name}.arff"), Question("last")).summary["leaks"] == {}


def test_results_stand_beside_their_interval_the_events_and_the_baseline(study, stay):
    found = evaluate(study, Recipe("logistic")).summary
    events = (clinic().outcome == "died").sum()
    assert (found["events"], found["positive"], np.sum(found["confusion"], axis=1)[1]) == (events, "died", events)
    assert found["baseline"]["accuracy"] == pytest.approx(1 - events / 180)
    assert 0.7 < found["intervals"]["auc"][0] < found["auc"] < found["intervals"]["auc"][1] < 1
    assert found["reliability"]["cnk"]["r"] < 0
    found = evaluate(stay, Recipe("linear"), sensitivity=True).summary
    assert found["relative_mse"] < 0.25 and found["baseline"]["relative_mse"] == 1
    assert found["interval_coverage"] == pytest.approx(0.9, abs=0.05)
    assert set(found["reliability"]) == {"cnk", "cnk_absolute", "lcv", "dens", "sa_var", "sa_bias", "sa_bias_absolute"}


def test_a_threshold_buys_sensitivity_and_abstaining_buys_accuracy(study):
    plain, keen, shy = (
        evaluate(study, Recipe("logistic", **how), Validation(3)).summary
        for how in ({}, {"threshold": 0.1}, {"abstain_below": 0.85})
    )
    assert keen["sensitivity"] > plain["sensitivity"]
    assert shy["accuracy_when_answering"] > shy["accuracy"] == plain["accuracy"]


@pytest.mark.parametrize("model", ["tree", "lad", "info-extreme", "pnn"])
def test_a_class_of_one_patient_does_not_stop_validation(model):
    frame = clinic(40)
    frame.loc[0, "outcome"] = "away"
    found = evaluate(study_of(frame), Recipe(model), Validation(2)).summary
    assert found["by_class"]["away"]["sensitivity"] == 0 and found["auc"] > 0.6


@pytest.mark.parametrize("method", SELECTORS)
def test_every_selector_finds_age(study, method):
    ranked = [each["name"] for each in rank(study, Recipe(select=method))["ranking"]]
    assert "age" in ranked[:4]


@pytest.mark.parametrize(
    ("question", "recipe", "cause"),
    [
        ({"target": "outcom"}, {}, "such as outcome"),
        ({"target": "Patient ID"}, {}, "is an id"),
        ({"positive": ["dead"]}, {}, "its classes are alive, died"),
        ({"features": ["visit"]}, {}, "is a date"),
        ({"target": "stay"}, {"model": "lad"}, "the target is a number"),
        ({"target": "ward"}, {"model": "hyperplane"}, "two classes"),
        ({}, {"model": "svm", "settings": {"kernel": "poly"}}, "choose from C, gamma"),
        ({}, {"model": "knn", "settings": {"n_neighbors": -1}}, "n_neighbors"),
        ({}, {"model": "knn", "settings": {"n_neighbors": 150}, "select": "best-first-forward"}, "wrapped model"),
        ({}, {"model": "mlp", "settings": {"hidden": [4, np.inf]}}, "finite"),
        ({}, {"model": "naive-bayes", "settings": {"smoothing": -1}}, "0 or more"),
        ({}, {"model": "info-extreme", "settings": {"order": ["alive", "x"]}}, "no class 'x'"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused_with_the_cause(question, recipe, cause):
    with pytest.raises(Refused, match=cause):
        evaluate(study_of(clinic(), **question), Recipe(**recipe))


def test_a_method_states_its_limit_before_any_work():
    with pytest.raises(Refused, match="svm takes up to 10,000 rows"):
        evaluate(study_of(clinic(5001).drop(columns="visit")), Recipe("svm"), progress=pytest.fail)


def test_the_wdbc_landscape_is_the_papers_with_two_errors_fewer(data):
    table = read_table(data / "tables" / "uci" / "wdbc.data")
    found = Survey.of(Study.of(table, Question("2"))).summary
    assert (found["features"], found["errors"], found["exact"]) == (["column_25", "column_30"], 28, True)
    frame = pd.DataFrame({name: table.column(name).values for name in found["features"]})
    malignant = frame.eval(found["rule"].removeprefix("IF ").removesuffix(" THEN M ELSE B"))
    assert (malignant != table.column("2").values).sum() == 28


@pytest.mark.soak
@pytest.mark.parametrize(
    ("file", "target", "model", "least"),
    [("wdbc.data", "2", "auto", 0.97), ("new-thyroid.csv", "last", "info-extreme", 0.9)],
)
def test_published_accuracies_are_reached(data, file, target, model, least):
    study = Study.of(read_table(data / "tables" / "uci" / file), Question(target))
    assert evaluate(study, Recipe(model)).summary["accuracy"] >= least
