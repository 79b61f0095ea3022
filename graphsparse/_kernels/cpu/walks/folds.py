"""Writes a dense graph's matrix as a product of two sparser ones, for steps in lanes.

Similar rows are taken six at a time. The columns that the same few of the six hold form a *part*,
whose sum is then computed once for all of them (Liberty and Zucker's mailman algorithm, 2009).
"""

from typing import NamedTuple

import numpy as np

from ...interface.walks import Network, Steps
from ..runtime.jit import Array, allocating_kernel
from .hops import Hops, hops_of

#: How many rows share their parts.
_ROWS = 6
#: Folding is tried from this mean degree and density on, and kept if it leaves this share of work.
_DEGREE, _DENSITY, _WORTH = 64, 1 / 32, 0.7
#: Starting a part costs as much as this many entries.
_PART_COST = 12


class Folded(NamedTuple):
    parts: Hops  # each part's nodes; there are none if the matrix is as it was
    rows: Hops  # each row's parts, or its nodes


def folds_of(net: Network) -> Folded:
    """Of the edges into each node. Half of a bipartite graph's lanes hold nothing at any time."""
    return net.into.cached(_unfolded if net.split else _folded)


def _unfolded(steps: Steps) -> Folded:
    hops = steps.cached(hops_of)
    return Folded(hops._replace(bounds=hops.bounds[:1], shift=0), hops)


def _folded(steps: Steps) -> Folded:
    hops, size, entries = steps.cached(hops_of), len(steps.degree), len(steps.pattern.col)
    is_plain = steps.weights is None and len(steps.hidden) == 0 and steps.patch is None
    if not is_plain or entries <= size * max(_DEGREE, _DENSITY * size):
        return _unfolded(steps)
    # Similar rows tend to share their first column in a random order, and so end up side by side.
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(size), (3, 1)), axis=1)
    order = np.lexsort([np.diff(hops.bounds), *_min_hashes(hops.bounds, hops.col, orders)])
    starts, nodes, owners, parts = _fold(hops.bounds, hops.col, order)
    if len(nodes) + len(parts) + _PART_COST * len(starts) > _WORTH * entries:
        return _unfolded(steps)
    bounds = np.append(0, np.bincount(owners, minlength=size).cumsum())
    rows = hops._replace(bounds=bounds, col=parts[np.argsort(owners, kind="stable")])
    return Folded(hops._replace(bounds=starts, col=nodes), rows)


@allocating_kernel
def _min_hashes(rowptr: Array, col: Array, orders: Array) -> Array:
    """Each row's MinHash signature: its first column in each of the random orders."""
    firsts = np.full(orders.shape, len(rowptr))
    for i in range(len(orders)):
        for u in range(len(rowptr) - 1):
            for j in range(rowptr[u], rowptr[u + 1]):
                firsts[i, u] = min(firsts[i, u], orders[i, col[j]])
    return firsts


@allocating_kernel
def _fold(rowptr: Array, col: Array, order: Array) -> tuple[Array, Array, Array, Array]:
    """The parts as CSR arrays, and which rows hold which parts."""
    starts, nodes = np.zeros(len(col) + 1, np.int64), np.empty_like(col)
    owners, parts, count, held = np.empty_like(col), np.empty_like(col), 0, 0
    for first in range(0, len(order), _ROWS):
        holders, ends = np.zeros(len(order), np.uint8), np.zeros(1 << _ROWS, np.int64)
        for i, u in enumerate(order[first : first + _ROWS]):
            for j in range(rowptr[u], rowptr[u + 1]):
                holders[col[j]] |= 1 << i
        for v in range(len(holders)):
            ends[holders[v]] += 1
        for mask in range(1, 1 << _ROWS):
            size, ends[mask] = ends[mask], starts[count]
            for i in range(_ROWS if size else 0):
                if mask >> i & 1:
                    owners[held], parts[held], held = order[first + i], count, held + 1
            if size:
                starts[count + 1], count = starts[count] + size, count + 1
        for v in range(len(holders)):
            if holders[v]:
                nodes[ends[holders[v]]] = v
                ends[holders[v]] += 1
    return starts[: count + 1].copy(), nodes[: starts[count]].copy(), owners[:held], parts[:held]
