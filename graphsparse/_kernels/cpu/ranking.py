"""Boosted trees for many pairs at once, and the best of each row."""

import numpy as np
import torch
from torch import Tensor

from .primitives.heap import offer, sort_best_first
from .runtime.chunks import Chunks
from .runtime.jit import Array, kernel
from .vector.words import between, lowest_bit, smaller

#: Each split is tested for this many pairs in one vector loop. Their features stay in the cache.
_PAIRS = 256
#: A small batch is padded to a multiple of this, so that the vector loop has no remainder.
_UNROLLED = 64


def tree_sums(
    table: Tensor, feature: Tensor, threshold: Tensor, left_leaves: Tensor, value: Tensor
) -> Tensor:
    columns, count = table.numpy(), table.size(1)
    if count < 4 * _PAIRS:
        columns = np.zeros((len(table), count + -count % _UNROLLED), np.float32)
        columns[:, :count] = table.numpy()
    sums = np.zeros(columns.shape[1])
    chunks = Chunks(len(sums), len(sums) * feature.numel() / 10)
    arrays = (x.numpy() for x in (feature, threshold, left_leaves, value))
    chunks.run(_tree_sums, columns, *arrays, chunks.scratch(_PAIRS, np.int32), sums)
    return torch.from_numpy(sums[:count])


def best_in_rows(rowptr: Tensor, scores: Tensor, k: int) -> Tensor:
    starts = np.append(0, np.minimum(np.diff(rowptr.numpy()), k).cumsum())
    best, positions = np.empty(starts[-1]), np.empty(starts[-1], np.int64)
    chunks = Chunks(len(starts) - 1, 10 * len(scores), rowptr.numpy())
    chunks.run(_best_in_rows, rowptr.numpy(), scores.numpy(), starts, best, positions)
    return torch.from_numpy(positions)


@kernel
def _tree_sums(
    thread: int,
    start: int,
    stop: int,
    table: Array,
    feature: Array,
    threshold: Array,
    left_leaves: Array,
    value: Array,
    scratch: Array,
    sums: Array,
) -> None:
    ruled_out = scratch[thread]
    for first in range(start, stop, _PAIRS):
        last = smaller(first + _PAIRS, stop)
        own = between(sums, first, last)
        for tree in range(len(feature)):
            for i in range(len(own)):
                ruled_out[i] = 0
            for split in range(feature.shape[1]):
                x = between(table[feature[tree, split]], first, last)
                limit, leaves = threshold[tree, split], left_leaves[tree, split]
                for i in range(len(x)):
                    ruled_out[i] |= leaves if x[i] > limit else np.int32(0)
            for i in range(len(own)):
                own[i] += value[tree, np.uint64(lowest_bit(~np.uint64(ruled_out[i])))]


@kernel
def _best_in_rows(
    thread: int,
    start: int,
    stop: int,
    rowptr: Array,
    scores: Array,
    starts: Array,
    best: Array,
    positions: Array,
) -> None:
    for row in range(start, stop):
        heap = between(best, starts[row], starts[row + 1])
        items, size = between(positions, starts[row], starts[row + 1]), 0
        for at in range(rowptr[row], rowptr[row + 1]):
            size = offer(heap, items, size, len(heap), scores[at], at)
        sort_best_first(heap, items, size)
