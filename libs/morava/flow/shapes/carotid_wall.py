"""The carotid's wall, as its squared height z^2 over the plane of symmetry, whose points are complex numbers x + iy.

Two tubes leave the common carotid as one, and bend smoothly into the internal and the external branch. The branches'
inner walls are straight lines that meet at the apex, so the bulb swells outwards, as the sinus does. The wall is a
smooth union of the tubes, which rounds the flow divider.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from morava.arrays import Array
from morava.flow.fem.compiled import kernel


class Branch(NamedTuple):
    """In mm and radians, drawn as if it turned towards +y. `apex` is mirrored to suit."""

    trunk_radius: float
    trunk_length: float
    apex: complex
    angle: float
    root: float
    bulb_distance: float
    bulb: float
    length: float
    end: float


@kernel
def _ease(t: float) -> float:
    t = min(max(t, 0.0), 1.0)
    return t * t * (3 - 2 * t)


@kernel
def diameter(branch: Branch, distance: float) -> float:
    swelling = (branch.bulb - branch.root) * _ease(distance / branch.bulb_distance)
    taper = (branch.end - branch.bulb) * _ease(
        (distance - branch.bulb_distance) / (branch.length - branch.bulb_distance)
    )
    return branch.root + swelling + taper


@kernel
def _bend(x: float, start: complex, end: complex, slope: float) -> float:
    """Level up to `start`, a cubic to `end`, and a line of this slope from there."""
    span = end.real - start.real
    t = min(max((x - start.real) / span, 0.0), 1.0)
    return start.imag + (end.imag - start.imag) * _ease(t) + slope * (span * t * t * (t - 1) + max(x - end.real, 0.0))


@kernel
def _tube(branch: Branch, point: complex) -> tuple[float, float]:
    """One tube's squared height, negative outside it, and its diameter."""
    onwards = cmath.exp(1j * branch.angle)
    shoulder, slope = branch.apex + 1j * onwards * branch.root, math.tan(branch.angle)
    top = _bend(point.real, complex(branch.trunk_length, branch.trunk_radius), shoulder, slope)
    bottom = _bend(point.real, complex(branch.trunk_length, -branch.trunk_radius), branch.apex, slope)
    turned = _ease((point.real - branch.trunk_length) / (shoulder.real - branch.trunk_length))
    local = (point - branch.apex) / onwards
    width = diameter(branch, local.real)
    plain = (1 - turned * onwards.imag**2) * (top - point.imag) * (point.imag - bottom)
    return plain + local.imag * (width - branch.root) * turned, width


@kernel
def _squared_height(internal: Branch, external: Branch, blend: float, point: complex) -> float:
    a, a_width = _tube(internal, point)
    b, b_width = _tube(external, point.conjugate())
    reach = blend * _ease((point.real - internal.trunk_length) / (internal.apex.real - internal.trunk_length)) ** 2
    square = max(a, b)
    # Newton's method on a smooth maximum of (a - z^2) / width and (b - z^2) / width, each a depth below its own wall.
    for _ in range(4):
        first, second = (a - square) / a_width, (b - square) / b_width
        gap = first - second
        if abs(gap) >= reach:
            break
        depth = (first + second) / 2 + gap * gap / (4 * reach) + reach / 4
        share = 0.5 + gap / (2 * reach)
        square += depth / (share / a_width + (1 - share) / b_width)
    return square


@kernel
def squared_heights(internal: Branch, external: Branch, blend: float, points: Array) -> Array:
    return np.array([_squared_height(internal, external, blend, point) for point in points])


@kernel
def edges(internal: Branch, external: Branch, blend: float, insides: Array, strides: Array) -> Array:
    """Where each line, from a point inside the vessel to a stride further on, first leaves it."""
    out = np.empty_like(insides)
    for k in range(len(insides)):
        low, step = 0.0, 1 / 16
        while low < 1 and _squared_height(internal, external, blend, insides[k] + (low + step) * strides[k]) > 0:
            low += step
        for _ in range(36):
            step /= 2
            if _squared_height(internal, external, blend, insides[k] + (low + step) * strides[k]) > 0:
                low += step
        out[k] = insides[k] + low * strides[k]
    return out


@kernel
def outer_wall(branch: Branch, count: int) -> Array:
    """One tube's outer edge, from the inlet to its outlet."""
    onwards = cmath.exp(1j * branch.angle)
    start, shoulder = complex(branch.trunk_length, branch.trunk_radius), branch.apex + 1j * onwards * branch.root
    xs = np.linspace(start.real, shoulder.real, count)[:-1]
    bend = [complex(x, _bend(x, start, shoulder, math.tan(branch.angle))) for x in xs]
    rest = [branch.apex + onwards * complex(s, diameter(branch, s)) for s in np.linspace(0, branch.length, 3 * count)]
    return np.concatenate((np.array([1j * branch.trunk_radius]), np.array(bend), np.array(rest)))
