# Triton reads an annotation as the argument's machine type, so only constants carry one.
# mypy: allow-untyped-defs
"""The Triton programs. Each works on a tile of HEIGHT *strips*.

A strip is up to WIDTH consecutive entries of one row. A hub's row is cut into many strips and
short rows share a tile, so no program has more entries than another. Each strip writes its own
results: there are no atomics.

All programs start with the same arguments: each strip's row, each row's first strip, the number of
strips, and the three arrays of the rows' `Spans`. `long_*` are the `Spans` that are searched.
"""

import triton
import triton.language as tl

# Triton would otherwise compile again for a count of 1, and for a multiple of 16.
_program = triton.jit(do_not_specialize=["count"])


@triton.jit
def _tile(owner, stripptr, count, length, HEIGHT: tl.constexpr, WIDTH: tl.constexpr):
    """This program's strips and their rows; each entry's offset in its row, and if it exists."""
    strip = tl.program_id(0).to(tl.int64) * HEIGHT + tl.arange(0, HEIGHT)
    row = tl.load(owner + strip, mask=strip < count, other=0)
    offset = (strip - tl.load(stripptr + row))[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    inside = offset < tl.load(length + row, mask=strip < count, other=0)[:, None]
    return strip, row, offset, inside


@triton.jit
def _search(values, size, wanted, inside):
    """How many of a strip's `size` sorted values are at most `wanted`, and if the last is it."""
    values, size = values[:, None], size.to(wanted.dtype)[:, None]
    below = tl.zeros_like(wanted)
    longest = tl.max(size)
    while longest > 0:  # the answer is in [below, below + size]
        half = size - (size >> 1)
        probing = inside & (size > 0)
        seen = tl.load(values + (below + half - 1), mask=probing, other=0)
        below += tl.where(probing & (seen <= wanted), half, 0)
        size = size >> 1
        longest = longest >> 1
    possible = inside & (below > 0)
    return below, possible & (tl.load(values + (below - 1), mask=possible, other=0) == wanted)


# fmt: off
@_program
def find_common(
    owner, stripptr, count, col, start, length, long_col, long_start, long_length,
    ranks, tallies, HEIGHT: tl.constexpr, WIDTH: tl.constexpr,
):
    """Writes each entry's rank in the long row, from 1, or 0 if absent; counts a strip's hits."""
    strip, row, offset, inside = _tile(owner, stripptr, count, length, HEIGHT, WIDTH)
    wanted = tl.load(col + tl.load(start + row)[:, None] + offset, mask=inside, other=0)
    long_row = long_col + tl.load(long_start + row)
    rank, found = _search(long_row, tl.load(long_length + row), wanted, inside)
    slot = strip[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    tl.store(ranks + slot, tl.where(found, rank, 0), mask=inside)
    tl.store(tallies + strip, tl.sum(found.to(tl.int32), axis=1), mask=strip < count)


@_program
def write_common(
    owner, stripptr, count, col, start, length, long_start, ranks, hitptr, out, here, there,
    LOCATE: tl.constexpr, HEIGHT: tl.constexpr, WIDTH: tl.constexpr,
):
    """Packs each strip's hits from `hitptr[strip]` on: columns and, to LOCATE, both positions."""
    strip, row, offset, inside = _tile(owner, stripptr, count, length, HEIGHT, WIDTH)
    slot = strip[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    rank = tl.load(ranks + slot, mask=inside, other=0)
    found = rank > 0
    first = tl.load(hitptr + strip, mask=strip < count, other=0)
    at = first[:, None] + tl.cumsum(found.to(tl.int32), axis=1) - 1
    position = tl.load(start + row)[:, None] + offset
    tl.store(out + at, tl.load(col + position, mask=found, other=0), mask=found)
    if LOCATE:
        tl.store(here + at, position, mask=found)
        tl.store(there + at, tl.load(long_start + row)[:, None] + rank - 1, mask=found)


@_program
def write_residual(
    owner, stripptr, count, col, start, length, gapptr, gaps, rowptr, out,
    HEIGHT: tl.constexpr, WIDTH: tl.constexpr,
):
    """Copies each entry that is no gap, moved up by the number of its row's gaps before it."""
    _, row, offset, inside = _tile(owner, stripptr, count, length, HEIGHT, WIDTH)
    position = tl.load(start + row)[:, None] + offset
    first = tl.load(gapptr + row)
    passed, is_gap = _search(gaps + first, tl.load(gapptr + row + 1) - first, position, inside)
    kept = inside ^ is_gap  # only an entry that exists can be a gap
    at = tl.load(rowptr + row)[:, None] + offset - passed
    tl.store(out + at, tl.load(col + position, mask=kept, other=0), mask=kept)


@_program
def sum_common(
    owner, stripptr, count, col, start, length, long_col, long_start, long_length,
    weights, num_columns, sums, KINDS: tl.constexpr, HEIGHT: tl.constexpr, WIDTH: tl.constexpr,
):
    """Fills `sums` [1 + KINDS, count]: each strip's hits, then their total weight of each kind."""
    strip, row, offset, inside = _tile(owner, stripptr, count, length, HEIGHT, WIDTH)
    wanted = tl.load(col + tl.load(start + row)[:, None] + offset, mask=inside, other=0)
    long_row = long_col + tl.load(long_start + row)
    _, found = _search(long_row, tl.load(long_length + row), wanted, inside)
    sums += strip
    tl.store(sums, tl.sum(found.to(tl.int32), axis=1).to(tl.float64), mask=strip < count)
    for _kind in tl.static_range(KINDS):
        sums += count
        weight = tl.load(weights + wanted, mask=found, other=0.0)
        tl.store(sums, tl.sum(weight, axis=1), mask=strip < count)
        weights += num_columns
# fmt: on
