"""Plaque growth: an ODE model, four regressions, and a 3D PDE model with its calibration."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

Progress = Callable[[Sequence[Any], str], Iterable[Any]]

SHIPPED = Path(__file__).with_name("shipped")
"""The thesis's two tables, and a synthetic case."""
EXAMPLE = SHIPPED / "example.toml"
