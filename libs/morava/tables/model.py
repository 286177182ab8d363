"""A trained table model, and its folder of data."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from morava import NOTICE
from morava.errors import Refused, check_format, damage_means
from morava.learn.predictor import Choice, Predictor
from morava.modelstore import MAX_MODEL_BYTES, StoredModel
from morava.tables.inputs import Input, owners
from morava.tables.outcome import Outcome
from morava.tables.rules import Rulebook
from morava.tables.study import Study
from morava.tables.table import Kind

if TYPE_CHECKING:
    from morava.learn.recipe import Recipe
    from morava.tables.evaluation import Evaluation

KIND = "table"
FORMAT = 1
_ARRAYS, _ABOUT = "predictor.npz", "about.json"


@dataclass(frozen=True)
class TableModel:
    """`about` is the summary of the study that it was trained on, with its validation if it had one."""

    outcome: Outcome
    inputs: Sequence[Input]
    predictor: Predictor
    about: Mapping[str, Any]

    @classmethod
    def train(cls, study: Study, recipe: Recipe, evaluation: Evaluation | None = None) -> Self:
        """On all the study's rows."""
        from morava.learn.fitting import fit_predictor

        predictor = fit_predictor(study.fitted_to(recipe), study.cases, study.targets, study.patients)
        return cls(study.outcome, study.inputs, predictor, (evaluation or study).summary)

    @property
    def rulebook(self) -> Rulebook:
        return Rulebook(self.predictor, self.inputs, self.outcome)

    @property
    def needed(self) -> list[int]:
        """The inputs that can change a prediction or its reliability."""
        preparation = self.predictor.preparation
        return np.unique(owners(self.inputs)[slice(None) if preparation.slopes.size else preparation.columns]).tolist()

    @property
    def kinds(self) -> dict[str, Kind]:
        """What `read_table` is to expect of a table of new cases."""
        return {self.inputs[index].name: self.inputs[index].kind for index in self.needed}

    @property
    def summary(self) -> dict[str, Any]:
        choice, paper = self.predictor.choice, self.rulebook.paper()
        fitted = {"method": choice.method, "settings": dict(choice.settings), "uses": list(self.kinds)}
        return {**self.about, **fitted, **paper}

    def card(self) -> str:
        summary = self.summary
        measures = [
            f"- {name}: {summary[name]:.3g} (95% interval {low:.3g} to {high:.3g})"
            + (f"; trivial baseline {summary['baseline'][name]:.3g}" if name in summary["baseline"] else "")
            for name, (low, high) in summary.get("intervals", {}).items()
            if None not in (low, high)
        ]
        quoted = (
            "target",
            "classes",
            "positive",
            "rows",
            "patients",
            "settings",
            "uses",
            "leaks",
            "how",
            "rules",
            "blanks",
        )
        facts = json.dumps({name: summary[name] for name in quoted if name in summary}, indent=2, ensure_ascii=False)
        parts = [
            f"# A table model: {summary['method']}",
            NOTICE,
            f"**This folder contains patient rows.** It keeps {len(self.predictor.neighbourhood.rows)} training rows, "
            "without ids, to estimate reliability and to explain; k-NN, SVM and PNN models keep further ones. "
            "Share it as you would the table.",
            f"## Validation: {summary.get('validation', 'none')}",
            "\n".join(measures),
            "## What it was trained on",
            "\n".join(f"    {line}" for line in facts.splitlines()),  # As code, so that names stay text.
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def stored(self) -> StoredModel:
        settings = {
            "format": FORMAT,
            "outcome": asdict(self.outcome),
            "inputs": [*map(asdict, self.inputs)],
            "choice": asdict(self.predictor.choice),
        }
        files = {_ARRAYS: self.predictor.to_bytes(), _ABOUT: json.dumps(self.about, indent=1).encode()}
        if sum(map(len, files.values())) > MAX_MODEL_BYTES:
            raise Refused(f"the model is past the limit of {MAX_MODEL_BYTES >> 20} MiB; select fewer columns")
        return StoredModel(KIND, self.predictor.choice.method, settings, files)

    def save(self, folder: str | Path) -> None:
        self.stored().save(Path(folder), self.card())

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        return cls.from_stored(StoredModel.load(Path(folder)))

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        if stored.kind != KIND:
            raise Refused(f"this is a {stored.kind} model; name a folder written by `morava table train`")
        with damage_means("the model is damaged"):
            check_format("the table model", stored.settings["format"], FORMAT)
            predictor = Predictor.from_bytes(Choice(**stored.settings["choice"]), stored.files[_ARRAYS])
            inputs = [Input(**each) for each in stored.settings["inputs"]]
            predictor.judge(predictor.view(np.full((1, len(owners(inputs))), np.nan)))
            return cls(Outcome(**stored.settings["outcome"]), inputs, predictor, json.loads(stored.files[_ABOUT]))
