"""Positions within lists that lie end to end in one array."""

from typing import Any, TypeAlias

import numpy as np
import torch

from .._kernels import backend_for

Array: TypeAlias = np.ndarray[Any, Any]


def places(owners: Array) -> Array:
    """0, 1, ... along each run of equal owners."""
    at = np.arange(len(owners))
    return at - np.maximum.accumulate(at * (np.diff(owners, prepend=owners[:1]) != 0))


def best_of_each(owners: Array, scores: Array, k: int) -> Array:
    """The positions of each owner's best `k`, by ascending owner. Ties keep their order."""
    if k == 0 or len(owners) == 0:
        return np.zeros(0, np.int64)
    if (steps := np.diff(owners)).min(initial=0) < 0:
        order = np.argsort(owners, kind="stable")
        return order[best_of_each(owners[order], scores[order], k)]
    rowptr = torch.from_numpy(np.r_[0, np.flatnonzero(steps) + 1, len(owners)])
    values = torch.from_numpy(scores.astype(np.float64))
    return backend_for(values.device).best_in_rows(rowptr, values, min(k, len(owners))).numpy()


def firsts(keys: Array) -> Array:
    """Where each distinct key first stands, ascending."""
    return np.sort(np.unique(keys, return_index=True)[1])
