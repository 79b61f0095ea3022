"""Random walks: uniform or weighted, and with node2vec's biases."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...interface import Pattern
from ..primitives.arrays import lower_bound
from ..primitives.draws import random_fraction, random_word
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..runtime.memory import allocate
from ..vector.words import between, choose, high_product, prefetch
from .choices import ZERO, add_up, draw_one

#: This many walks advance in lock step, so that their cache misses overlap.
_GROUP = 64
#: After this many rejected proposals, or as many as the row is long, a step reads the whole row.
_TRIES = 16


class _Terrain(NamedTuple):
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
        chunks.run(_uniform, rowptr, col, seed, out, chunks.scratch(_GROUP, np.int64))
    else:
        values = np.empty(0) if weights is None else weights.numpy()
        units = np.empty(0 if weights is None else pattern.shape[0])
        terrain = _Terrain(rowptr, col, values, allocate(len(values), np.float64), units, biases)
        if weights is not None:
            Chunks(pattern.shape[0], 4 * len(col), rowptr).run(_add_up_rows, terrain)
        Chunks(len(out), 80 * out.size).run(_biased, terrain, seed, out)
    return torch.from_numpy(out)


@kernel
def _uniform(
    thread: int, start: int, stop: int, rowptr: Array, col: Array, seed: int, out: Array, at: Array
) -> None:
    positions = at[thread]
    for first in range(start, stop, _GROUP):
        walks = out[first : min(first + _GROUP, stop)]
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
def _add_up_rows(thread: int, start: int, stop: int, terrain: _Terrain) -> None:
    for u in range(start, stop):
        begin, end = terrain.rowptr[u], terrain.rowptr[u + 1]
        terrain.units[u] = add_up(terrain.weights[begin:end], terrain.sums[begin:end])[0]


@kernel
def _biased(thread: int, start: int, stop: int, terrain: _Terrain, seed: int, out: Array) -> None:
    second_order = min(terrain.biases) < 1
    for first in range(start, stop, _GROUP):
        for step in range(1, out.shape[1]):
            for i in range(first, min(first + _GROUP, stop)):
                before = out[i, step - 2] if second_order and step > 1 else ZERO - 1
                stream = random_word(random_word(seed, step), i)
                out[i, step] = _next(terrain, before, out[i, step - 1], stream)
                prefetch(terrain.rowptr, out[i, step])


@primitive
def _position(terrain: _Terrain, u: int, v: int) -> int:
    end = terrain.rowptr[u + 1]
    at = lower_bound(terrain.col, terrain.rowptr[u], end, v)
    return at if at < end and terrain.col[at] == v else -1


@primitive
def _weight(terrain: _Terrain, u: int, at: int) -> float:
    """Of a position in row u, or of -1. It is at most 1."""
    if at < 0:
        return 0.0
    return terrain.weights[at] / terrain.units[u] if len(terrain.weights) else 1.0


@primitive
def _bias(terrain: _Terrain, before: int, v: int) -> float:
    back, near, far = terrain.biases
    if v == before or near == far:
        return back if v == before else far
    return near if _position(terrain, before, v) >= 0 else far


@primitive
def _next(terrain: _Terrain, before: int, u: int, stream: int) -> int:
    """Rejection sampling, with what exceeds the `base` bias proposed apart.

    That is the way back, and the neighbours of `before` if those are fewer. Among a hub's entries,
    few proposals would hit them.
    """
    begin, end = terrain.rowptr[u], terrain.rowptr[u + 1]
    row, sums = between(terrain.col, begin, end), terrain.sums[begin:end]
    total = sums[-1] if len(sums) else float(len(row))
    if total == 0:
        return u
    if before < 0:
        return row[draw_one(stream, ZERO, len(row), sums)] + ZERO
    back, near, far = terrain.biases
    nearby = between(terrain.col, terrain.rowptr[before], terrain.rowptr[before + 1])
    base = far if len(nearby) < total and near > 2 * far else max(near, far)
    of_row, of_nearby, of_back = base * total, max(near - base, 0.0) * len(nearby), 0.0
    if back > base:
        of_back = (back - base) * _weight(terrain, u, _position(terrain, u, before))
    tries = max(_TRIES, len(row))
    for at in range(0, 3 * tries, 3):
        part = random_fraction(stream, at) * (of_row + of_nearby + of_back)
        if part < of_row:
            v = row[draw_one(stream, at + 1, len(row), sums)] + ZERO
            if random_fraction(stream, at + 2) * base < _bias(terrain, before, v):
                return v
        elif part < of_row + of_nearby:
            v = nearby[high_product(random_word(stream, at + 1), len(nearby))] + ZERO
            chance = _weight(terrain, u, _position(terrain, u, v))
            if v != before and random_fraction(stream, at + 2) < chance:
                return v
        elif of_back:
            return before
    # Each entry replaces the choice so far with its share of the total so far.
    v, total = row[draw_one(stream, ZERO + 1, len(row), sums)] + ZERO, 0.0
    for j in range(len(row)):
        mass = _bias(terrain, before, row[j] + ZERO) * _weight(terrain, u, begin + j)
        total += mass
        if random_fraction(stream, 3 * tries + j) * total < mass:
            v = row[j] + ZERO
    return v
