"""Common and residual sets of pairs of rows: one pass counts, another fills each set."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..interface import Caps, Pattern, Rows
from ..interface.relations import Batch
from .primitives.arrays import accumulate, copy, lower_bound
from .primitives.draws import Picks, allocate_picks, draw_distinct, random_word
from .primitives.rows import RowSets, prefetch_rows, row_of, row_sets
from .primitives.sets import count_shared_bits, intersect, subtract
from .runtime.chunks import Chunks
from .runtime.jit import Array, kernel, primitive
from .runtime.memory import allocate
from .vector.blocks import LANES, SLACK, append_lanes, lanes_below, load
from .vector.words import between, count_ones, do_not_unroll, prefetch, smaller

#: Each thread keeps up to this many common neighbours from the first pass for the second.
_STASH = 1 << 20
_SKIP = -1  # the cap of a set that nobody asked for
#: With rows this long on average, common sets are too large to look up the times of their members.
_LONG_ROWS = 100


class _Common(NamedTuple):
    """What the first pass learns of each pair's common set."""

    size: Array
    at: Array  # its place in the stash, or -1 if it must be found again
    stash: Array
    free: Array  # each thread's next free place in the stash, and the end of its share
    reserve: int  # how much of a share is always left free, as working space


class _Clock(NamedTuple):
    """For pairs that see only the entries before their own time."""

    times: Array  # for each position
    before: Array  # for each pair
    early: Array  # two rows of working space for each thread
    #: Whether late entries leave the rows, as residual sets need, or only the common set.
    filters_rows: bool


class _Sample(NamedTuple):
    cap: int
    seed: int
    picks: Picks


class _Out(NamedTuple):
    rowptr: Array
    col: Array
    values: Array


def pair_chunks(left: Pattern, right: Pattern, num_pairs: int) -> Chunks:
    mean_degrees = sum(side.col.numel() / max(side.shape[0], 1) for side in (left, right))
    return Chunks(num_pairs, num_pairs * (20 + mean_degrees))


def overlap_before(
    pattern: Pattern, times: Tensor, batch: Batch, caps: Caps, seed: int
) -> list[Rows]:
    return overlap(pattern, batch.source, pattern, batch.target, caps, seed, times, batch.before)


def overlap(
    left: Pattern,
    source: Tensor,
    right: Pattern,
    target: Tensor,
    caps: Caps,
    seed: int,
    times: Tensor | None = None,
    before: Tensor | None = None,
) -> list[Rows]:
    a, b, count = left.cached(row_sets), right.cached(row_sets), source.numel()
    pairs = a, source.numpy(), b, target.numpy()
    limits = tuple(_SKIP if cap is None else cap for cap in caps)
    longest, chunks = max(a.longest, b.longest), pair_chunks(left, right, count)

    room = longest + SLACK
    share = room + min(count * longest, max(_STASH, 4 * count // chunks.threads))
    free = chunks.scratch(2, np.int64)
    free[:, :2] = [(share * t, share * (t + 1)) for t in range(chunks.threads)]
    dtype = a.col.dtype
    stash, scratch = allocate(share * chunks.threads, dtype), chunks.scratch(room, dtype)
    common = _Common(allocate(count, np.int64), allocate(count, np.int64), stash, free, room)
    rowptrs = tuple(allocate(1 if cap is None else count + 1, np.int64) for cap in caps)
    clock = None
    if times is not None and before is not None:
        early = allocate((2 * chunks.threads, room + 64), dtype)
        filters_rows = caps[1:] != (None, None) or len(a.col) > _LONG_ROWS * left.shape[0]
        clock = _Clock(times.numpy(), before.numpy(), early, filters_rows)
    chunks.run(_count, *pairs, clock, limits, common, rowptrs)

    results = []
    for part, (cap, rowptr) in enumerate(zip(caps, rowptrs, strict=True)):
        if cap is not None:
            size = accumulate(rowptr)
            out = _Out(rowptr, allocate(size, np.int64), allocate(size, np.float32))
            sides = (*pairs[2:], *pairs[:2]) if part == 2 else pairs
            sample = None
            if cap < left.shape[1]:
                sample = _Sample(cap, seed + part, allocate_picks(chunks, longest, cap, dtype))
            fill = _fill_residual if part else _fill_common
            chunks.run(fill, *sides, clock, common, scratch, sample, out)
            results.append(Rows(*map(torch.from_numpy, out)))
    return results


@primitive
def _row(
    graph: RowSets, rows: Array, i: int, clock: _Clock | None, slot: int
) -> tuple[Array, Array]:
    """What pair i sees of its row, as `row_of`. Where `clock` is None, Numba compiles no times."""
    prefetch_rows(graph, rows, i)
    row, bits = row_of(graph, rows[i])
    if clock is None:
        return row, bits
    if i + 8 < len(rows):
        ahead = graph.rowptr[np.uint64(rows[i + 8])]
        for line in range(3):
            prefetch(clock.times, ahead + 8 * line)
    if not clock.filters_rows:
        return row, bits
    start, out, size = graph.rowptr[np.uint64(rows[i])], clock.early[slot], 0
    times, before = between(clock.times, start, start + len(row)), clock.before[i]
    for j in range(0, len(row), LANES):
        do_not_unroll()
        size = append_lanes(out, size, load(row, j, 0), lanes_below(load(times, j, before), before))
    return between(out, 0, size), between(bits, 0, 0)


@primitive
def _keep_early(
    graph: RowSets, u: int, v: int, clock: _Clock | None, i: int, common: Array, size: int
) -> int:
    """Keeps the common neighbours that both rows had before pair i's time, and counts them."""
    if clock is None:
        return size
    if clock.filters_rows:
        return size
    kept, (a, _), (b, _) = 0, row_of(graph, u), row_of(graph, v)
    for j in range(size):
        do_not_unroll()
        w = common[j]
        first, second = graph.rowptr[u] + _place(a, w), graph.rowptr[v] + _place(b, w)
        latest = max(clock.times[np.uint64(first)], clock.times[np.uint64(second)])
        common[j] = w if latest < clock.before[i] else -1
    for j in range(0, size, LANES):
        do_not_unroll()
        block = load(between(common, 0, size), j, -1)
        kept = append_lanes(common, kept, block, ~lanes_below(block, 0) & (2**LANES - 1))
    return kept


@primitive
def _place(row: Array, w: int) -> int:
    """The index of w in a row that holds it."""
    if len(row) > 4 * LANES:
        return lower_bound(row, np.int64(0), len(row), w)
    place = 0
    for j in range(0, len(row), LANES):
        do_not_unroll()
        place += count_ones(lanes_below(load(row, j, w), w))
    return place


@kernel
def _count(
    thread: int,
    start: int,
    stop: int,
    left: RowSets,
    source: Array,
    right: RowSets,
    target: Array,
    clock: _Clock | None,
    caps: tuple[int, int, int],
    common: _Common,
    rowptrs: tuple[Array, ...],
) -> None:
    free, end = common.free[thread, 0], common.free[thread, 1]
    for i in range(start, stop):
        a, a_bits = _row(left, source, i, clock, 2 * thread)
        b, b_bits = _row(right, target, i, clock, 2 * thread + 1)
        at = -1
        if clock is None and len(a_bits) and len(b_bits):
            size = count_shared_bits(a_bits, b_bits)
        else:
            room = between(common.stash, free, end)
            size = intersect(a, a_bits, b, b_bits, room)
            size = _keep_early(left, source[i], target[i], clock, i, room, size)
            if free + size + common.reserve <= end:
                at, free = free, free + size
        common.size[i], common.at[i] = size, at
        if caps[0] != _SKIP:
            rowptrs[0][i + 1] = smaller(size, caps[0])
        if caps[1] != _SKIP:
            rowptrs[1][i + 1] = smaller(len(a) - size, caps[1])
        if caps[2] != _SKIP:
            rowptrs[2][i + 1] = smaller(len(b) - size, caps[2])
    common.free[thread, 0] = free


@kernel
def _fill_common(
    thread: int,
    start: int,
    stop: int,
    left: RowSets,
    source: Array,
    right: RowSets,
    target: Array,
    clock: _Clock | None,
    common: _Common,
    scratch: Array,
    sample: _Sample | None,
    out: _Out,
) -> None:
    """Writes what both ends of each pair have."""
    space, col = scratch[thread], between(out.col, 0, out.rowptr[stop])
    _set_to_one(between(out.values, out.rowptr[start], len(col)))
    for i in range(start, stop):
        at = common.at[i]
        if at >= 0:
            found = between(common.stash, at, at + common.size[i])
        else:
            a, a_bits = _row(left, source, i, clock, 2 * thread)
            b, b_bits = _row(right, target, i, clock, 2 * thread + 1)
            size = intersect(a, a_bits, b, b_bits, space)
            size = _keep_early(left, source[i], target[i], clock, i, space, size)
            found = between(space, 0, size)
        _write(found, i, sample, thread, col, out)


@kernel
def _fill_residual(
    thread: int,
    start: int,
    stop: int,
    left: RowSets,
    source: Array,
    right: RowSets,
    target: Array,
    clock: _Clock | None,
    common: _Common,
    scratch: Array,
    sample: _Sample | None,
    out: _Out,
) -> None:
    """Writes what only each pair's source has."""
    space, col = scratch[thread], between(out.col, 0, out.rowptr[stop])
    _set_to_one(between(out.values, out.rowptr[start], len(col)))
    for i in range(start, stop):
        a, a_bits = _row(left, source, i, clock, 2 * thread)
        at = common.at[i]
        if at >= 0:  # a - b equals a - (a & b), which is less to read
            b, b_bits = between(common.stash, at, at + common.size[i]), between(a_bits, 0, 0)
        else:
            b, b_bits = _row(right, target, i, clock, 2 * thread + 1)
        found = between(space, 0, subtract(a, a_bits, b, b_bits, space))
        _write(found, i, sample, thread, col, out)


@primitive
def _set_to_one(values: Array) -> None:
    for j in range(len(values)):
        values[j] = 1


@primitive
def _write(
    found: Array, i: int, sample: _Sample | None, thread: int, col: Array, out: _Out
) -> None:
    """Writes pair i's set, or a sample of it, to `col`, which ends where this chunk does.

    Where `sample` is None, Numba compiles no sampling.
    """
    at = out.rowptr[np.uint64(i)]
    if sample is not None and len(found) > sample.cap:
        stream = random_word(random_word(sample.seed, np.int64(0)), i)
        draw_distinct(stream, len(found), sample.cap, sample.picks, thread)
        kept, chosen, scales = sample.picks.ordered[thread], col[at:], out.values[at:]
        for j in range(sample.cap):
            chosen[j], scales[j] = found[np.uint64(kept[j])], len(found) / sample.cap
    else:
        copy(found, col, at)
