"""Inequalities between variables, such as `width * height <= 200`. They are read as arithmetic, and never run."""

import ast
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from morava.arrays import Array
from morava.optimize.variables import Space

MAX_LENGTH = 2000

_Term = Callable[[Array], Any]
_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_FUNCTIONS: dict[str, np.ufunc] = {
    name: getattr(np, name) for name in ("abs", "sqrt", "exp", "log", "log10", "sin", "cos", "tan")
} | {"min": np.minimum, "max": np.maximum}
_LEAST_VIOLATION = 1e-30


class Constraints:
    """Raises ValueError for a text that is no such inequality."""

    def __init__(self, texts: Sequence[str], space: Space) -> None:
        self._space = space
        self._inequalities: list[tuple[_Term, _Term, bool]] = []
        for text in texts:
            if len(text) > MAX_LENGTH:
                raise ValueError(f"a constraint is longer than the limit of {MAX_LENGTH} characters")
            try:
                self._add(ast.parse(text.strip().replace("^", "**"), mode="eval").body)
            except SyntaxError, RecursionError, MemoryError, OverflowError:
                raise ValueError(f"the constraint {text!r} cannot be read; write one like `x + 2*y <= 10`") from None
            except ValueError as error:
                raise ValueError(f"in the constraint {text!r}, {error}") from None

    def violation(self, points: Array) -> Array:
        """By how much each of (points, variables) breaks the constraints, summed; 0 if it breaks none."""
        total = np.zeros(len(points))
        for smaller, larger, strict in self._inequalities:
            with np.errstate(all="ignore"):
                excess = np.nan_to_num(smaller(points) - larger(points), nan=1e30, posinf=1e30)
            total += np.where(excess >= 0 if strict else excess > 0, np.maximum(excess, _LEAST_VIOLATION), 0)
        return total

    def _add(self, node: ast.expr) -> None:
        if not isinstance(node, ast.Compare) or not all(
            isinstance(sign, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for sign in node.ops
        ):
            raise ValueError("compare with <=, <, >= or >; for an equality, solve for one variable or allow a range")
        sides = pairwise(self._term(side) for side in (node.left, *node.comparators))
        for sign, (left, right) in zip(node.ops, sides, strict=True):
            smaller, larger = (left, right) if isinstance(sign, ast.Lt | ast.LtE) else (right, left)
            self._inequalities.append((smaller, larger, isinstance(sign, ast.Lt | ast.Gt)))

    def _term(self, node: ast.expr) -> _Term:
        match node:
            case ast.Constant(int(number) | float(number)):
                constant = float(number)
                return lambda points: constant
            case ast.Name(name) if name in self._space.names:
                return self._column(self._space.names.index(name))
            case ast.Name("pi"):
                return lambda points: math.pi
            case ast.Name(name):
                raise ValueError(f"`{name}` is no variable")
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return self._applied(_OPERATORS[type(sign)], [left, right])
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return self._applied(_OPERATORS[type(sign)], [operand])
            case ast.Call(ast.Name(name), operands, []) if name in _FUNCTIONS and len(operands) == _FUNCTIONS[name].nin:
                return self._applied(_FUNCTIONS[name], operands)
        raise ValueError(f"`{ast.unparse(node)}` is not allowed; use + - * / % ^ and {', '.join(_FUNCTIONS)}")

    def _applied(self, function: np.ufunc, operands: Sequence[ast.expr]) -> _Term:
        terms = [self._term(operand) for operand in operands]
        return lambda points: function(*[term(points) for term in terms])

    def _column(self, at: int) -> _Term:
        choices = self._space.variables[at].choices
        if choices is None:
            return lambda points: points[:, at]
        if any(isinstance(choice, str) for choice in choices):
            raise ValueError(f"`{self._space.names[at]}` has choices that are no numbers")
        numbers = np.array(choices, float)
        return lambda points: numbers[points[:, at].astype(int)]
