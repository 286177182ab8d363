"""The ODE model and the regressions, on the thesis's tables and on made-up cohorts."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler

from morava.errors import Refused
from morava.modelstore import StoredModel
from morava.plaque import SHIPPED, ode
from morava.plaque.cohort import family
from morava.plaque.fitted import Fitted
from morava.plaque.fitting import fit

PATIENTS, RABBITS = (pd.read_csv(SHIPPED / f"{name}.csv") for name in ("patients", "rabbits"))
STORED = Path(__file__).with_name("stored")
ODE = family("ode")
LAW = np.array([-0.02, 2e-4, 0, 2e-4, 0, 0, 0.7, 4, 0.3, 1])


def read(frame, model=ODE):
    return model.read(frame.to_csv(index=False).encode())


def fitted(frame, name="ode", ridge=False):
    return fit(model := family(name, ridge), read(frame, model))


def cohort(count, seed):
    """Patients of two plaques each, who follow LAW but for noise of half a point a year."""
    random, names = np.random.default_rng(seed), [each.name for each in ode.INPUTS]
    blood = random.uniform([100, 400, 60, 2, 20], [400, 700, 220, 7, 70], (count, 5)).repeat(2, 0)
    rows = np.column_stack([blood, random.uniform([0.2, 8, 700], [1.5, 12, 1500], (2 * count, 3))])
    later = ode.predict(LAW, rows) + random.normal(0, 0.5, 2 * count) * rows[:, 7] / 365.25
    return pd.DataFrame(rows, columns=names).assign(patient=np.arange(count).repeat(2), stenosis_t1_pct=later)


@pytest.fixture(scope="module")
def thesis():
    return fitted(PATIENTS)


def test_the_shipped_tables_are_the_thesis_s(data):
    for name in "patients.csv", "rabbits.csv":
        assert (SHIPPED / name).read_text() == (data / "plaque" / name).read_text()


def test_ten_coefficients_reach_the_thesis_s_error_and_do_no_better_than_the_mean(thesis):
    _, summary = thesis
    errors = [(row["fitted"] - row["measured"]) / 100 for row in summary["predictions"]]
    assert len(summary["coefficients"]) == 10
    assert summary["fit_error"] == pytest.approx(np.dot(errors, errors)) and summary["fit_error"] <= 0.0038
    assert summary["no_growth_error"] == pytest.approx(0.319, abs=1e-3)
    others = [PATIENTS.stenosis_t1_pct[PATIENTS.patient != each].mean() for each in PATIENTS.patient]
    assert summary["baseline_error"] == pytest.approx(np.sum((others - PATIENTS.stenosis_t1_pct) ** 2) / 1e4)
    assert "no better" in summary["verdict"] and not summary["better_than_mean"]


def test_the_closed_form_solves_the_ode():
    row = np.array([250, 500, 150, 5, 40, 0.6, 4, 1200])

    def rates(_, state):
        growing = (LAW[0] + row[:5] @ LAW[1:6]) / (1 + (row[5] / LAW[6]) ** LAW[7])
        return growing * (state[1] > LAW[8]), np.log(1 + 1 / (row[5] + 0.2)) * row[2] / 100

    exact = solve_ivp(rates, (0, row[7] / 365.25), [0.04, 0], rtol=1e-10, atol=1e-12).y[0, -1]
    assert ode.predict(LAW, row[None]) == pytest.approx(100 * exact)


def test_no_follow_up_value_reaches_a_patient_s_held_out_prediction(thesis):
    own, changed = (PATIENTS.patient == 24).to_numpy(), PATIENTS.copy()
    changed.loc[own, ["stenosis_t1_pct", "wss_t1_pa"]] = 70, 0.1
    before, after = (
        np.array([row["held_out"] for row in each[1]["predictions"]]) for each in (thesis, fitted(changed))
    )
    assert after[own] == pytest.approx(before[own]) and np.abs(after - before).max() > 1


def test_a_cohort_that_follows_the_law_is_predicted_and_its_band_holds_new_patients():
    model, summary = fitted(cohort(25, seed=0))
    assert summary["better_than_mean"] and summary["held_out_error"] < 0.2 * summary["baseline_error"]
    new = cohort(300, seed=1)
    records = pd.DataFrame(model.forecast(read(new.drop(columns="stenosis_t1_pct"))))
    assert 0.82 < new.stenosis_t1_pct.between(records.low_pct, records.high_pct).mean() < 0.99


def test_a_forecast_starts_at_the_baseline_and_flags_what_is_unusual(thesis):
    cells = PATIENTS.iloc[5][[each.name for each in ode.INPUTS[:-1]]].to_dict() | {"icam_ng_ml": 900}
    (record,) = thesis[0].forecast(ODE.typed(cells), years=2)
    course = record["course"]
    assert [course[name][0] for name in ("stenosis_pct", "low_pct", "high_pct")] == pytest.approx([0.52] * 3)
    assert (course["years"][-1], course["stenosis_pct"][-1]) == (2, record["stenosis_pct"])
    assert record["stenosis_pct"] <= 0.52 + 2 * 11.2 and record["flags"][0].startswith("icam_ng_ml is 900, outside")


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("linear", FunctionTransformer()),
        ("polynomial", FunctionTransformer(lambda x: np.hstack([x, x**2]))),
        ("factorial", PolynomialFeatures(interaction_only=True)),
        ("surface", PolynomialFeatures()),
    ],
)
def test_a_regression_agrees_with_scikit_learn(name, terms):
    _, summary = fitted(RABBITS, name)
    rows, plaque = RABBITS.to_numpy()[:, 1:7], RABBITS.plaque_pct
    expected = cross_val_predict(
        make_pipeline(StandardScaler(), terms, LinearRegression()), rows, plaque, cv=LeaveOneOut()
    )
    assert [row["held_out"] for row in summary["predictions"]] == pytest.approx(expected, rel=1e-5)
    assert summary["held_out_error"] == pytest.approx(np.mean((expected - plaque) ** 2) / plaque.var(ddof=0), rel=1e-5)
    assert summary["baseline_error"] == pytest.approx((13 / 12) ** 2) and "no better than" in summary["verdict"]


def test_a_model_is_no_better_where_nothing_grew():
    assert not fitted(PATIENTS.assign(stenosis_t0_pct=PATIENTS.stenosis_t1_pct))[1]["better_than_mean"]


def test_ridge_tames_the_linear_regression():
    assert fitted(RABBITS, "linear", ridge=True)[1]["held_out_error"] == pytest.approx(1.2, abs=0.1)


def test_many_animals_are_left_out_in_groups_and_give_the_true_coefficients():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (150, 6)), columns=RABBITS.columns[1:7])
    summary = fitted(frame.assign(plaque_pct=3 + 2 * frame.weeks + frame.wss_pa * frame.ldl_mmol_l), "surface")[1]
    found = {name: round(value, 6) for name, value in summary["coefficients"].items() if abs(value) > 1e-6}
    assert found == {"intercept": 3, "weeks": 2, "wss_pa * ldl_mmol_l": 1} and "20 groups" in summary["validation"]


def dated(frame):
    first = pd.Timestamp("2010-03-01")
    later = first + pd.to_timedelta(frame.followup_days, unit="D")
    return frame.drop(columns="followup_days").assign(baseline_date=first, followup_date=later)


def altered(column, value, frame=PATIENTS):
    return frame.assign(**{column: frame[column].astype(object).where(frame.index != 3, value)})


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (PATIENTS.drop(columns="ldl_mg_dl"), "row 1, the header, has no column ldl_mg_dl"),
        (PATIENTS.drop(columns="patient"), "row 1, the header, has no column patient"),
        (altered("followup_days", -30), "row 5: the follow-up is 30 days before its baseline"),
        (dated(altered("followup_days", -30).astype({"followup_days": int})), "row 5: the follow-up is 30 days before"),
        (altered("stenosis_t1_pct", 104), "row 5: stenosis_t1_pct is 104, outside 0 to 100"),
        (altered("stenosis_t0_pct", -1), "row 5: stenosis_t0_pct is -1, outside 0 to 100"),
        (altered("wss_t0_pa", "low"), "row 5: wss_t0_pa is no number"),
        (altered("patient", ""), "row 5: patient is blank"),
        (PATIENTS[:6], "at least 5 patients, and the table has 4"),
    ],
)
def test_a_wrong_table_is_refused_by_its_row(frame, message):
    with pytest.raises(Refused, match=message):
        fitted(frame)


def test_dates_and_another_spelling_give_the_same_rows():
    saved = "Visits\n\n" + dated(PATIENTS).rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",")
    assert ODE.rows(ODE.read(saved.encode())) == pytest.approx(ODE.rows(read(PATIENTS)))


def test_a_model_of_format_1_still_forecasts_the_same():
    model = Fitted.from_stored(StoredModel.load(STORED / "model-1"))
    records = model.forecast(read(PATIENTS[:3]))
    found = [[record[name] for name in ("stenosis_pct", "low_pct", "high_pct")] for record in records]
    assert np.array(found) == pytest.approx(np.array(json.loads((STORED / "forecasts.json").read_text())))


@pytest.mark.parametrize(("change", "message"), [({"format": 2}, "upgrade Morava"), ({"misses": []}, "damaged")])
def test_a_newer_or_damaged_model_is_refused(thesis, change, message):
    stored = thesis[0].stored()
    with pytest.raises(Refused, match=message):
        Fitted.from_stored(StoredModel(stored.kind, stored.name, stored.settings | change, {}))
