"""Evaluations between the bus and the library."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from morava.arrays import Array
from morava.optimize.history import History
from morava.optimize.optimizer import Optimizer
from morava_api.v1.optimizer_worker_pb2 import Batch, Evaluations


def batch_of(optimizer: Optimizer, numbers: list[int]) -> Batch:
    problem, history = optimizer.problem, optimizer.history
    return Batch(
        objective=problem.objective,
        timeout_seconds=problem.timeout_seconds or 0,
        numbers=numbers,
        points=history.points[numbers].ravel().tolist(),
        best_cost=history.best_cost,
    )


def unpacked(evaluations: Evaluations) -> tuple[Array, Array, Array, dict[int, str], dict[int, str]]:
    """The arguments of `Optimizer.tell` and `History.record`."""
    return (
        np.array(evaluations.numbers[:], int),
        np.array(evaluations.values[:]),
        np.array(evaluations.violations[:]),
        {note.number: note.error for note in evaluations.notes if note.error},
        {note.number: note.details_json for note in evaluations.notes if note.details_json},
    )


def points_of(evaluations: Evaluations) -> Array:
    return np.array(evaluations.points[:]).reshape(len(evaluations.numbers), -1)


@dataclass
class Results:
    """A run's history, with what its evaluations printed."""

    history: History
    logs: dict[int, str] = field(default_factory=dict)

    def keep_logs(self, evaluations: Evaluations) -> None:
        self.logs |= {note.number: note.log for note in evaluations.notes if note.log}

    def telling_logs(self) -> dict[str, str]:
        """Of the best and the failed evaluations, by names such as `best-17` and `failed-3`."""
        best = self.history.summary().best_number
        return ({} if best is None else {f"best-{best}": self.logs.get(best, "")}) | {
            f"failed-{number}": f"{self.logs.get(number, '').rstrip()}\n{error}\n".lstrip("\n")
            for number, error in sorted(self.history.errors.items())
        }

    def write_logs(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in self.telling_logs().items():
            (folder / f"{name}.log").write_text(text, encoding="utf-8")
