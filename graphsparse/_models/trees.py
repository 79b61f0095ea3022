"""Boosted trees, grown by LightGBM and then held as arrays that our own kernel evaluates.

Ke et al., "LightGBM: a highly efficient gradient boosting decision tree", 2017. The arrays are
those of Lucchese et al., "QuickScorer", 2015: a split that sends a pair to the right rules out the
leaves on its left, and the pair ends in the leftmost leaf that no split rules out.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .._evaluation.order import Array
from .._kernels import backend_for

#: A tree's leaves are the bits of one int32.
_MOST_LEAVES = 31
_SETTINGS: dict[str, Any] = {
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


@dataclass(frozen=True, eq=False)
class Trees:
    """T trees, each padded to S splits and S + 1 leaves, which are numbered from the left."""

    feature: Array  # int32 [T, S]
    threshold: Array  # float32 [T, S]; a greater value goes to the right
    left_leaves: Array  # int32 [T, S], with a bit for each leaf on the split's left
    value: Array  # float64 [T, S + 1]

    def __post_init__(self) -> None:
        """The kernel trusts the arrays, and they may come from a file."""
        count, splits = self.feature.shape
        found = [(x.dtype.str[1:], x.shape) for x in vars(self).values()]
        wanted = [(dtype, (count, splits)) for dtype in ("i4", "f4", "i4")]
        is_valid = (
            found == [*wanted, ("f8", (count, splits + 1))]
            and splits < _MOST_LEAVES
            and (self.feature >= 0).all()
            and (self.left_leaves >> splits == 0).all()  # no split rules out the last leaf
            and np.isfinite(self.value).all()
        )
        if not is_valid:
            raise ValueError("the trees are malformed")

    def __call__(self, table: Array) -> Array:
        """The sum of the leaves that each column of the float32 `table` ends in."""
        arrays = (torch.from_numpy(np.ascontiguousarray(x)) for x in (table, *vars(self).values()))
        return backend_for(torch.device("cpu")).tree_sums(*arrays).numpy()

    @staticmethod
    def grow(
        table: Array,
        start: Array,
        objective: Callable[[Array], tuple[Array, Array]],
        count: int,
        seed: int,
        advance: Callable[[float], None],
        **own: Any,
    ) -> "Trees":
        """Corrections to `start`, by the slopes and curvatures that `objective` gives."""
        import lightgbm  # late: it takes a second, and torch's OpenMP must be the one that it finds

        # On macOS, torch and LightGBM each bring an OpenMP, and threads in both crash.
        threads = 1 if sys.platform == "darwin" else torch.get_num_threads()
        settings = _SETTINGS | own | {"seed": seed % 2**31, "num_threads": threads}
        data = lightgbm.Dataset(table.T, np.zeros(len(start)), init_score=start, params=settings)
        if not any(map(data.construct().feature_num_bin, range(len(table)))):
            return Trees.parse("")  # nothing varies enough to split on
        settings |= {"objective": lambda z, _: objective(z)}
        report = [lambda state: advance((state.iteration + 1) / count)]
        return Trees.parse(
            lightgbm.train(settings, data, count, callbacks=report).model_to_string()
        )

    @staticmethod
    def parse(text: str) -> "Trees":
        """From LightGBM's model text. No feature is ever missing, so no split has a default."""
        blocks = text.partition("end of trees")[0].split("\nTree=")[1:]
        trees = [dict(line.split("=") for line in x.splitlines()[1:] if line) for x in blocks]
        shape = len(trees), max((len(tree["threshold"].split()) for tree in trees), default=0)
        if shape[1] >= _MOST_LEAVES or (text and "end of trees" not in text):
            raise ValueError("the trees are malformed")
        feature, left_leaves = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
        threshold, value = np.zeros(shape), np.zeros((shape[0], shape[1] + 1))
        for i, tree in enumerate(trees):
            splits, leaves = len(tree["threshold"].split()), tree["leaf_value"].split()
            children = [[*map(int, tree[f"{side}_child"].split())] for side in ("left", "right")]
            nodes = dict(enumerate(zip(*children, strict=True)))
            order = _walk(0 if splits else -1, 0, nodes, left_leaves[i])
            feature[i, :splits] = tree["split_feature"].split()
            threshold[i, :splits] = tree["threshold"].split()
            value[i, : splits + 1] = [leaves[leaf] for leaf in order]
        below = threshold.clip(-1e38, 1e38).astype(np.float32)  # rounded down, so no test changes
        below = np.where(below > threshold, np.nextafter(below, np.float32(-np.inf)), below)
        return Trees(feature, below, left_leaves, value)


def _walk(node: int, first: int, children: dict[int, tuple[int, ...]], masks: Array) -> list[int]:
    """The leaves under `node` from the left, of which the leftmost is number `first`."""
    if node < 0:
        return [~node]
    left, right = children.pop(node)  # so a cycle is a KeyError
    leaves = _walk(left, first, children, masks)
    masks[node] = (1 << len(leaves)) - 1 << first
    return leaves + _walk(right, first + len(leaves), children, masks)
