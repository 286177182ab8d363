"""Models that can be applied on paper, worded in the table's own names and units."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from morava.arrays import Array
from morava.learn.formula import rules_met
from morava.learn.predictor import Predictor
from morava.tables.inputs import Input, headings, owners
from morava.tables.outcome import Outcome
from morava.tables.table import number_text

MAX_PRINTED_LEAVES = 100

Bound = tuple[int, float, float]
"""`low < value <= high` for one of the formula's columns."""


@dataclass(frozen=True)
class Rulebook:
    predictor: Predictor
    inputs: Sequence[Input]
    outcome: Outcome

    def paper(self) -> dict[str, Any]:
        """`how` to apply the model, its `rules` and what `blanks` count as; empty for a model that has no such form."""
        wording = {"lad": self._patterns, "tree": self._leaves, "hyperplane": self._plane, "info-extreme": self._shells}
        if self.predictor.choice.method not in wording or self.predictor.preparation.cuts.size:
            return {}
        how, rules, columns = wording[self.predictor.choice.method]()
        return {"how": how, "rules": rules, "blanks": self._blanks(columns)}

    def met(self, viewed: Array) -> list[list[str]] | None:
        """The patterns that each case meets, for logical analysis; else None."""
        if self.predictor.choice.method != "lad":
            return None
        rules = self._patterns()[1]
        return [[rules[rule] for rule in np.flatnonzero(row)] for row in rules_met(self._weights, viewed)]

    @property
    def _weights(self) -> Any:
        return self.predictor.formula.weights

    @cached_property
    def _places(self) -> list[tuple[Input, int]]:
        """Each of the formula's columns: its input, and its place among that input's columns."""
        owner = owners(self.inputs)
        columns = self.predictor.preparation.columns
        return [(self.inputs[owner[column]], column - owner.searchsorted(owner[column])) for column in columns]

    def _patterns(self) -> tuple[str, list[str], Iterable[int]]:
        w, classes, rules = self._weights, self.outcome.classes, []
        points = self.predictor.choice.settings.get("voting", "points") == "points"
        for rule, covered in enumerate(self.predictor.traces["covered"]):
            label = int(np.abs(w["slopes"][rule]).argmax())
            worth = w["slopes"][rule, label]
            gives = f"{worth * 10:+.0f} points" if points else f"{worth:.4g} votes"
            conditions = self._conditions(zip(w["feature"][rule], w["low"][rule], w["high"][rule], strict=True))
            seen = f"{covered[label]:.0f} of {covered.sum():.0f} such rows"
            rules.append(f"IF {conditions} THEN {gives} for {classes[label]} ({seen})")
        if not points:
            how = "Add up each class's votes from the rules that are met. The class with most is named."
        elif len(classes) == 2:
            how = f"Start from {w['intercepts'][1] * 10:.0f} points and add those of the rules that are met. "
            how += f"Above 0 the class is {classes[1]}, else {classes[0]}."
        else:
            starts = ", ".join(f"{name} {start * 10:.0f}" for name, start in zip(classes, w["intercepts"], strict=True))
            how = (
                f"Start from these points: {starts}. Add those of the rules that are met. The class with most is named."
            )
        used = w["feature"][np.isfinite(w["low"]) | np.isfinite(w["high"])]
        return f"{how} If no rule is met, the model abstains.", rules, used

    def _leaves(self) -> tuple[str, list[str], Iterable[int]]:
        w = self._weights

        def paths(node: int, bounds: list[Bound]) -> Iterator[tuple[int, list[Bound]]]:
            if w["left"][node] <= node:
                yield node, bounds
            else:
                yield from paths(w["left"][node], [*bounds, (w["feature"][node], -np.inf, w["split"][node])])
                yield from paths(w["right"][node], [*bounds, (w["feature"][node], w["split"][node], np.inf)])

        leaves = list(paths(0, []))
        if len(leaves) > MAX_PRINTED_LEAVES:
            return f"The tree has {len(leaves)} leaves, too many to print.", [], []
        rules = []
        for node, bounds in leaves:
            outputs = self.predictor.outputs_of(
                np.log(w["value"][[node]]) if self.outcome.classes else w["value"][[node]]
            )[0]
            best = outputs.argmax()
            answer = (
                f"{self.outcome.classes[best]} ({outputs[best]:.0%})" if self.outcome.classes else f"{outputs[0]:.4g}"
            )
            rules.append(f"IF {self._conditions(bounds) or 'anything'} THEN {answer}")
        return "Exactly one rule is met.", rules, [bound[0] for _, bounds in leaves for bound in bounds]

    def _plane(self) -> tuple[str, list[str], Iterable[int]]:
        slopes, classes = self._weights["slopes"][:, 1], self.outcome.classes
        used = np.flatnonzero(slopes)
        sum_ = inequality(self._headings(used), [*slopes[used], self._weights["intercepts"][1]])
        return (
            "A term in brackets is 1 where it holds, else 0.",
            [f"IF {sum_} THEN {classes[1]} ELSE {classes[0]}"],
            used,
        )

    def _shells(self) -> tuple[str, list[str], Iterable[int]]:
        w, columns = self._weights, self._weights["columns"]
        ranges = zip(self._headings(columns), w["low"], w["high"], strict=True)
        rules = [
            f"digit {n} is 1 if {low:.6g} <= {name} <= {high:.6g}" for n, (name, low, high) in enumerate(ranges, 1)
        ]
        for name, centre, inner, outer in zip(self.outcome.classes, w["centres"], w["inner"], w["outer"], strict=True):
            code = "".join(map(str, centre.astype(int)))
            rules.append(f"{name}: {max(inner + 1, 0)} to {outer - 1} digits differ from {code}")
        how = (
            "Write the case as digits. It belongs to the class whose container holds it most deeply, or of equals the "
        )
        return how + "commonest. In no container, the model abstains.", rules, columns

    def _headings(self, columns: Iterable[int]) -> list[str]:
        names = headings(self.inputs)
        return [bracketed(names[self.predictor.preparation.columns[c]], self._places[c][0]) for c in columns]

    def _conditions(self, bounds: Iterable[Bound]) -> str:
        """All of an input's bounds become one condition."""
        by_input: dict[str, list[Bound]] = {}
        for bound in bounds:
            if np.isfinite(bound[1:]).any():
                by_input.setdefault(self._places[bound[0]][0].name, []).append(bound)
        return " AND ".join(map(self._condition, by_input.values()))

    def _condition(self, bounds: list[Bound]) -> str:
        each = self._places[bounds[0][0]][0]
        low, high = max(bound[1] for bound in bounds), min(bound[2] for bound in bounds)
        if each.labels:
            encoded, holds = each.encoded(np.arange(len(each.labels), dtype=float)), np.ones(len(each.labels), bool)
            for column, above, up_to in bounds:
                values = encoded[:, self._places[column][1]]
                holds &= (above < values) & (values <= up_to)
            negated = holds.sum() > (~holds).sum() > 0
            names = " or ".join(label for label, own in zip(each.labels, holds, strict=True) if own != negated)
            return f"{each.name} is {'not ' * bool(negated)}{names}"
        if each.two_valued and np.isinf([low, high]).any():
            return f"{each.name} = {number_text(each.low if np.isinf(low) else each.high)}"
        if np.isfinite([low, high]).all():
            return f"{low:.12g} < {each.name} <= {high:.12g}"
        return f"{each.name} <= {high:.12g}" if np.isinf(low) else f"{each.name} > {low:.12g}"

    def _blanks(self, columns: Iterable[int]) -> dict[str, str]:
        preparation, owner = self.predictor.preparation, owners(self.inputs)
        blanks = {}
        for index in sorted({owner[preparation.columns[column]] for column in columns}):
            each, fill = self.inputs[index], preparation.fill[owner == index]
            if preparation.slopes.size:
                blanks[each.name] = "predicted from the other inputs"
            elif each.labels:
                alike = (each.encoded(np.arange(len(each.labels), dtype=float)) == fill).all(axis=1)
                blanks[each.name] = each.labels[alike.argmax()] if alike.any() else "none of its categories"
            else:
                blanks[each.name] = number_text(fill[0])
        return blanks


def bracketed(heading: str, of: Input) -> str:
    return f"[{heading}]" if of.labels else heading


def inequality(names: Sequence[str], weights: Sequence[float]) -> str:
    """`weights` end in the intercept."""
    terms = " + ".join(f"{weight:.8g} * {name}" for name, weight in zip(names, weights, strict=False))
    return f"{terms.replace('+ -', '- ') or 0} > {-weights[-1]:.8g}"
