"""A made-up clinic's table: two visits for each patient."""

import numpy as np
import pandas as pd


def clinic(patients=90, seed=0):
    random = np.random.default_rng(seed)
    rows = 2 * patients
    frame = pd.DataFrame(
        {
            "Patient ID": np.repeat([f"{number:04}" for number in range(patients)], 2),
            "visit": pd.date_range("2024-01-13", periods=rows).strftime("%Y-%m-%d"),
            "age": np.repeat(random.integers(30, 90, patients), 2),
            "CRP (mg/L)": random.lognormal(1.5, 0.8, rows).round(2),
            "smoker": random.choice(["no", "yes"], rows),
            "ward": random.choice(["East", "North", "South"], rows),
            "diabetic": random.integers(0, 2, rows),
        }
    )
    risk = (frame.age - 60) / 9 + (frame.smoker == "yes") * 2.5 + (frame.ward == "North") * 2 - 2.5
    frame["stay"] = (9 + risk + random.normal(size=rows)).round(1)
    frame["outcome"] = np.where(risk + random.logistic(size=rows) > 0, "died", "alive")
    frame.loc[random.random(rows) < 0.1, "CRP (mg/L)"] = np.nan
    return frame
