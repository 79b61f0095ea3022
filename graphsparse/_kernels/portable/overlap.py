"""Common and residual sets of pairs of rows, a chunk of pairs at a time.

Only the shorter row of a pair is read in full. A residual set is its row less the positions of
the common one, so a sample of it is drawn without ever listing it.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from ..interface import Caps, Pattern, Rows
from .draws import generator_for, uniform_picks
from .sets import Matches, end_to_end, match, without
from .spans import Spans, chunks, count_from, owners, pointers, shorter_first, spans_of, step_over


def overlap(
    left: Pattern,
    source: Tensor,
    right: Pattern,
    target: Tensor,
    caps: Caps,
    seed: int,
    common_of: Callable[[Pattern, Tensor, Pattern, Tensor, bool], Matches] | None = None,
) -> list[Rows]:
    """`common_of` is another back end's way to do `_common`."""
    # No row has more entries than there are columns, so a cap of that many drops nothing.
    width = left.shape[1]
    limits = {part: min(cap, width) for part, cap in enumerate(caps) if cap is not None}
    if len(source) == 0:
        return [_joined([(source, source)], cap, width) for cap in limits.values()]

    generator = generator_for(seed, source.device)
    a, b = spans_of(left, source), spans_of(right, target)
    residuals = {part: rows for part, rows in ((1, a), (2, b)) if part in limits}
    work = torch.minimum(a.length, b.length)
    for part, rows in residuals.items():
        work += rows.length.clamp(max=limits[part])

    pieces: dict[int, list[tuple[Tensor, Tensor]]] = {part: [] for part in limits}
    for chunk in chunks(work):
        if common_of is None:
            common = _common(a.part(chunk), b.part(chunk), bool(residuals))
        else:
            common = common_of(left, source[chunk], right, target[chunk], bool(residuals))
        shared = common.rowptr.diff()
        if 0 in limits:
            col = common.col
            if limits[0] < width:
                _, row, offset = uniform_picks(shared, limits[0], generator)
                col = col[common.rowptr[row] + offset]
            pieces[0].append((shared, col))
        for part, every_row in residuals.items():
            rows, gaps = every_row.part(chunk), common.positions[part - 1]
            if limits[part] < width:
                col = _sample_without(rows, common.rowptr, gaps, limits[part], generator)
            else:
                col = without(rows, common.rowptr, gaps)
            pieces[part].append((rows.length - shared, col))
    return [_joined(pieces.pop(part), cap, width) for part, cap in limits.items()]


def _common(a: Spans, b: Spans, locate: bool) -> Matches:
    """The common sets, with their positions in a and in b whichever row is the shorter."""
    swap = a.length > b.length
    if a.col is b.col:
        common = match(*shorter_first(a, b), locate)
        if not locate:
            return common
        swap = swap.index_select(0, owners(common.rowptr.diff(), len(common.col)))
        here, there = common.positions
        return common._replace(positions=(there.where(swap, here), here.where(swap, there)))

    # A search reads one `col`, so two graphs take a pass each way, whose rows are then dealt out.
    forth = match(a._replace(length=a.length * ~swap), b, locate)
    back = match(b._replace(length=b.length * swap), a, locate)
    rowptr, total = forth.rowptr + back.rowptr, len(forth.col) + len(back.col)
    start = torch.where(swap, back.rowptr[:-1] + len(forth.col), forth.rowptr[:-1])
    order = count_from(start, rowptr, owners(rowptr.diff(), total))
    arrays = zip((forth.col, *forth.positions), (back.col, *back.positions[::-1]), strict=True)
    col, *positions = (torch.cat(both).index_select(0, order) for both in arrays)
    return Matches(rowptr, col, tuple(positions))


def _sample_without(
    rows: Spans, gapptr: Tensor, gaps: Tensor, cap: int, generator: torch.Generator
) -> Tensor:
    sizes = rows.length - gapptr.diff()
    _, row, offset = uniform_picks(sizes, cap, generator)
    shift, skips = end_to_end(rows, gapptr, gaps)
    return rows.col[step_over(skips, pointers(sizes)[row] + offset) + shift[row]]


def _joined(pieces: list[tuple[Tensor, Tensor]], cap: int, width: int) -> Rows:
    """One result from each chunk's set sizes, as they were before the cap, and kept columns."""
    sizes, cols = zip(*pieces, strict=True)
    size, total = torch.cat(sizes), sum(map(len, cols))
    col = cols[0].long() if len(cols) == 1 else torch.cat(cols, out=size.new_empty(total))
    kept = size.clamp(max=cap)
    if cap < width:
        scales = (size.double() / cap).clamp_(min=1).float()
        return Rows(pointers(kept), col, scales.index_select(0, owners(kept, total)))
    return Rows(pointers(kept), col, col.new_ones(total, dtype=torch.float32))
