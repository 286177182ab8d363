"""The models that are fitted to a table of patients or animals, and what each reads from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.plaque import ode, regression
from morava.plaque.columns import (
    DAYS,
    FOLLOW_UP,
    YEAR_DAYS,
    Quantity,
    column_of,
    follow_up_days,
    has,
    read_quantities,
    typed_rows,
)
from morava.plaque.regression import PRODUCTS, SQUARES, Regression
from morava.tables.table import Names, Reading, Table

_PAIRS = {"linear": (), "polynomial": SQUARES, "factorial": PRODUCTS, "surface": SQUARES + PRODUCTS}
MODELS = ("ode", *_PAIRS)
_SUBJECTS = "patient", "rabbit", "animal"


@dataclass(frozen=True)
class Family:
    """`fit` takes rows of the `inputs` and their outcomes, and `predict` the coefficients and rows."""

    name: str
    subject: str
    inputs: tuple[Quantity, ...]
    outcome: Quantity
    coefficient_names: tuple[str, ...]
    fit: Callable[[Array, Array], Array]
    predict: Callable[[Array, Array], Array]

    @property
    def is_ode(self) -> bool:
        return self.name == "ode"

    def read(self, source: Path | bytes, reading: Reading | None = None) -> Table:
        return read_quantities(source, (*self.inputs, self.outcome), reading, _SUBJECTS)

    def typed(self, cells: Mapping[str, str], reading: Reading | None = None) -> Table:
        """One case, from its values by name."""
        names = [each.name for each in self.inputs]
        if unknown := [name for name in cells if Names(names).find(name) is None]:
            raise Refused(f"the model has no input {unknown[0]!r}; it has {', '.join(names)}")
        if missing := [each.name for each in self.inputs if each is not DAYS and Names(cells).find(each.name) is None]:
            raise Refused(f"the case lacks {', '.join(missing)}")
        return typed_rows([cells], self.inputs, reading)

    def rows(self, table: Table, days: float | None = None) -> Array:
        """`days` stands in for the table's follow-up."""

        def values(quantity: Quantity) -> Array:
            if quantity is not DAYS:
                return quantity.of(table)
            return follow_up_days(table) if days is None else np.full(len(table), days)

        return np.column_stack([values(each) for each in self.inputs])

    def span(self, rows: Array) -> Array:
        """What an error grows with: the years that the ODE model looks ahead."""
        return rows[:, self.inputs.index(DAYS)] / YEAR_DAYS if self.is_ode else np.ones(len(rows))

    def subjects(self, table: Table) -> Array:
        """Each row's, from 0. A patient may have several plaques, so the ODE model insists on being told."""
        name = next((name for name in _SUBJECTS if has(table, name)), self.subject)
        if not self.is_ode and not has(table, name):
            return np.arange(len(table))
        return np.unique(column_of(table, name).values, return_inverse=True)[1]


def family(name: str, ridge: bool = False) -> Family:
    if name not in MODELS:
        raise Refused(f"there is no model {name!r}; choose from {', '.join(MODELS)}")
    if name == "ode":
        if ridge:
            raise Refused("ridge is for the four regressions")
        return Family(name, "patient", ode.INPUTS, FOLLOW_UP, ode.NAMES, ode.fit, ode.predict)
    model = Regression(_PAIRS[name], ridge)
    return Family(name, "animal", regression.INPUTS, regression.OUTCOME, model.names, model.fit, model.predict)
