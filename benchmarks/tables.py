"""The clinical tables' targets. `python benchmarks/tables.py [PART...]`; all times are one thread's CPU seconds."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from tables_weka import CLASSIFIERS, weka

from morava.errors import Refused
from morava.learn.folds import Validation
from morava.learn.methods import METHODS
from morava.learn.recipe import SELECTORS, Recipe
from morava.tables.evaluation import evaluate
from morava.tables.model import TableModel
from morava.tables.ranking import Survey, rank
from morava.tables.reading import read_table
from morava.tables.study import Question, Study
from rigs import places

DATA = places.DATA / "tables"
SEEDS = range(3)


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def study_of(file, target="last", **question):
    return Study.of(read_table(DATA / file), Question(target, **question))


def accuracies(study, recipe, seeds=SEEDS):
    found = [evaluate(study, Recipe(**recipe, seed=seed)).summary["accuracy"] for seed in seeds]
    return f"{np.mean(found):.3f} (by seed: {', '.join(f'{each:.3f}' for each in found)})"


def wdbc():
    study = study_of("uci/wdbc.data", "2")
    survey, seconds = timed(Survey.of, study)
    print(f"WDBC plane on {survey.features}: {survey.summary['errors']} errors in {seconds:.2f} s (target: 28)")
    print(f"WDBC auto: {accuracies(study, {})} (target: 0.97)")


def thyroid():
    study = study_of("uci/new-thyroid.csv")
    for settings in ({}, {"alternatives": 3}, {"symmetric": True, "levels": 1}, {"order": ["3", "1", "2"]}):
        recipe = {"model": "info-extreme", "settings": settings}
        print(
            f"new-thyroid, info-extreme {settings}: {accuracies(study, recipe, range(1 if settings else 5))}"
            + " (target: 0.90)" * (not settings)
        )


def infarction():
    roles = pd.read_csv(DATA / "mi" / "columns.csv")
    inputs = roles.name[roles.known_at == "admission"].tolist()
    for target in ("FIBR_PREDS", "FIBR_JELUD", "OTEK_LANC", "RAZRIV", "LET_IS"):
        study = study_of("mi/mi_complications.csv", target, positive=[">0"], features=inputs)
        recipes = Recipe("lad"), Recipe("forest"), Recipe("lad", {"voting": "equal", "smoothing": 0})
        rules, forest, equal = (evaluate(study, recipe).summary["auc"] for recipe in recipes)
        model, seconds = timed(TableModel.train, study, recipes[0])
        count, longest = model.predictor.formula.weights["feature"].shape
        print(
            f"{target}: AUC {rules:.3f}, forest {forest:.3f} (target: within 0.03), equal votes {equal:.3f}; "
            f"{count} rules of up to {longest} conditions in {seconds:.2f} s (target: 2)"
        )


def against_weka(names=("diabetes", "breast-cancer", "breast.w", "heart.statlog")):
    """Gives Weka's CPU time and ours for the seven classifiers, reading and inner validation included."""
    theirs = ours = 0.0
    for name in names:
        file = f"arff/{name}.arff"
        peer = {model: weka(model, DATA / file) for model in CLASSIFIERS}
        best = max(peer, key=lambda model: peer[model]["accuracy"] or 0)
        found, seconds = timed(lambda file: evaluate(study_of(file)).summary, file)
        low, high = found["intervals"]["accuracy"]
        print(
            f"{name}: auto {found['accuracy']:.3f} ({low:.3f} to {high:.3f}) in {seconds:.0f} s; "
            f"Weka's best, {best}, {peer[best]['accuracy']:.3f}"
        )
        for model, other in peer.items() if name in ("hypothyroid", "arrhythmia") else ():
            found, seconds = timed(lambda file, model: evaluate(study_of(file), Recipe(model)).summary, file, model)
            theirs, ours = theirs + other["seconds"], ours + seconds
            result = f"{other['accuracy']:.3f} in" if other["accuracy"] else "stopped after"
            print(f"  {model}: {found['accuracy']:.3f} in {seconds:.1f} s; Weka {result} {other['seconds']:.1f} s")
    return theirs, ours


def speed():
    evaluate(study_of("arff/diabetes.arff"), Recipe("tree"), Validation(2))
    theirs, ours = against_weka(("hypothyroid", "arrhythmia"))
    print(f"The seven in all: {ours:.0f} s, Weka over {theirs:.0f} s; ratio under {ours / theirs:.2f} (target: 0.5)")


def large():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(100_000, 89)).round(4)).add_prefix("x")
    frame["outcome"] = np.where(frame.x0 + frame.x1 * frame.x2 + random.normal(size=len(frame)) > 1, "yes", "no")
    frame.iloc[:, 3:89] = frame.iloc[:, 3:89].mask(random.random((len(frame), 86)) < 0.02)
    frame = frame.assign(**{f"c{place}": random.choice(["low", "high"], len(frame)) for place in range(10)})
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder) / "large.csv", index=False)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [Path(sys.executable).with_name("morava"), "table", "describe", path, "--json"]
        rows = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["rows"]
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(f"describe, {rows:,} x {frame.shape[1]}, as a command: {seconds:.2f} s (target: 3)")
        study = Study.of(read_table(path), Question("outcome"))
    jobs = {model: (evaluate, Recipe(model)) for model in (*METHODS, "auto")}
    jobs |= {f"rank by {method}": (rank, Recipe(select=method)) for method in SELECTORS}
    steps = [{"impute": "predicted"}, {"impute": "per-class"}, {"smote": True}]
    steps += [{"discretise": method} for method in ("1r", "mdl", "chimerge")]
    jobs |= {f"logistic with {step}": (evaluate, Recipe("logistic", **step)) for step in steps}
    for name, (work, recipe) in jobs.items():
        start = time.process_time()
        try:
            found = work(study, recipe)
            result = f"AUC {found.summary['auc']:.3f}" if work is evaluate else found["ranking"][0]["name"]
        except Refused as refusal:
            result = str(refusal)
        print(f"  {name}: {time.process_time() - start:.1f} s; {result}")
    print(f"  peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")


PARTS = {part.__name__: part for part in (wdbc, thyroid, infarction, against_weka, speed, large)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
