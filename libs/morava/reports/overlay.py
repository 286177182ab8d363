"""A mammogram with its findings drawn on it."""

import textwrap
from collections.abc import Sequence

import cv2
import numpy as np

from morava import NOTICE
from morava.arrays import Array
from morava.images.mammogram import Mammogram, resized
from morava.mammo.findings import Analysis, Finding

LONG_SIDE = 1024
_MARK, _TEXT = (255, 200, 0), (235, 235, 235)
_LINE = 20


def viewing_copy(image: Mammogram) -> Array:
    """Grey, with square pixels, at most LONG_SIDE either way."""
    scale = min(LONG_SIDE, max(image.pixels.shape)) / max(image.size_mm)
    rows, columns = (max(round(side * scale), 1) for side in image.size_mm)
    return resized(image.pixels, rows, columns)


def overlay(image: Mammogram, analysis: Analysis) -> Array:
    """RGB, with each finding outlined, numbered and captioned."""
    picture = draw_marks(viewing_copy(image), image.pixels.shape, analysis.findings)
    captions = [f"{number}: {finding.caption}" for number, finding in enumerate(analysis.findings, 1)]
    write_lines(picture, [*(captions or ["No masses marked"]), *analysis.warnings])
    return picture


def draw_marks(view: Array, input_shape: Sequence[int], findings: Sequence[Finding], first: int = 1) -> Array:
    """RGB. `view` is the viewing copy of an input of `input_shape` rows and columns; numbers start at `first`."""
    picture = cv2.cvtColor(view, cv2.COLOR_GRAY2RGB)
    scale = np.divide(view.shape, input_shape)[::-1]
    for number, finding in enumerate(findings, first):
        outline = np.rint(np.array(finding.outline) * scale - 0.5).astype(np.int32)
        cv2.polylines(picture, [outline], True, _MARK, 2, cv2.LINE_AA)
        x, y = outline[outline[:, 1].argmin()].tolist()
        _write(picture, str(number), min(x, view.shape[1] - 24), max(y - 6, _LINE), _MARK)
    return picture


def write_lines(picture: Array, lines: Sequence[str]) -> None:
    """Along the bottom of an RGB picture, wrapped, and above the notice."""
    width = max(picture.shape[1] // 8, 10)
    wrapped = [part for line in (*lines, NOTICE) for part in textwrap.wrap(line, width)]
    for above, line in enumerate(reversed(wrapped)):
        _write(picture, line, 8, len(picture) - 10 - _LINE * above, _TEXT)


def _write(picture: Array, text: str, x: int, y: int, colour: tuple[int, int, int]) -> None:
    (width, height), descent = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
    picture[max(y - height - 2, 0) : max(y + descent, 0), max(x - 2, 0) : x + width + 2] //= 3
    cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)


def png(picture: Array) -> bytes:
    return cv2.imencode(".png", picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()
