"""Boosted trees that correct a logistic model.

The logistic part is smooth, needs few examples and extrapolates to the best pairs; the trees add
what it cannot express. Ke et al., "LightGBM: a highly efficient gradient boosting decision tree".
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from .examples import Examples
from .logistic import Labels, Logistic, log_odds
from .observed import Array

_SETTINGS = {
    "learning_rate": 0.1,
    "num_leaves": 24,
    "min_sum_hessian_in_leaf": 5,
    "lambda_l2": 10,
    "max_delta_step": 2,
    "feature_fraction": 0.3,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
#: One tree for this many links, within these bounds.
_LINKS_PER_TREE, _FEWEST, _MOST = 100, 20, 250
#: The trees see a negative with this many times its odds by the logistic model, within bounds.
_THINNING, _RAREST = 4, 0.05


@dataclass(frozen=True, eq=False)
class Ranker:
    names: list[str]  # of its features
    logistic: Logistic
    trees: str  # LightGBM's model text; empty if there are none

    @staticmethod
    def fit(examples: Examples, seed: int, advance: Callable[[float], None]) -> "Ranker":
        labels = Labels(examples.is_link, examples.offset)
        logistic = Logistic.fit(examples.features, labels, not examples.is_future)
        z = logistic(examples.features)
        rate = np.exp(log_odds(z, logistic.ceiling) + labels.offset + np.log(_THINNING))
        rate = rate.clip(_RAREST, 1)
        kept = labels.is_link | (np.random.default_rng(seed).random(len(z)) < rate)
        labels = Labels(labels.is_link[kept], (labels.offset - np.log(rate))[kept])

        def objective(z: Array, _: Any) -> tuple[Array, Array]:
            slope, curvature, through = labels.slopes(z, logistic.ceiling)
            return slope * through, curvature * through**2

        lightgbm, table = _lightgbm(), _table(examples.features[:, kept], z[kept])
        settings = _SETTINGS | {"seed": seed % 2**31, "num_threads": torch.get_num_threads()}
        data = lightgbm.Dataset(table, labels.is_link, init_score=z[kept], params=settings)
        if not any(map(data.construct().feature_num_bin, range(table.shape[1]))):
            return Ranker(examples.names, logistic, "")  # nothing varies enough to split on
        count = int(np.clip(labels.is_link.sum() // _LINKS_PER_TREE, _FEWEST, _MOST))
        report = [lambda state: advance((state.iteration + 1) / count)]
        trees = lightgbm.train(settings | {"objective": objective}, data, count, callbacks=report)
        # What follows the trees only records the settings, among them the number of threads.
        text = "".join(trees.model_to_string().partition("end of trees\n")[:2])
        return Ranker(examples.names, logistic, text)

    @cached_property
    def _booster(self) -> Any:
        return _lightgbm().Booster(model_str=self.trees)

    def log_odds(self, features: Array) -> Array:
        z = self.logistic(features)
        if self.trees and len(z):
            options = {"raw_score": True, "num_threads": torch.get_num_threads()}
            z += self._booster.predict(_table(features, z), **options)
        return log_odds(z, self.logistic.ceiling)


def chance(log_odds: Array, is_future: bool) -> Array:
    """That a pair is a link of the coming tenth, or a missing link if a tenth are missing.

    Missing links are then 10/9 as many as the hidden ones, and are among the negatives. So their
    share of those is 10/9 of the odds, which is bent here to stay under 1.
    """
    if is_future:
        return expit(log_odds)
    return np.exp(-np.logaddexp(0, -4 * (log_odds + np.log(10 / 9))) / 4)


def _table(features: Array, z: Array) -> Array:
    return np.vstack([features, z], dtype=np.float32).T


def _lightgbm() -> Any:
    """Imported late: it takes a second, and torch's OpenMP must be the one that it finds."""
    import lightgbm

    return lightgbm
