"""Adjacency matrices that are written out as tables: reading them, and noticing them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._errors import Complaint
from .._headings import USUAL_NAMES, matching
from .._matrices import from_matrix
from .._numbering import names_in
from .._numbers import counts_up, is_number, is_numeric, read_numbers
from .._options import HeaderRules, Options
from .._table import Table


class MatrixHeader(HeaderRules):
    """The header rules of a matrix that is written out as a table."""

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


def from_grid(table: Table, options: Options) -> Table:
    """A matrix written out, with or without names above it and to its left. A blank is 0."""
    unnamed_corner = bool(table.header) and not table.header[0]
    is_text = not all(map(is_number, filter(None, table.sample(0))))
    named = int(unnamed_corner or is_text or table.width == len(table) + 1)
    above = table.header[named:]
    left = table.text(0).to_pylist() if named and len(names_in(table, 0)) else ()
    if "" in above:
        raise Complaint(f"{table.label(named + above.index(''))} has no name, but must name a node")
    size = table.width - named
    numbers = [str(number) for number in range(max(size, len(table)))]
    if size == len(table):
        above, left = above or left, left or above
    cells = [
        own.fill_null(pa.scalar(0).cast(own.type))
        if is_numeric(own)
        else pc.if_else(pc.equal(table.text(column), ""), "0", table.text(column))
        for column, own in enumerate(table.cells.columns)
    ]
    filled = replace(table, cells=pa.table(cells, table.cells.column_names))
    values = read_numbers(filled, range(named, table.width), options.decimal).T
    sides = left or numbers[: len(table)], above or numbers[:size]
    return from_matrix(values, tuple(pa.array(side, pa.large_string()) for side in sides), options)


def refuse_grid(table: Table) -> None:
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
    left_names = table.slice(0 if table.header else 1, table.width + 1).text(0)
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
    if (
        is_keyed
        and rows >= 2
        and not matching(top, f"{USUAL_NAMES['weight']}|{USUAL_NAMES['time']}")
    ):
        # Each row has a name of its own, and the next column is like all that follow it.
        is_headed = bool(table.header) and (table.is_pivoted or all(map(is_number, top[1:])))
        repeats = bool(table.header) and len(set(body[0])) <= max(len(left) / 4, 2)
        if is_headed or (table.width > 3 and (not numeric or repeats or (is_square and rows > 4))):
            raise doubt


def _magnitude(cell: str) -> float:
    try:
        return min(abs(float(cell.replace(",", ".") or 0)), 1e300)
    except ValueError:  # With marks between its thousands, it is neither 0 nor 1.
        return 1000.0
