"""Standard test functions, with pymoo's bounds. The least value of each is 0."""

import math

import numpy as np

from morava.arrays import Array

BOUNDS = {
    "sphere": (0.0, 1.0),
    "rastrigin": (-5.0, 5.0),
    "rosenbrock": (-2.048, 2.048),
    "ackley": (-32.768, 32.768),
    "griewank": (-600.0, 600.0),
}


def sphere(x: Array) -> float:
    return float(np.square(x - 0.5).sum())


def rastrigin(x: Array) -> float:
    return float(10 * len(x) + (x * x - 10 * np.cos(2 * math.pi * x)).sum())


def rosenbrock(x: Array) -> float:
    return float((100 * np.square(x[1:] - np.square(x[:-1])) + np.square(1 - x[:-1])).sum())


def ackley(x: Array) -> float:
    bowl, ripples = (x * x).sum() / len(x), np.cos(2 * math.pi * x).sum() / len(x)
    return 20 - 20 * math.exp(-0.2 * math.sqrt(bowl)) + (math.e - math.exp(ripples))


def griewank(x: Array) -> float:
    return float(1 + (x * x).sum() / 4000 - np.cos(x / np.sqrt(np.arange(1, len(x) + 1))).prod())
