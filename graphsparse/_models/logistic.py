"""A logistic model of links that were hidden while others were already missing.

The missing links are among the negatives, so even the surest pair is a hidden link only about half
the time. The odds therefore level off at a ceiling, which is fitted too. Without it, the best pairs
would be ordered by noise.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from .._evaluation.order import Array

#: A log-ceiling that is never felt, for labels of which none is missing.
NO_CEILING = 30.0
_RIDGE, _ROUNDS = 10.0, 25
#: This many pairs' features stay in the cache.
_BLOCK = 2048


def log_odds(z: Array, ceiling: float) -> Array:
    return np.minimum(z, ceiling) - np.log1p(np.exp(-abs(z - ceiling)))


class Labels(NamedTuple):
    is_link: Array
    offset: Array  # minus the log of the rate at which the negatives like each were sampled

    def loss(self, z: Array, ceiling: float) -> float:
        sampled = log_odds(z, ceiling) + self.offset
        return float((np.logaddexp(0, sampled) - sampled * self.is_link).sum())

    def slopes(self, z: Array, ceiling: float) -> tuple[Array, Array, Array]:
        """The loss's slope and curvature in the log-odds, and the log-odds' slope in `z`."""
        chance = expit(log_odds(z, ceiling) + self.offset)
        return chance - self.is_link, chance * (1 - chance), expit(ceiling - z)


@dataclass(frozen=True, eq=False)
class Logistic:
    """Linear in `asinh(feature / knee)`: a logarithm that is defined at 0 and below."""

    knees: Array
    weights: Array
    bias: float
    ceiling: float

    def __call__(self, features: Array) -> Array:
        z = np.full(features.shape[1], self.bias)
        for start in range(0, len(z), _BLOCK):
            logs = np.arcsinh(features[:, start : start + _BLOCK] / self.knees[:, None])
            for term in logs * self.weights[:, None]:  # unlike a product, the same in any batch
                z[start : start + _BLOCK] += term
        return z

    @staticmethod
    def fit(
        features: Array, labels: Labels, has_ceiling: bool, ridge: float = _RIDGE
    ) -> "Logistic":
        sample = abs(features[:, :: 1 + features.shape[1] // 20_000])
        knees = np.array([np.quantile(x[x > 0], 0.1) if x.any() else 1 for x in sample], "f4")
        knees = np.maximum(knees, 1e-30 * np.maximum(abs(features).max(1, initial=0), 1))
        x = np.ones((len(features) + 2, features.shape[1]), np.float32)
        logs = np.arcsinh(np.divide(features, knees[:, None], out=x[:-2]), out=x[:-2])
        mean, spread = logs.mean(1, dtype=np.float64), logs.std(1).astype(np.float64) + 1e-3
        logs -= mean[:, None].astype(np.float32)
        logs /= spread[:, None].astype(np.float32)
        with threadpool_limits(1, "blas"):  # the last bits of a product depend on its threads
            *weights, bias, ceiling = _newton(x, labels, has_ceiling, ridge)
        scaled = np.array(weights) / spread
        return Logistic(knees, scaled, float(bias - (scaled * mean).sum()), float(ceiling))


def _newton(x: Array, labels: Labels, has_ceiling: bool, ridge: float) -> Array:
    """Fisher scoring. The last two rows of `x` are ones, for the bias and the ceiling."""
    others = np.exp(labels.offset[~labels.is_link]).sum()
    prior = np.zeros(len(x))
    prior[-2] = np.log((labels.is_link.sum() + 0.5) / (others + 0.5))
    prior[-1] = 0 if has_ceiling else NO_CEILING
    pull = np.r_[np.full(len(x) - 2, ridge), 0.01, 2]

    def evaluate(w: Array) -> tuple[Array, float]:
        z = w[:-1].astype(np.float32) @ x[:-1]
        return z, labels.loss(z, w[-1]) + float(pull @ (w - prior) ** 2) / 2

    w, (z, loss) = prior, evaluate(prior)
    for _ in range(_ROUNDS):
        slope, curvature, through = labels.slopes(z, w[-1])
        root = np.sqrt(curvature + 1e-12)
        jacobian = x * (through * root).astype(np.float32)
        jacobian[-1] = (1 - through) * root
        gradient = jacobian @ (slope / root).astype(np.float32) + pull * (w - prior)
        step = np.linalg.solve(jacobian @ jacobian.T + np.diag(pull), gradient)
        for _ in range(20):
            z, lower = evaluate(w - step)
            if lower <= loss:
                break
            step /= 2
        w, gain, loss = w - step, loss - lower, lower
        if gain < 2e-4 * loss:
            break
    return w


def chance(log_odds: Array, is_future: bool) -> Array:
    """That a pair is a link of the coming tenth, or a missing link if a tenth are missing.

    Missing links are then 10/9 as many as the hidden ones, and are among the negatives. So their
    share of those is 10/9 of the odds, which is bent here to stay under 1.
    """
    if is_future:
        return expit(log_odds)
    return np.exp(-np.logaddexp(0, -4 * (log_odds + np.log(10 / 9))) / 4)


def rising(features: Array, is_hit: Array, has_ceiling: bool) -> Logistic:
    """A calibration that keeps the order of the first feature, even if that foretold nothing."""
    if len(is_hit) == 0:
        features, is_hit = np.ones((len(features), 1)), np.zeros(1, bool)
    labels = Labels(is_hit, np.zeros(len(is_hit)))
    fitted = Logistic.fit(features, labels, has_ceiling, 1)
    if fitted.weights[0] <= 1e-3:
        fitted = Logistic.fit(features, labels, has_ceiling, 1e9)
        fitted.weights[0] = 1e-3
    return fitted
