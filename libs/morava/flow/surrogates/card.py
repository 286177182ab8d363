"""A surrogate's model card."""

from collections.abc import Iterable, Mapping
from typing import Any

from morava import NOTICE
from morava.flow.surrogates.model import Surrogate
from morava.flow.surrogates.modes import COVERAGE


def card(surrogate: Surrogate, report: Mapping[str, Any]) -> str:
    ranges = {name: {"low": low, "high": high} for name, (low, high) in surrogate.ranges.items()}
    parts = [
        f"# Flow surrogate: {surrogate.shape.name}, {surrogate.learner}",
        f"{NOTICE} It was trained on {report['training_cases']:,} finite-element solves at level {surrogate.level},"
        " and holds no patient data. Its errors and intervals are against that solver, not against real flow.",
        "![Shapley contributions](explanation.png)",
        "## Trained range",
        _table("Parameter", ranges),
    ]
    for name, test in report["tests"].items():
        parts += [
            f"## Test: {name} ({test['cases']:,} unseen cases)",
            f"The peak's median error is {test['median_peak_error']:.2%}. Relative MSE, where `direct` is a model of"
            " the peak and its position from the raw parameters:",
            _table("Learner", report.get("comparison", {}).get(name) or {surrogate.learner: test["relative_mse"]}),
            f"The share of true values inside the {COVERAGE:.0%} intervals:",
            _table("", {"coverage": test["coverage"]}),
            "Each reliability estimate's correlation with the peak's error (signed for `cnk` and `sa_bias`):",
            _table("Estimate", {estimate: own for estimate, own in test["reliability"].items() if own}),
        ]
    return "\n\n".join(parts) + "\n"


def _table(corner: str, rows: Mapping[str, Mapping[str, float | None]]) -> str:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    body = [[name, *("" if row.get(c) is None else f"{row[c]:.4g}" for c in columns)] for name, row in rows.items()]
    return "\n".join(map(line, [[corner, *columns], ["---"] * (len(columns) + 1), *body]))
