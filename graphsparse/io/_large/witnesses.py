"""Rows that let each piece of a table be read as the whole table would be.

Some choices hold for a whole column: its decimal mark, the order of day and month, and whether a 0
denies a link. One cell can settle them, as 31/01/2024 does. So a first pass keeps a row for each
*shape* of cell, and each piece is then read together with those rows.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._errors import Complaint
from .._numbers import is_numeric
from .._table import Table, is_text

#: A column with more shapes than this holds neither numbers, dates nor labels.
_MOST_SHAPES = 2000
#: What stands for a number that can be a day but no month, and for any longer run of digits.
_REWRITES = (r":.*", ""), (r"\b(1[3-9]|2\d|3[01])\b", "D"), (r"\d\d\d", "NNN"), (r"\d\d|[2-9]", "N")


def witnesses(tables: Iterable[Table], columns: list[int]) -> Table | None:
    found, seen = None, {column: set[object]() for column in columns}
    for table in tables if columns else ():
        rows = set[int]()
        for column, known in seen.items():
            if len(known) < _MOST_SHAPES:
                new = {x: row for x, row in _shapes(table, column).items() if x not in known}
                known.update(new)
                rows.update(new.values())
        if rows:
            found = followed_by(table.take(np.array(sorted(rows))), found)
    return found


def followed_by(table: Table, others: Table | None) -> Table:
    if others is None:
        return table
    unique = [x.cells.rename_columns(list(map(str, range(x.width)))) for x in (table, others)]
    try:
        cells = pa.concat_tables(unique, promote_options="permissive")
    except pa.ArrowException as error:
        raise Complaint(f"a column has different types in different files ({error})") from None
    return replace(table, cells=cells, places=np.append(table.places, others.places))


def _shapes(table: Table, column: int) -> dict[object, int]:
    """The shapes of a column's cells, each with the first row that has it."""
    cells = table.cells.column(column).combine_chunks()
    if is_numeric(cells):
        numbers = cells.cast(pa.float64(), safe=False).fill_null(3).to_numpy(zero_copy_only=False)
        shapes = pa.array(np.where(abs(numbers) == 1, numbers, 2 * np.sign(numbers)))
    elif is_text(cells):
        encoded = pc.utf8_slice_codeunits(cells.fill_null(""), 0, 24).dictionary_encode()
        shapes = encoded.dictionary
        for pattern, mark in _REWRITES:
            shapes = pc.replace_substring_regex(shapes, pattern, mark)
        shapes = shapes.take(encoded.indices)
    else:
        return {}
    distinct = pc.unique(shapes)[:_MOST_SHAPES]
    return dict(zip(distinct.to_pylist(), pc.index_in(distinct, shapes).to_pylist(), strict=True))
