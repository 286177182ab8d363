"""The feed-forward network, trained with momentum and an adaptive rate, and Specht's probabilistic network."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from morava.arrays import Array
from morava.errors import Refused
from morava.learn.choices import check_choice
from morava.learn.estimator import FormulaClassifier, FormulaRegressor
from morava.learn.formula import ACTIVATIONS, Formula

RATE_UP, RATE_DOWN, REJECT_PAST = 1.05, 0.7, 1.04

# Each activation's derivative, from its own output.
_SLOPES: dict[str, Callable[[Array], Array | float]] = {
    "tanh": lambda out: 1 - out * out,
    "logistic": lambda out: out * (1 - out),
    "relu": lambda out: out > 0,
    "linear": lambda out: 1.0,
}


class _FeedForward:
    """`hidden` lists the sizes of 0, 1 or 2 hidden layers. `decay` weighs the squared weights against the summed loss.

    Every epoch is one step on all rows. With `adaptive`, the rate grows by 1.05 after a step that lowers the
    error; a step that raises it past 1.04 times is taken back, and the rate shrinks by 0.7.
    The best weights met are kept.
    """

    def __init__(
        self,
        hidden: int | Sequence[int] = (16,),
        activation: str = "tanh",
        rate: float = 0.1,
        momentum: float = 0.9,
        adaptive: bool = True,
        epochs: int = 300,
        decay: float = 1.0,
        random_state: int = 0,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.rate = rate
        self.momentum = momentum
        self.adaptive = adaptive
        self.epochs = epochs
        self.decay = decay
        self.random_state = random_state

    def _train(self, rows: Array, wanted: Array, classes: bool) -> dict[str, Array]:
        check_choice("activation", self.activation, ACTIVATIONS)
        hidden = [int(size) for size in np.atleast_1d(self.hidden) if size]
        if len(hidden) > 2 or not all(0 < size <= 1024 for size in hidden):
            raise Refused(f"hidden is {hidden}; give 0, 1 or 2 layers of up to 1024 units")
        shapes = [(after, before + 1) for before, after in pairwise([rows.shape[1], *hidden, wanted.shape[1]])]
        random = np.random.default_rng(self.random_state)
        weights = [random.normal(0, 0.5 / np.sqrt(shape[1]), shape).astype(np.float32) for shape in shapes]
        # Cases run along the last axis, where numpy's sums over a few units are fast.
        inputs, wanted = np.ascontiguousarray(rows.T, np.float32), np.ascontiguousarray(wanted.T, np.float32)
        rate, steps = self.rate, [0 * layer for layer in weights]
        with np.errstate(all="ignore"):
            error, slopes = self._error(weights, inputs, wanted, classes)
            best = error, weights
            for _ in range(self.epochs):
                steps = [self.momentum * step - rate * slope for step, slope in zip(steps, slopes, strict=True)]
                tried = [layer + step for layer, step in zip(weights, steps, strict=True)]
                new_error, new_slopes = self._error(tried, inputs, wanted, classes)
                if self.adaptive and not new_error <= REJECT_PAST * error:
                    rate, steps = rate * RATE_DOWN, [np.zeros_like(step) for step in steps]
                    continue
                rate *= RATE_UP if self.adaptive and new_error < error else 1
                weights, error, slopes = tried, new_error, new_slopes
                best = (error, weights) if error < best[0] else best
        if not np.isfinite(error):
            raise Refused(f"the network diverged at the rate {self.rate}; lower it, or let it adapt")
        self.loss_, weights = best
        saved = {"layers": np.array(len(weights)), "activation": np.array(self.activation)}
        for index, layer in enumerate(weights):
            saved[f"slopes{index}"], saved[f"intercepts{index}"] = (
                layer[:, 1:].T.astype(float),
                layer[:, 0].astype(float),
            )
        return saved

    def _error(self, weights: list[Array], inputs: Array, wanted: Array, classes: bool) -> tuple[float, list[Array]]:
        """Mean cross-entropy or half squared error, and its gradient by back-propagation. Column 0 is the bias."""
        signals, count = [inputs], inputs.shape[1]
        for layer in weights[:-1]:
            signals.append(ACTIVATIONS[self.activation](layer[:, 1:] @ signals[-1] + layer[:, :1]))
        out = weights[-1][:, 1:] @ signals[-1] + weights[-1][:, :1]
        if classes:
            out -= out.max(axis=0)
            odds = np.exp(np.maximum(out, -30))
            total = odds.sum(axis=0)
            error, blame = float(np.log(total).sum() - np.vdot(out, wanted)), odds / total - wanted
        else:
            blame = out - wanted
            error = float(np.vdot(blame, blame)) / 2
        slopes: list[Array] = []
        for layer, signal in zip(weights[::-1], signals[::-1], strict=True):
            error += self.decay * float((layer[:, 1:] ** 2).sum()) / 2
            slope = np.column_stack([blame.sum(axis=1), blame @ signal.T + self.decay * layer[:, 1:]])
            slopes.insert(0, slope / count)
            if signal is not inputs:
                blame = (layer[:, 1:].T @ blame) * _SLOPES[self.activation](signal)
        return error / count, slopes


class FeedForwardClassifier(_FeedForward, FormulaClassifier):
    __doc__ = _FeedForward.__doc__

    def _learn(self, rows: Array, labels: Array) -> Formula:
        return Formula("network", self._train(rows, np.eye(labels.max() + 1)[labels], classes=True))


class FeedForwardRegressor(_FeedForward, FormulaRegressor):
    __doc__ = _FeedForward.__doc__

    def _learn(self, rows: Array, targets: Array) -> Formula:
        centre, scale = targets.mean(), targets.std() or 1.0
        weights = self._train(rows, (targets[:, None] - centre) / scale, classes=False)
        last = weights["layers"] - 1
        weights[f"slopes{last}"] *= scale
        weights[f"intercepts{last}"] = weights[f"intercepts{last}"] * scale + centre
        return Formula("network", weights)


class ProbabilisticNetwork(FormulaClassifier):
    """A Gaussian kernel of width `sigma` on every training row; each class's mean kernel is weighed by its prior.

    `priors` is `observed`, `equal`, or one number for each class.
    """

    def __init__(self, sigma: float = 1.0, priors: str | Sequence[float] = "observed") -> None:
        self.sigma = sigma
        self.priors = priors

    def _learn(self, rows: Array, labels: Array) -> Formula:
        sizes = np.bincount(labels)
        if isinstance(self.priors, str):
            check_choice("priors", self.priors, ("observed", "equal"))
            priors = sizes if self.priors == "observed" else np.ones(len(sizes))
        else:
            priors = np.asarray(self.priors, float)
        if not self.sigma > 0 or priors.shape != sizes.shape or priors.min() <= 0:
            raise Refused(f"sigma and the {len(sizes)} priors must be above 0")
        outputs, sigma = np.diag(priors / sizes)[labels], np.array(float(self.sigma))
        return Formula("parzen", {"rows": rows, "outputs": outputs, "sigma": sigma, "floor": np.array(1e-4)})
