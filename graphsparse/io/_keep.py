"""The `keep` option: a condition such as ``rating>3`` that selects the rows to read."""

import operator
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ._columns import position
from ._errors import Complaint
from ._numbers import is_value, read_times
from ._table import Table

_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def _parsed(condition: str) -> list[str]:
    parsed = isinstance(condition, str) and re.fullmatch(r"(.+?)([<>!=]=|[<>=])(.*)", condition)
    if not parsed:
        raise ValueError(f"keep must be like 'label=1' or 'rating>0', or 'all', got {condition!r}")
    return [part.strip() for part in parsed.groups()]


def tested_column(table: Table, condition: str) -> int:
    return position(table, "keep", _parsed(condition)[0])


def keep_mask(
    table: Table, condition: str, decimal: str | None, dayfirst: bool | None
) -> np.ndarray:
    """Marks the rows that meet a condition such as ``label=1`` or ``rating>0``."""
    _, sign, value = _parsed(condition)
    column, value = tested_column(table, condition), value.strip("'\"")
    if sign in _COMPARE:
        if not is_value(value):
            raise ValueError(f"keep must have a number after {sign}, or a date, got {value!r}")
        values, dated = read_times(table, column, decimal, dayfirst)
        kept = _COMPARE[sign](values, _bound(value, table, column, dated, dayfirst))
    else:  # 1.5 is 1.50 and True is true, whichever the program that wrote the file preferred.
        cells = pa.chunked_array([pa.array([value], pa.large_string()), *table.text(column).chunks])
        zeros = r"^\+?(-?\d+)(?:[.,]0+|([.,]\d*[1-9])0*)?$"
        cells = pc.replace_substring_regex(pc.utf8_lower(cells), zeros, r"\1\2")
        kept = pc.equal(cells[1:], cells[0]).to_numpy() == (sign != "!=")
    return kept


def no_row_has(table: Table, condition: str) -> Complaint:
    values = table.distinct(column := tested_column(table, condition))[:5].to_pylist()
    cause = f"no row has {condition!r}: {table.label(column)} holds values such as {values}"
    return Complaint(cause, "change {keep}")


def _bound(value: str, table: Table, column: int, dated: bool, dayfirst: bool | None) -> float:
    """What the column is compared with, in a type that loses none of its digits."""
    with suppress(Complaint):
        cell = Table.numbered(pa.table({"keep": [value]}), "row")
        (bound,), is_date = read_times(cell, 0, "." if "." in value else None, dayfirst)
        if is_date == dated:
            if pa.types.is_float32(table.cells.column(column).type):
                return float(np.float32(bound))  # as the stored numbers were rounded
            return bound.item()
    kind = "date such as 2024-12-31" if dated else "number"
    raise ValueError(f"keep must have a {kind} after its comparison, got {value!r}")
