"""Common and residual sets of pairs of rows: one pass counts, another fills each set."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..interface import Pattern, Rows
from .arrays import accumulate, copy
from .blocks import SLACK
from .chunks import Chunks
from .draws import Picks, allocate_picks, draw_distinct, random_word
from .graph import Graph, graph_of, prefetch_rows, row_of
from .jit import Array, kernel
from .memory import allocate
from .sets import SHARED, UNSHARED, count_shared_bits, select, should_swap
from .words import between

#: Each thread keeps up to this many common neighbours from the first pass for the second.
_STASH = 1 << 20
_SKIP = -1  # the cap of a set that nobody asked for


class _Common(NamedTuple):
    """What the first pass learns of each pair's common set."""

    size: Array
    at: Array  # its place in the stash, or -1 if it must be found again
    stash: Array
    free: Array  # each thread's next free place in the stash, and the end of its share


class _Out(NamedTuple):
    rowptr: Array
    col: Array
    values: Array


def pair_chunks(left: Pattern, right: Pattern, num_pairs: int) -> Chunks:
    mean_degrees = sum(side.col.numel() / max(side.shape[0], 1) for side in (left, right))
    return Chunks(num_pairs, num_pairs * (20 + mean_degrees))


def overlap(
    left: Pattern,
    source: Tensor,
    right: Pattern,
    target: Tensor,
    caps: tuple[int | None, int | None, int | None],
    seed: int,
) -> list[Rows]:
    a, b, count = left.cached(graph_of), right.cached(graph_of), source.numel()
    pairs = a, source.numpy(), b, target.numpy()
    limits = tuple(_SKIP if cap is None else cap for cap in caps)
    longest, chunks = max(a.longest, b.longest), pair_chunks(left, right, count)

    share = longest + SLACK + min(count * longest, max(_STASH, 4 * count // chunks.threads))
    free = chunks.scratch(2, np.int64)
    free[:, :2] = [(share * t, share * (t + 1)) for t in range(chunks.threads)]
    dtype = a.col.dtype
    stash, scratch = allocate(share * chunks.threads, dtype), chunks.scratch(longest + SLACK, dtype)
    common = _Common(allocate(count, np.int64), allocate(count, np.int64), stash, free)
    rowptrs = tuple(allocate(1 if cap is None else count + 1, np.int64) for cap in caps)
    chunks.run(_count, *pairs, limits, common, rowptrs)

    results = []
    for part, (cap, rowptr) in enumerate(zip(caps, rowptrs, strict=True)):
        if cap is not None:
            size = accumulate(rowptr)
            out = _Out(rowptr, allocate(size, np.int64), allocate(size, np.float32))
            sides = (*pairs[2:], *pairs[:2]) if part == 2 else pairs
            keep, picks = UNSHARED if part else SHARED, allocate_picks(chunks, longest, cap, dtype)
            chunks.run(_fill, *sides, keep, cap, common, scratch, picks, seed + part, out)
            results.append(Rows(*map(torch.from_numpy, out)))
    return results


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
            if should_swap(a, a_bits, b):
                a, a_bits, b, b_bits = b, b_bits, a, a_bits
            size = select(a, a_bits, b, b_bits, np.int64(SHARED), between(common.stash, free, end))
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
    keep: int,
    cap: int,
    common: _Common,
    scratch: Array,
    picks: Picks,
    seed: int,
    out: _Out,
) -> None:
    """Writes each pair's common set, or what only its source has."""
    col, values = out.col[: out.rowptr[stop]], out.values[: out.rowptr[stop]]
    ones = values[out.rowptr[start] :]
    for j in range(len(ones)):
        ones[j] = 1
    space, stream = scratch[thread], random_word(seed, np.int64(0))
    for i in range(start, stop):
        at = common.at[i]
        found = between(common.stash, max(at, 0), max(at, 0) + common.size[i] * (at >= 0))
        if keep == UNSHARED or at < 0:
            prefetch_rows(left, source, i)
            a, a_bits = row_of(left, source[i])
            b, b_bits = found, a_bits[:0]  # a - b equals a - (a & b), which is less to read
            if at < 0:
                prefetch_rows(right, target, i)
                b, b_bits = row_of(right, target[i])
                if keep == SHARED and should_swap(a, a_bits, b):
                    a, a_bits, b, b_bits = b, b_bits, a, a_bits
            found = between(space, 0, select(a, a_bits, b, b_bits, keep, space))
        at = out.rowptr[i]
        if len(found) <= cap:
            copy(found, col, at)
        else:
            draw_distinct(random_word(stream, i), len(found), cap, picks, thread)
            kept, sample, scales = picks.ordered[thread], col[at:], values[at:]
            for j in range(cap):
                sample[j], scales[j] = found[np.uint64(kept[j])], len(found) / cap
