"""Plaque growth: an ODE model, four regressions, and a 3D PDE model with its calibration."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("shipped")
"""The thesis's two tables, and a synthetic case."""
EXAMPLE = SHIPPED / "example.toml"
