"""Samples of rows: one pass sizes them, another draws them."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...interface import Draw, Pattern, Rows
from ..primitives.arrays import NO_IDS, accumulate
from ..primitives.draws import Picks, allocate_picks, draw_distinct, random_word
from ..primitives.rows import longest_row
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..runtime.memory import allocate
from ..structure import gaps_between
from ..vector.words import prefetch
from .choices import add_up, draw_repeated, draw_weighted, keep_whole, step_over

_AHEAD = 32
#: Columns are read for this many rows at a time, so that their cache misses overlap.
_GROUP = 64


class _Job(NamedTuple):
    rowptr: Array
    col: Array
    rows: Array
    gaps: Array  # hidden positions
    weights: Array  # empty for uniform draws
    k: int
    keep_short: bool
    reweight: bool
    seed: int


class _Out(NamedTuple):
    rowptr: Array
    position: Array
    col: Array  # may be the same memory as `position`
    factor: Array  # empty if nobody needs factors


def sample(pattern: Pattern, rows: Tensor, draw: Draw, seed: int) -> tuple[Rows, Tensor | None]:
    k, count, longest = draw.count, len(rows), pattern.cached(longest_row)
    gaps = NO_IDS if draw.hidden is None else draw.hidden.numpy()
    weights = np.empty(0) if draw.weights is None else draw.weights.numpy()
    flags = bool(draw.keep_short), bool(draw.reweight)
    source = pattern.col.numpy()
    job = _Job(pattern.rowptr.numpy(), source, rows.numpy(), gaps, weights, k, *flags, seed)
    per_row = k if draw.replace else min(k, len(source) / max(pattern.shape[0], 1))
    chunks = Chunks(count, count * (10 + 10 * per_row) + 20 * len(weights))
    picks = allocate_picks(chunks, longest, k + 1, source.dtype)
    dtype = np.float64 if draw.factor_dtype == torch.float64 else np.float32

    rowptr = allocate(count + 1, np.int64)
    space: tuple = (picks,)
    if draw.replace:  # how many entries are distinct is known only by drawing them
        fill = _with_replacement
        space += chunks.scratch(longest, np.int64, zeroed=True), chunks.scratch(longest, np.float64)
        chunks.run(fill, job, _Out(rowptr, NO_IDS, NO_IDS, np.empty(0, dtype)), *space, True)
        space += (False,)
    else:
        fill = _weighted if len(weights) else _uniform
        space += (chunks.scratch(min(longest, k + 1), np.float64),) if len(weights) else ()
        Chunks(count, count * (60 if len(gaps) else 3)).run(_count, job, rowptr)

    col = allocate(accumulate(rowptr), np.int64)
    position = allocate(len(col), np.int64) if draw.positions else col
    factor = allocate(len(col) if draw.factor_dtype else 0, dtype)
    chunks.run(fill, job, _Out(rowptr, position, col, factor), *space)
    values = torch.from_numpy(factor) if draw.factor_dtype else None
    result = Rows(torch.from_numpy(rowptr), torch.from_numpy(col), values)
    return result, torch.from_numpy(position) if draw.positions else None


@primitive
def _visible(job: _Job, i: int) -> tuple[int, int, Array]:
    """Where row i starts, how many entries it shows, and its hidden positions."""
    if i + _AHEAD < len(job.rows):
        prefetch(job.rowptr, job.rows[i + _AHEAD])
    begin, end = job.rowptr[job.rows[i]], job.rowptr[job.rows[i] + 1]
    first, last = gaps_between(job.gaps, begin, end) if len(job.gaps) else (0, 0)
    return begin, end - begin - (last - first), job.gaps[first:last]


@primitive
def _share(out: _Out, i: int) -> tuple[Array, Array]:
    begin, end = out.rowptr[i], out.rowptr[i + 1]
    return out.position[begin:end], out.factor[begin:end]


@primitive
def _read_columns(job: _Job, out: _Out, start: int, stop: int) -> None:
    begin, end = out.rowptr[start], out.rowptr[stop]
    positions, columns = out.position[begin:end], out.col[begin:end]
    for j in range(len(positions)):
        columns[j] = job.col[np.uint64(positions[j])]


@kernel
def _count(thread: int, start: int, stop: int, job: _Job, sizes: Array) -> None:
    for i in range(start, stop):
        sizes[i + 1] = min(_visible(job, i)[1], job.k)


@kernel
def _uniform(thread: int, start: int, stop: int, job: _Job, out: _Out, picks: Picks) -> None:
    unread = start
    for i in range(start, stop):
        begin, n, gaps = _visible(job, i)
        positions, factors = _share(out, i)
        if n <= job.k:
            keep_whole(begin, positions, factors)
        else:
            draw_distinct(random_word(job.seed, i), n, job.k, picks, thread)
            for j in range(len(positions)):
                positions[j] = begin + picks.ordered[thread, j]
            for j in range(len(factors)):
                factors[j] = n / job.k if job.reweight else 1.0
        step_over(gaps, positions)
        if i + 1 - unread == _GROUP:
            _read_columns(job, out, unread, i + 1)
            unread = i + 1
    _read_columns(job, out, unread, stop)


@kernel
def _weighted(
    thread: int, start: int, stop: int, job: _Job, out: _Out, picks: Picks, heaps: Array
) -> None:
    for i in range(start, stop):
        begin, n, _ = _visible(job, i)
        positions, factors = _share(out, i)
        if n <= job.k:
            keep_whole(begin, positions, factors)
            continue
        weights, stream = job.weights[begin : begin + n], random_word(job.seed, i)
        cutoff = draw_weighted(stream, weights, job.k, picks, thread, heaps[thread])
        for j, pick in enumerate(picks.ordered[thread][: job.k]):
            positions[j] = begin + pick
            if len(factors):
                chance = -math.expm1(-math.exp(math.log(weights[pick]) - cutoff))
                factors[j] = 1 / chance if job.reweight else 1.0
    _read_columns(job, out, start, stop)


@kernel
def _with_replacement(
    thread: int,
    start: int,
    stop: int,
    job: _Job,
    out: _Out,
    picks: Picks,
    tallies: Array,
    sums: Array,
    count_only: bool,
) -> None:
    tally, cumulative = tallies[thread], sums[thread]
    for i in range(start, stop):
        begin, n, gaps = _visible(job, i)
        weights, stream = job.weights[begin : begin + n], random_word(job.seed, i)
        whole = n == 0 or (job.keep_short and n <= job.k)
        largest, total = add_up(weights, cumulative)
        draws, sums_so_far = 0 if whole else job.k, cumulative[: len(weights)]
        size = draw_repeated(stream, n, draws, sums_so_far, picks, thread, tally)
        kept = picks.ordered[thread][:size]

        if count_only:
            out.rowptr[i + 1] = n if whole else size
        else:
            positions, factors = _share(out, i)
            if whole:
                keep_whole(begin, positions, factors)
            for j, pick in enumerate(kept[: len(positions)]):
                positions[j] = begin + pick
                if len(factors):
                    chance = weights[pick] / largest / total if len(weights) else 1 / n
                    factors[j] = tally[pick] / (job.k * chance if job.reweight else 1.0)
            step_over(gaps, positions)
        for pick in kept:
            tally[pick] = 0
    if not count_only:
        _read_columns(job, out, start, stop)
