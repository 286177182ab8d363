"""A Gaussian process with a linear trend and a Matern 5/2 kernel, whose outputs share one learned metric."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from morava.arrays import Array

_TUNING_ROWS = 900
_TUNING_STEPS = 40
_SKEW = 10.0
LOCAL_ROWS = 64


def _distances(a: Array, b: Array) -> Array:
    """Times the root of five, as the kernel takes them. Large arrays are changed in place, which halves the time."""
    r = (-10 * a) @ b.T
    r += 5 * np.einsum("ij,ij->i", a, a)[:, None]
    r += 5 * np.einsum("ij,ij->i", b, b)
    return np.sqrt(np.abs(r, out=r), out=r)


def _matern(a: Array, b: Array) -> Array:
    r = _distances(a, b)
    kernel = r / 3
    kernel += 1
    kernel *= r
    kernel += 1
    kernel *= np.exp(np.negative(r, out=r), out=r)
    return kernel


def _trend(rows: Array) -> Array:
    return np.column_stack([np.ones(len(rows)), rows])


@dataclass(frozen=True, eq=False)
class Process:
    """`metric` is a matrix that maps the rows before distances are taken, so it can find ratios that matter."""

    rows: Array
    metric: Array
    noise: Array
    trend: Array
    slopes: Array

    @classmethod
    def fit(cls, rows: Array, targets: Array, tuning: int) -> tuple[Self, Array]:
        """The metric is tuned on the first `tuning` rows. Also returns each row's prediction with itself left out."""
        trend = np.linalg.lstsq(_trend(rows), targets, rcond=1e-8)[0]
        rest = targets - _trend(rows) @ trend
        some = slice(min(tuning, _TUNING_ROWS))
        metric, noise = _likeliest(rows[some], rest[some])
        inverse, _ = _inverted(_matern(rows @ metric, rows @ metric), noise)
        slopes = inverse @ rest
        return cls(rows, metric, np.array(noise), trend, slopes), targets - slopes / np.diag(inverse)[:, None]

    @cached_property
    def _mapped(self) -> Array:
        return self.rows @ self.metric

    def scores(self, cases: Array) -> Array:
        return _trend(cases) @ self.trend + _matern(cases @ self.metric, self._mapped) @ self.slopes

    def doubt(self, cases: Array, own: bool = False) -> Array:
        """The posterior spread given the nearest rows. With `own`, the cases are the rows, each without itself."""
        doubts = np.empty(len(cases))
        for index, case in enumerate(cases @ self.metric):
            near = self._mapped[((self._mapped - case) ** 2).sum(axis=1).argsort()[own : own + LOCAL_ROWS]]
            link = _matern(near, case[None])[:, 0]
            doubts[index] = 1 + self.noise - link @ np.linalg.solve(self._covariance(near), link)
        return np.sqrt(np.maximum(doubts, self.noise))

    def refitted(self, rows: Array, targets: Array, case: Array) -> float:
        """One number, learned from these rows alone with the same metric."""
        near, mean = rows @ self.metric, targets.mean()
        link = _matern(case[None] @ self.metric, near)[0]
        return float(mean + link @ np.linalg.solve(self._covariance(near), targets - mean))

    def _covariance(self, mapped: Array) -> Array:
        return _matern(mapped, mapped) + self.noise * np.eye(len(mapped))

    def arrays(self) -> dict[str, Array]:
        return {
            "metric": self.metric,
            "noise": self.noise,
            "trend": self.trend,
            "slopes": self.slopes.astype(np.float32),
        }

    @classmethod
    def of(cls, rows: Array, arrays: Mapping[str, Array]) -> Self:
        return cls(rows, arrays["metric"], arrays["noise"], arrays["trend"], arrays["slopes"].astype(float))


def _inverted(kernel: Array, noise: float) -> tuple[Array, float]:
    """The inverse of the covariance, and the logarithm of its determinant."""
    from scipy.linalg import lapack

    factor, _ = lapack.dpotrf(kernel + noise * np.eye(len(kernel)), lower=True, overwrite_a=True)
    determinant = 2 * np.log(np.diag(factor)).sum()
    inverse, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    return inverse + np.tril(inverse, -1).T, determinant


def _likeliest(rows: Array, targets: Array) -> tuple[Array, float]:
    """The metric and noise of greatest marginal likelihood, each output weighed by its variance."""
    from scipy.optimize import minimize

    count, width = rows.shape
    shares = targets.var(axis=0) + 1e-30
    shares /= shares.sum()

    def cost(x: Array) -> tuple[float, Array]:
        metric, noise = x[1:].reshape(width, width) / 10, np.exp(x[0])
        mapped = rows @ metric
        inverse, determinant = _inverted(_matern(mapped, mapped), noise)
        weights = inverse @ targets
        variances = (weights * targets).sum(axis=0) / count + 1e-30
        by_kernel = inverse - (weights * (shares / variances)) @ weights.T
        r = _distances(mapped, mapped)
        pull = by_kernel * (-5 / 6 * (1 + r) * np.exp(-r))
        by_metric = 4 * rows.T @ (pull.sum(axis=1)[:, None] * mapped - pull @ mapped)
        # A mild pull towards a diagonal metric keeps a small sweep from overfitting it.
        skew = 10 * (metric - np.diag(np.diag(metric)))
        value = count * shares @ np.log(variances) + determinant + _SKEW * (skew**2).sum()
        return value / count, np.append(noise * np.trace(by_kernel), by_metric / 10 + 2 * _SKEW * skew) / count

    start, free = np.append(np.log(1e-4), np.eye(width)), [(-30, 30)] * width**2
    options = {"maxfun": _TUNING_STEPS, "maxiter": _TUNING_STEPS}
    best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=[(np.log(1e-7), 0), *free], options=options).x
    return best[1:].reshape(width, width) / 10, float(np.exp(best[0]))
