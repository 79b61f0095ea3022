"""Adjacency matrices that are written out as tables: reading them, and noticing them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphsparse.io._errors import Complaint
from graphsparse.io._matrices import named_entries
from graphsparse.io._table import Table
from graphsparse.io._values import counts_up, is_number, read_numbers


@dataclass
class MatrixHeader:
    """The header rules of a matrix that is written out as a table."""

    uneven: str = ""

    def recognises(self, cells: Sequence[str]) -> bool:
        return False

    def is_header(self, table: Table) -> bool:
        corner, *cells = table.row(0)
        if table.header:
            return False
        if not all(map(is_number, filter(None, cells))):
            return True
        # Numbers can name the columns: they count them, or come again in the first column.
        if is_number(corner):
            return len(table) == table.width + 1 and counts_up([corner, *cells])
        is_corner = not corner and all(table.sample(0)[1:])
        return (
            is_corner or counts_up(cells) or sorted(cells) == sorted(table.text(0)[1:].to_pylist())
        )


def from_grid(table: Table, decimal: str | None, *, mirror: bool) -> Table:
    """A matrix written out, with or without names above it and to its left. A blank is 0."""
    unnamed_corner = bool(table.header) and not table.header[0]
    is_text = not all(map(is_number, filter(None, table.sample(0))))
    named = int(unnamed_corner or is_text or table.width == len(table) + 1)
    above = table.header[named:]
    left = table.names(0).to_pylist() if named else ()
    if "" in above:
        raise Complaint(f"{table.label(named + above.index(''))} has no name, but must name a node")
    size = table.width - named
    numbers = [str(number) for number in range(max(size, len(table)))]
    if size == len(table):
        above, left = above or left, left or above
    cells = [
        pc.if_else(pc.equal(table.text(c), ""), "0", table.text(c)) for c in range(table.width)
    ]
    filled = replace(table, cells=pa.table(cells, table.cells.column_names))
    values = read_numbers(filled, range(named, table.width), decimal).T
    rows, columns = pa.array(left or numbers[: len(table)]), pa.array(above or numbers[:size])
    return named_entries(values, rows, columns, mirror)


def check_grid(table: Table, ends: list[int]) -> Iterator[Complaint]:
    """Raise if a table that was to list edges has the shape and the values of a matrix."""
    if table.width < 3 or not all(map(table.has_text, range(min(table.width, 100)))):
        return
    left, *body = (table.sample(column) for column in range(min(table.width, 100)))
    top = table.header or table.row(0)
    below = 0 if table.header or is_number(top[1]) else 1  # Names on top may have passed for data.
    if not all(not cell or is_number(cell) for cells in body for cell in cells[below:]):
        return
    advice = "set {format} to 'matrix' or, if it lists edges, set {source target}"
    doubt = Complaint("the table looks like an adjacency matrix", advice)
    rows = len(table) - below
    left_names = table.text(0)[0 if table.header else 1 :]
    is_labelled = len(left_names) == table.width - 1 and (table.header or not is_number(top[0]))
    if is_labelled and set(left_names.to_pylist()) == set(top[1:]):
        raise doubt
    numeric = all(map(is_number, left))
    grid = [left, *body] if numeric and table.width <= rows <= table.width + 1 else body
    values = np.array([[_magnitude(cell) for cell in cells[below:]] for cells in grid])
    is_square = rows == table.width - (grid is body) >= 3
    is_binary = np.isin(values[:, 1:], (0, 1)).all() and rows >= 3
    is_keyed = len(set(left)) == len(left)
    if is_square:
        size = min(values.shape)
        square, diagonal = values[:size, :size], values.diagonal()
        is_even = len(set(diagonal)) == 1 and (diagonal[0] == 0 or (square == square.T).all())
        if (
            is_binary
            or is_even
            or (square[int(grid is not body)] % 1).any()
            or (rows >= 8 and not table.header)
        ):
            raise doubt
    if is_binary and (grid is not body or (is_keyed and (table.width > 3 or not top[0]))):
        raise doubt
    if (table.width > 4 and is_square) or (table.width > 3 and is_keyed and not numeric):
        taken = " and ".join(map(table.label, ends))
        yield Complaint(f"took {taken} for the ends, but the table may be a matrix", advice)


def _magnitude(cell: str) -> float:
    try:
        return min(abs(float(cell.replace(",", ".") or 0)), 1e300)
    except ValueError:  # With marks between its thousands, it is neither 0 nor 1.
        return 1000.0
