"""Adds and removes a few edges of a graph on the CPU, at the cost of the rows that they touch."""

import numpy as np
import torch

from .._kernels import Pattern, backend_for
from .._kernels.editions import Array, Editions
from .._kernels.interface.walks import Patch, Steps


def rows_of(steps: Steps, nodes: Array) -> tuple[Array, Array, Array | None]:
    """For each edge of the nodes, in order: its node's place among them, its end, its weight."""
    rowptr, col = steps.pattern.rowptr.numpy(), steps.pattern.col.numpy()
    starts, stops, is_patched = rowptr[nodes], rowptr[nodes + 1], np.zeros(len(nodes), bool)
    if (patch := steps.patch) is not None:
        at, is_patched = _places(patch.rows, nodes)
        starts[is_patched], stops[is_patched] = patch.bounds[at[is_patched]].T
    counts = stops - starts
    owner = np.arange(len(nodes)).repeat(counts)
    at = np.arange(len(owner)) + (stops - counts.cumsum())[owner]
    is_new = is_patched[owner]

    def read(old: Array, name: str) -> Array:
        found = old.take(at, mode="clip") if len(old) else np.empty(len(at), old.dtype)
        if patch is not None:
            found[is_new] = getattr(patch, name)[at[is_new]]
        return found

    weights = None if steps.weights is None else read(steps.weights.numpy(), "weights")
    return owner, read(col, "col").astype(np.int64), weights


def has(steps: Steps, u: Array, v: Array) -> Array:
    ends = torch.from_numpy(np.stack([u, v]))
    found = backend_for(ends.device).find(steps.pattern, *ends).numpy() >= 0
    if steps.patch is not None and (is_patched := _places(steps.patch.rows, u)[1]).any():
        nodes, place = np.unique(u[is_patched], return_inverse=True)
        owner, col, _ = rows_of(steps, nodes)
        found[is_patched] = _places(owner << 32 | col, place << 32 | v[is_patched])[1]
    return found


def with_edges(steps: Steps, u: Array, v: Array, weight: Array | None) -> Steps:
    """Weights add up. Without any, an edge that is there stays as it is, and a new one weighs 1."""
    nodes, place = np.unique(u, return_inverse=True)
    owner, col, old = rows_of(steps, nodes)
    keys, which = np.unique(np.append(owner << 32 | col, place << 32 | v), return_inverse=True)
    sums = None
    if old is not None:
        sums = np.bincount(which, np.append(old, np.zeros(len(u)) if weight is None else weight))
        sums[sums == 0] = 1
    return with_rows(steps, nodes, keys, sums)


def without_edges(steps: Steps, u: Array, v: Array) -> Steps:
    nodes, place = np.unique(u, return_inverse=True)
    owner, col, weights = rows_of(steps, nodes)
    is_kept = ~np.isin(keys := owner << 32 | col, place << 32 | v)
    return with_rows(steps, nodes, keys[is_kept], None if weights is None else weights[is_kept])


def readable(steps: Steps) -> Steps:
    """The same edges, without a patch if the back end reads none."""
    if steps.patch is None or backend_for(torch.device("cpu")).reads_patches:
        return steps
    return steps.cached(_flattened)


def _flattened(steps: Steps) -> Steps:
    size, pattern = len(steps.degree), steps.pattern
    owner, col, weights = rows_of(steps, np.arange(size))
    rowptr = torch.from_numpy(owner.searchsorted(np.arange(size + 1)))
    pattern = Pattern(rowptr, torch.from_numpy(col).to(pattern.col.dtype), pattern.shape)
    own = None if weights is None else torch.from_numpy(weights)
    return Steps(pattern, own, steps.hidden, steps.degree)


def with_rows(steps: Steps, nodes: Array, keys: Array, weights: Array | None) -> Steps:
    """Gives the ascending nodes new rows. Keys are `place among the nodes << 32 | column`.

    The rows are appended to the patch's arrays, beyond all that an earlier state reads.
    """
    whole, old = steps.whole, steps.patch or _no_patch(steps)
    used, size = len(old.col), len(old.col) + len(keys)
    try:
        col, values = old.room.pop()  # only one later state may write there
    except IndexError:
        col, values = old.col, old.weights
    if len(col) < size:
        col, values = np.resize(old.col, 2 * size), np.resize(old.weights, 2 * size)
    col[used:size], values[used:size] = keys & (2**32 - 1), 1 if weights is None else weights

    ends = used + (keys >> 32).searchsorted(np.arange(len(nodes) + 1))
    own = np.stack([ends[:-1], ends[1:]], axis=1), np.bincount(keys >> 32, weights, len(nodes))
    at, is_known = _places(old.rows, nodes)
    rows = np.insert(old.rows, at[~is_known], nodes[~is_known])
    bounds, degrees = (np.insert(x, at[~is_known], 0, axis=0) for x in (old.bounds, old.degrees))
    at = rows.searchsorted(nodes)
    bounds[at], degrees[at] = own
    patch = Patch(rows, bounds, degrees, col[:size], values[:size], [(col, values)])
    degree = torch.from_numpy(whole.cached(_degrees).with_rows(rows, degrees))
    origin = whole, torch.from_numpy(rows)
    return Steps(whole.pattern, whole.weights, whole.hidden, degree, origin, patch)


def _no_patch(steps: Steps) -> Patch:
    ids, floats = np.zeros((0, 2), np.int64), np.zeros(0)
    return Patch(ids[:, 0], ids, floats, steps.pattern.col.numpy()[:0].copy(), floats, [])


def _degrees(steps: Steps) -> Editions:
    return Editions(steps.degree.numpy())


def _places(ascending: Array, keys: Array) -> tuple[Array, Array]:
    """Where each key belongs, and whether it is there."""
    at = ascending.searchsorted(keys)
    return at, ascending.take(at, mode="clip") == keys if len(ascending) else at > 0
