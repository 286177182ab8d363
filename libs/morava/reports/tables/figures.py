"""Figures as the plain data that plotly.js draws."""

import html
from dataclasses import dataclass
from typing import Any

import numpy as np

Trace = dict[str, Any]

BLUE, RED, GREY = "#2563a8", "#c8452f", "#8a8f98"


@dataclass(frozen=True)
class Figure:
    title: str
    traces: list[Trace]
    layout: dict[str, Any]
    caption: str = ""
    wide: bool = False

    @property
    def spec(self) -> dict[str, Any]:
        look = {"margin": {"l": 60, "r": 15, "t": 30, "b": 50}, "font": {"family": "system-ui, sans-serif", "size": 12}}
        return _plain(
            {
                "data": self.traces,
                "layout": look | {"legend": {"orientation": "h", "yref": "container", "y": 0}} | self.layout,
            }
        )


def label(text: str) -> str:
    """plotly reads tags, and its own templates, in any text."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": label(title)}, "automargin": True, "zeroline": False} | more


def axes(across: str, up: str) -> dict[str, Any]:
    return {"xaxis": axis(across), "yaxis": axis(up)}


def line(x: Any, y: Any, name: str = "", **more: Any) -> Trace:
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "name": label(name), "showlegend": bool(name)} | more


def dots(x: Any, y: Any, name: str = "", **marker: Any) -> Trace:
    return line(x, y, name, mode="markers", marker=marker)


def diagonal(low: float, high: float) -> Trace:
    return line([low, high], [low, high], line={"dash": "dot", "color": GREY}, hoverinfo="skip")


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    if isinstance(value, float):
        return float(f"{value:.7g}") if np.isfinite(value) else None
    return value
