# Triton reads an annotation as the argument's machine type, so only constants carry one.
# mypy: allow-untyped-defs
"""The Triton programs. Of each pair of rows, they *read* one and search the other.

A *strip* is up to WIDTH consecutive entries of a row that is read, and a program takes a tile of
SIZE strips. A hub's row is cut into many strips and short rows share a tile, so no program has
more entries than another. `stripptr` holds each pair's first strip.

With SHARED they look for a & b, and read the shorter row. Without, for a - b, and read a.
"""

import triton
import triton.language as tl

# Triton would otherwise compile again for a count of 1, a multiple of 16, or an unaligned vector.
_program = triton.jit(do_not_specialize=["source", "target", "pairs", "strips", "columns"])


# fmt: off
@triton.jit
def _block(SIZE: tl.constexpr, count):
    """This program's part of `range(count)`, and which of its indices exist."""
    index = tl.program_id(0).to(tl.int64) * SIZE + tl.arange(0, SIZE)
    return index, index < count


@triton.jit
def _span(rowptr, rows, live):
    row = tl.load(rows, mask=live, other=0)
    start = tl.load(rowptr + row, mask=live, other=0)
    return start, tl.load(rowptr + row + 1, mask=live, other=0) - start


@triton.jit
def _rows(a_rowptr, a_col, source, b_rowptr, b_col, target, pair, live, SHARED: tl.constexpr):
    """The address and length of the row that is read, then of the row that is searched."""
    a_start, a_length = _span(a_rowptr, source + pair, live)
    b_start, b_length = _span(b_rowptr, target + pair, live)
    a, b = a_col + a_start, b_col + b_start
    if SHARED:
        a, b = tl.where(a_length > b_length, b, a), tl.where(a_length > b_length, a, b)
        a_length, b_length = tl.minimum(a_length, b_length), tl.maximum(a_length, b_length)
    return a, a_length, b, b_length


@triton.jit
def _rank(values, size, wanted, live):
    """How many of `size` sorted values are at most `wanted`."""
    size = size.to(wanted.dtype)
    below, longest = tl.zeros_like(wanted), tl.max(size)
    while longest > 0:  # the answer is in [below, below + size]
        half = size - (size >> 1)
        probing = live & (size > 0)
        seen = tl.load(values + (below + half - 1), mask=probing, other=0)
        below += tl.where(probing & (seen <= wanted), half, 0)
        size = size >> 1
        longest = longest >> 1
    return below


@triton.jit
def _search(values, size, wanted, live):
    """Whether `wanted` is among `size` sorted values, and if so where."""
    at = _rank(values, size, wanted, live) - 1
    possible = live & (at >= 0)
    return possible & (tl.load(values + at, mask=possible, other=0) == wanted), at


@triton.jit
def _owner(stripptr, pairs, strip, live):
    return _rank(stripptr + 1, tl.zeros_like(strip) + pairs, strip, live)


@triton.jit
def _offsets(stripptr, pair, strip, live, WIDTH: tl.constexpr):
    """The place of each entry of a tile in its row."""
    first = (strip - tl.load(stripptr + pair, mask=live, other=0)) * WIDTH
    return first[:, None] + tl.arange(0, WIDTH)[None, :]


@triton.jit
def _compare(a, a_length, b, b_length, offset):
    """The entries of a tile, whether each exists, and whether the other row has it too."""
    inside = offset < a_length[:, None]
    wanted = tl.load(a[:, None] + offset, mask=inside, other=0)
    found, _ = _search(b[:, None], b_length[:, None], wanted, inside)
    return wanted, inside, found


@_program
def count_strips(
    a_rowptr, a_col, source, b_rowptr, b_col, target, pairs, stripptr,
    SHARED: tl.constexpr, SIZE: tl.constexpr, WIDTH: tl.constexpr,
):
    """Writes 0 and then each pair's number of strips, ready to be summed up."""
    pair, live = _block(SIZE, pairs)
    _, length, _, _ = _rows(a_rowptr, a_col, source, b_rowptr, b_col, target, pair, live, SHARED)
    tl.store(stripptr, 0)
    tl.store(stripptr + 1 + pair, (length + (WIDTH - 1)) // WIDTH, mask=live)


@_program
def mark(
    a_rowptr, a_col, source, b_rowptr, b_col, target, pairs, stripptr, strips, notes, keptptr,
    SHARED: tl.constexpr, SIZE: tl.constexpr, WIDTH: tl.constexpr,
):
    """Notes each strip's pair and, in the low WIDTH bits, which entries it keeps; counts those."""
    strip, live = _block(SIZE, strips)
    pair = _owner(stripptr, pairs, strip, live)
    a, m, b, n = _rows(a_rowptr, a_col, source, b_rowptr, b_col, target, pair, live, SHARED)
    _, inside, kept = _compare(a, m, b, n, _offsets(stripptr, pair, strip, live, WIDTH))
    if not SHARED:
        kept = inside ^ kept
    bits = tl.sum(kept.to(tl.uint32) << tl.arange(0, WIDTH)[None, :].to(tl.uint32), axis=1)
    tl.store(notes + strip, pair << WIDTH | bits.to(tl.int64), mask=live)
    tl.store(keptptr, 0)
    tl.store(keptptr + 1 + strip, tl.sum(kept.to(tl.int32), axis=1), mask=live)


@_program
def write(
    a_rowptr, a_col, source, b_rowptr, b_col, target, pairs, stripptr, strips, notes, keptptr,
    col, values, SHARED: tl.constexpr, SIZE: tl.constexpr, WIDTH: tl.constexpr,
):
    """Packs the entries that each strip keeps, from `keptptr[strip]` on, with the value 1."""
    strip, live = _block(SIZE, strips)
    note = tl.load(notes + strip, mask=live, other=0)
    pair, kept = note >> WIDTH, (note.to(tl.int32)[:, None] >> tl.arange(0, WIDTH)[None, :]) & 1
    a, _, _, _ = _rows(a_rowptr, a_col, source, b_rowptr, b_col, target, pair, live, SHARED)
    entry = tl.load(a[:, None] + _offsets(stripptr, pair, strip, live, WIDTH), mask=kept > 0)
    at = tl.load(keptptr + strip, mask=live, other=0)[:, None] + tl.cumsum(kept, axis=1) - 1
    tl.store(col + at, entry, mask=kept > 0)
    tl.store(values + at, 1.0, mask=kept > 0)


@_program
def add_up(
    a_rowptr, a_col, source, b_rowptr, b_col, target, pairs, stripptr, strips, weights, columns,
    sums, KINDS: tl.constexpr, SHARED: tl.constexpr, SIZE: tl.constexpr, WIDTH: tl.constexpr,
):
    """Adds to `sums` [1 + KINDS, pairs] each strip's hits, then their weight of each kind."""
    strip, live = _block(SIZE, strips)
    pair = _owner(stripptr, pairs, strip, live)
    a, m, b, n = _rows(a_rowptr, a_col, source, b_rowptr, b_col, target, pair, live, SHARED)
    wanted, _, found = _compare(a, m, b, n, _offsets(stripptr, pair, strip, live, WIDTH))
    hits = tl.sum(found.to(tl.int32), axis=1)
    sums += pair
    tl.atomic_add(sums, hits.to(tl.float64), mask=hits > 0, sem="relaxed")
    for _kind in tl.static_range(KINDS):
        sums += pairs
        weight = tl.sum(tl.load(weights + wanted, mask=found, other=0.0), axis=1)
        tl.atomic_add(sums, weight, mask=hits > 0, sem="relaxed")
        weights += columns


@_program
def find(rowptr, col, source, target, pairs, positions, SIZE: tl.constexpr):
    """Writes the position of each entry (source, target), or -1."""
    pair, live = _block(SIZE, pairs)
    start, length = _span(rowptr, source + pair, live)
    found, at = _search(col + start, length, tl.load(target + pair, mask=live, other=0), live)
    tl.store(positions + pair, tl.where(found, start + at, -1), mask=live)
# fmt: on
