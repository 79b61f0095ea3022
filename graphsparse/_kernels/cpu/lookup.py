"""Looking ids up: in a range, in a pattern, or among those seen before."""

import numpy as np
import torch
from torch import Tensor

from ..interface import Pattern
from .primitives.arrays import GROUP, drop_repeats, lower_bounds
from .primitives.draws import random_word
from .runtime.chunks import Chunks
from .runtime.jit import Array, kernel, primitive
from .runtime.memory import allocate
from .vector.words import between, choose, prefetch

_AHEAD = 16


def in_range(ids: Tensor, bound: int) -> bool:
    """Read as unsigned, a negative id is too large."""
    return ids.numel() == 0 or int(ids.numpy().view(np.uint64).max()) < bound


def equal(a: Tensor, b: Tensor) -> bool:
    chunks = Chunks(len(a), len(a) // 4)
    differences = chunks.scratch(1, np.int64, zeroed=True)
    chunks.run(_compare, a.contiguous().numpy(), b.numpy(), differences)
    return not differences.any()


def find(pattern: Pattern, row: Tensor, col: Tensor) -> Tensor:
    if len(pattern.col) == 0:
        return torch.full_like(row, -1)
    positions = allocate(len(row), np.int64)
    arrays = (x.numpy() for x in (pattern.rowptr, pattern.col, row, col))
    chunks = Chunks(len(row), 40 * len(row))
    chunks.run(_find, *arrays, chunks.scratch(GROUP, np.int64), positions)
    return torch.from_numpy(positions)


def distinct(keys: Tensor) -> Tensor:
    ordered = np.sort(keys.numpy())  # vectorised, unlike torch's sort and np.unique
    return torch.from_numpy(ordered[: drop_repeats(ordered)])


def relabel(known: Tensor, ids: Tensor, bound: int) -> tuple[Tensor, Tensor]:
    total = len(known) + len(ids)
    # A slot for every possible id, where that costs little more than hashing them would.
    hashed = bound > 16 * total
    slots = 1 << (2 * total).bit_length() if hashed else bound
    table = np.zeros(slots, np.int32 if total < 2**31 - 1 else np.int64)
    seen = allocate(total if hashed else 0, np.int64)
    labels, first = allocate(len(ids), np.int64), allocate(len(ids) + 1, np.int64)
    count = _relabel(known.numpy(), ids.numpy(), table, seen, labels, first)
    return torch.from_numpy(labels), torch.from_numpy(first[:count])


@kernel
def _compare(thread: int, start: int, stop: int, a: Array, b: Array, differences: Array) -> None:
    a, b, bits = between(a, start, stop), between(b, start, stop), 0
    for i in range(len(a)):
        bits |= a[i] ^ b[i]
    differences[thread, 0] |= bits


@kernel
def _find(
    thread: int,
    start: int,
    stop: int,
    rowptr: Array,
    col: Array,
    row: Array,
    wanted: Array,
    scratch: Array,
    out: Array,
) -> None:
    ends = scratch[thread]
    for first in range(start, stop, GROUP):
        last = min(first + GROUP, stop)
        rows, keys, at = row[first:last], wanted[first:last], out[first:last]
        for i in range(len(at)):
            at[i], ends[i] = rowptr[rows[i]], rowptr[rows[i] + 1]
            prefetch(col, at[i])
        lower_bounds(col, at, ends, keys)
        for i in range(len(at)):
            found = (at[i] < ends[i]) & (col[min(at[i], len(col) - 1)] == keys[i])
            at[i] = choose(found, at[i], -1)


@primitive
def _home(key: int, table: Array, seen: Array) -> int:
    return random_word(key, np.int64(1)) & (len(table) - 1) if len(seen) else key


@kernel
def _relabel(
    known: Array, ids: Array, table: Array, seen: Array, labels: Array, first: Array
) -> int:
    """`table` holds labels plus one. If it is hashed, `seen` holds each label's id."""
    count = 0
    for keys in (known, ids):
        is_known, offset = count < len(known), count
        for i, key in enumerate(keys):
            if i + _AHEAD < len(keys):
                prefetch(table, _home(keys[i + _AHEAD], table, seen))
            slot = _home(key, table, seen)
            if len(seen):
                while table[slot] and seen[table[slot] - 1] != key:
                    slot = (slot + 1) & (len(table) - 1)
                seen[count] = key
            is_new = table[slot] == 0
            table[slot] += is_new * (count + 1)
            if not is_known:
                labels[i], first[count - offset] = table[slot] - 1, i
            count += is_new | is_known
    return count - len(known)
