"""Random walks: uniform or weighted, and with node2vec's biases."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...interface import Pattern
from ..primitives.arrays import GROUP, position_of
from ..primitives.draws import random_fraction, random_word
from ..runtime.chunks import Chunks
from ..runtime.jit import ONE, ZERO, Array, kernel, primitive
from ..runtime.memory import allocate
from ..vector.words import between, choose, high_product, prefetch
from .choices import add_up, draw_one

#: After this many rejected proposals, or as many as the row is long, a step reads the whole row.
_TRIES = 16


class _Job(NamedTuple):
    rowptr: Array
    col: Array
    weights: Array  # empty for uniform steps
    sums: Array  # of the weights, running within each row, in its unit
    units: Array  # each row's largest weight
    biases: tuple[float, float, float]


def walk(
    pattern: Pattern,
    starts: Tensor,
    length: int,
    weights: Tensor | None,
    biases: tuple[float, float, float],
    seed: int,
) -> Tensor:
    rowptr, col = pattern.rowptr.numpy(), pattern.col.numpy()
    out = allocate((len(starts), length + 1), np.int64)
    out[:, 0] = starts.numpy()
    if len(col) == 0:
        out[:] = out[:, :1]
    elif weights is None and min(biases) == 1:
        chunks = Chunks(len(out), 8 * out.size)
        chunks.run(_uniform, rowptr, col, seed, out, chunks.scratch(GROUP, np.int64))
    else:
        values = np.empty(0) if weights is None else weights.numpy()
        units = np.empty(0 if weights is None else pattern.shape[0])
        job = _Job(rowptr, col, values, allocate(len(values), np.float64), units, biases)
        if weights is not None:
            Chunks(pattern.shape[0], 4 * len(col), rowptr).run(_add_up_rows, job)
        Chunks(len(out), 80 * out.size).run(_biased, job, seed, out)
    return torch.from_numpy(out)


@kernel
def _uniform(
    thread: int, start: int, stop: int, rowptr: Array, col: Array, seed: int, out: Array, at: Array
) -> None:
    positions = at[thread]
    for first in range(start, stop, GROUP):
        walks = out[first : min(first + GROUP, stop)]
        for step in range(1, out.shape[1]):
            stream = random_word(seed, step)
            for i in range(len(walks)):
                u = walks[i, step - 1]
                begin, end = rowptr[np.uint64(u)], rowptr[np.uint64(u + 1)]
                position = begin + high_product(random_word(stream, first + i), end - begin)
                prefetch(col, position)
                positions[i] = choose(begin < end, position, -1)
            for i in range(len(walks)):
                v = np.int64(col[np.uint64(max(positions[i], 0))])
                walks[i, step] = choose(positions[i] < 0, walks[i, step - 1], v)
                prefetch(rowptr, v)


@kernel
def _add_up_rows(thread: int, start: int, stop: int, job: _Job) -> None:
    for u in range(start, stop):
        begin, end = job.rowptr[u], job.rowptr[u + 1]
        job.units[u] = add_up(job.weights[begin:end], job.sums[begin:end])[0]


@kernel
def _biased(thread: int, start: int, stop: int, job: _Job, seed: int, out: Array) -> None:
    second_order = min(job.biases) < 1
    for first in range(start, stop, GROUP):
        for step in range(1, out.shape[1]):
            for i in range(first, min(first + GROUP, stop)):
                before = out[i, step - 2] if second_order and step > 1 else -ONE
                stream = random_word(random_word(seed, step), i)
                out[i, step] = _next(job, before, out[i, step - 1], stream)
                prefetch(job.rowptr, out[i, step])


@primitive
def _weight(job: _Job, u: int, at: int) -> float:
    """Of a position in row u, or of -1. It is at most 1."""
    if at < 0:
        return 0.0
    return job.weights[at] / job.units[u] if len(job.weights) else 1.0


@primitive
def _bias(job: _Job, before: int, v: int) -> float:
    back, near, far = job.biases
    if v == before or near == far:
        return back if v == before else far
    return near if position_of(job.rowptr, job.col, before, v) >= 0 else far


@primitive
def _next(job: _Job, before: int, u: int, stream: int) -> int:
    """Rejection sampling, with what exceeds the `base` bias proposed apart.

    That is the way back, and the neighbours of `before` if those are fewer. Among a hub's entries,
    few proposals would hit them.
    """
    begin, end = job.rowptr[u], job.rowptr[u + 1]
    row, sums = between(job.col, begin, end), job.sums[begin:end]
    total = sums[-1] if len(sums) else float(len(row))
    if total == 0:
        return u
    if before < 0:
        return row[draw_one(stream, ZERO, len(row), sums)] + ZERO
    back, near, far = job.biases
    nearby = between(job.col, job.rowptr[before], job.rowptr[before + 1])
    base = far if len(nearby) < total and near > 2 * far else max(near, far)
    of_row, of_nearby, of_back = base * total, max(near - base, 0.0) * len(nearby), 0.0
    if back > base:
        of_back = (back - base) * _weight(job, u, position_of(job.rowptr, job.col, u, before))
    tries = max(_TRIES, len(row))
    for at in range(0, 3 * tries, 3):
        part = random_fraction(stream, at) * (of_row + of_nearby + of_back)
        if part < of_row:
            v = row[draw_one(stream, at + 1, len(row), sums)] + ZERO
            if random_fraction(stream, at + 2) * base < _bias(job, before, v):
                return v
        elif part < of_row + of_nearby:
            v = nearby[high_product(random_word(stream, at + 1), len(nearby))] + ZERO
            chance = _weight(job, u, position_of(job.rowptr, job.col, u, v))
            if v != before and random_fraction(stream, at + 2) < chance:
                return v
        elif of_back:
            return before
    # Each entry replaces the choice so far with its share of the total so far.
    v, total = row[draw_one(stream, ONE, len(row), sums)] + ZERO, 0.0
    for j in range(len(row)):
        mass = _bias(job, before, row[j] + ZERO) * _weight(job, u, begin + j)
        total += mass
        if random_fraction(stream, 3 * tries + j) * total < mass:
            v = row[j] + ZERO
    return v
