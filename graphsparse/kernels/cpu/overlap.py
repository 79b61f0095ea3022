"""Common and residual sets of pairs of rows: one pass counts, a second fills the result."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..interface import Pattern, Rows
from .arrays import accumulate, allocate, copy
from .blocks import SLACK
from .draws import Picks, allocate_picks, draw_distinct, random_word
from .graph import Graph, graph_of, prefetch_rows, row_of
from .jit import Array, kernel
from .pool import Chunks
from .sets import SHARED, UNSHARED, count_shared_bits, select

#: Each thread keeps up to this many common neighbours from the first pass for the second.
_STASH = 1 << 20
_SKIP = -1  # the cap of a set that nobody asked for


class _Common(NamedTuple):
    """What the first pass learns of each pair's common set."""

    size: Array
    at: Array  # its place in the stash, or -1 if it must be found again
    stash: Array
    free: Array  # each thread's next free place in the stash, and the end of its share


def pair_chunks(left: Pattern, right: Pattern, num_pairs: int) -> Chunks:
    mean_degrees = sum(len(side.col) / max(side.shape[0], 1) for side in (left, right))
    return Chunks(num_pairs, num_pairs * (20 + mean_degrees))


def overlap(
    left: Pattern,
    source: Tensor,
    right: Pattern,
    target: Tensor,
    caps: tuple[int | None, int | None, int | None],
    seed: int,
) -> list[Rows]:
    a, b, count = left.cached(graph_of), right.cached(graph_of), len(source)
    pairs = a, source.numpy(), b, target.numpy()
    limits = tuple(_SKIP if cap is None else cap for cap in caps)
    longest, chunks = max(a.longest, b.longest), pair_chunks(left, right, count)

    share = longest + SLACK + min(count * longest, max(_STASH, 4 * count // chunks.threads))
    free = chunks.scratch(2, np.int64)
    free[:, :2] = [(share * t, share * (t + 1)) for t in range(chunks.threads)]
    stash = allocate(share * chunks.threads, a.col.dtype)
    common = _Common(allocate(count, np.int64), allocate(count, np.int64), stash, free)
    rowptrs = tuple(allocate(1 if cap is None else count + 1, np.int64) for cap in caps)
    chunks.run(_count, *pairs, limits, common, rowptrs)

    cols = tuple(allocate(accumulate(rowptr), np.int64) for rowptr in rowptrs)
    values = tuple(allocate(len(col), np.float32) for col in cols)
    scratch = tuple(chunks.scratch(longest + SLACK, a.col.dtype) for _ in range(2))
    picks = allocate_picks(chunks, longest, max(*limits, 0), a.col.dtype)
    chunks.run(_fill, *pairs, limits, common, rowptrs, cols, values, scratch, picks, seed)
    parts = zip(caps, rowptrs, cols, values, strict=True)
    return [Rows(*map(torch.from_numpy, arrays)) for cap, *arrays in parts if cap is not None]


@kernel
def _count(
    thread: int,
    start: int,
    stop: int,
    left: Graph,
    source: Array,
    right: Graph,
    target: Array,
    caps: tuple[int, int, int],
    common: _Common,
    rowptrs: tuple[Array, ...],
) -> None:
    free, end = common.free[thread, 0], common.free[thread, 1]
    reserve = max(left.longest, right.longest) + SLACK  # always left free, as working space
    for i in range(start, stop):
        prefetch_rows(left, source, i)
        prefetch_rows(right, target, i)
        a, a_bits = row_of(left, source[i])
        b, b_bits = row_of(right, target[i])
        lengths, at = (len(a), len(b)), -1
        if len(a_bits) and len(b_bits):
            size = count_shared_bits(a_bits, b_bits)
        else:
            if len(a) > len(b):
                a, a_bits, b, b_bits = b, b_bits, a, a_bits
            size = select(a, a_bits, b, b_bits, np.int64(SHARED), common.stash[free:end])
            if free + size + reserve <= end:
                at, free = free, free + size
        common.size[i], common.at[i] = size, at
        if caps[0] != _SKIP:
            rowptrs[0][i + 1] = min(size, caps[0])
        if caps[1] != _SKIP:
            rowptrs[1][i + 1] = min(lengths[0] - size, caps[1])
        if caps[2] != _SKIP:
            rowptrs[2][i + 1] = min(lengths[1] - size, caps[2])
    common.free[thread, 0] = free


@kernel
def _fill(
    thread: int,
    start: int,
    stop: int,
    left: Graph,
    source: Array,
    right: Graph,
    target: Array,
    caps: tuple[int, int, int],
    common: _Common,
    rowptrs: tuple[Array, ...],
    cols: tuple[Array, ...],
    values: tuple[Array, ...],
    scratch: tuple[Array, Array],
    picks: Picks,
    seed: int,
) -> None:
    parts = 1 if caps[1] == caps[2] == _SKIP else 3
    for part in range(parts):
        if caps[part] != _SKIP:
            ones = values[part][rowptrs[part][start] : rowptrs[part][stop]]
            for j in range(len(ones)):
                ones[j] = 1
    for i in range(start, stop):
        if parts > 1 or common.at[i] < 0:
            prefetch_rows(left, source, i)
            prefetch_rows(right, target, i)
        shared = found = common.stash[common.at[i] : common.at[i] + common.size[i]]
        for part in range(parts):
            if part > 0 or common.at[i] < 0:
                a, a_bits = row_of(left, source[i])
                b, b_bits = row_of(right, target[i])
                if part == 2 or (part == 0 and len(a) > len(b)):
                    a, a_bits, b, b_bits = b, b_bits, a, a_bits
                # a - b equals a - (a & b), and the common set is the shorter to read.
                b, keep = (b, SHARED) if part == 0 else (shared, UNSHARED)
                out = scratch[min(part, 1)][thread]
                found = out[: select(a, a_bits, b, b_bits, keep, out)]
                shared = found if part == 0 else shared
            cap = caps[part]
            if cap == _SKIP:
                continue
            at, col = rowptrs[part][i], cols[part][: rowptrs[part][stop]]
            if len(found) <= cap:
                copy(found, col, at)
            else:
                draw_distinct(random_word(seed, 3 * i + part), len(found), cap, picks, thread)
                kept, scales = picks.ordered[thread], values[part]
                for j in range(cap):
                    col[at + j], scales[at + j] = found[kept[j]], len(found) / cap
