"""Which rows count: those that `keep` selects, and among them those that deny a link."""

import operator
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ._columns import position
from ._errors import Complaint
from ._headings import ROW_NUMBER, USUAL_NAMES, matching
from ._links import Links
from ._node_names import ENDS
from ._numbers import is_numeric, is_value, read_times
from ._table import Table

_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LABEL = (
    "(link|edge|true)?(labels?|sign|sentiment)|y(true)?|class|vote|trust|polarity|(ground)?truth|"
    "(is|has)?(link|linked|edge|connected|positive)|interacts?|interaction|exists|click(ed)?|liked?"
)
_YES = r"(?i)^(\+?1([.,]0+)?|true|yes|pos(itive)?|\+)$"
_NO = r"(?i)^((0|-1)([.,]0+)?|false|no|neg(ative)?|-)$"
_BELOW_ZERO = r"^-[0.,]*[1-9]"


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


def only_denials() -> Complaint:
    cause = "every row has a label of 0 or a value below 0, and so is no link"
    return Complaint(cause, "to make them links, set {keep} to 'all'")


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


def find_non_links(
    table: Table, roles: dict[str, int], settled: int | None, rows: Links
) -> np.ndarray:
    """Marks the rows with a label of 0, or with a rating or sign below 0.

    Weights count whether or not they were asked for. `settled` is the column that `keep` tested.
    """
    ends = [roles[end] for end in ENDS]
    passed = {*ends, roles.get("time"), settled, *matching(table.titles, ROW_NUMBER)}
    if roles.get("relation") not in matching(table.titles, "interaction"):  # which may be a label
        passed.add(roles.get("relation"))
    others = [c for c in range(table.width) if c not in passed]
    labels = matching(table.titles, _LABEL)
    ratings = [*matching(table.titles, USUAL_NAMES["weight"]), roles.get("weight")]
    scores = matching(table.titles, ".*score|value")
    if not table.header:
        ratings.append(max(ends) + 1)
    is_denied = np.zeros(len(table), bool)
    for column in (known := [c for c in others if c in labels + ratings and table.has_text(c)]):
        denials = _denials(table, column)
        # Where all scores are below 0, as logarithms can be, their sign says nothing.
        if column not in scores or not denials[rows.can_link(rows.pairs)].all():
            is_denied |= denials
    # Beside other columns, a flag is one of the link's properties. Alone, it may be its label.
    if len(others) == 1 and not known and settled is None and not table.is_graph:
        (column,) = others
        if column not in roles.values() and (flags := _flags(table, column)) and all(flags):
            raise Complaint(
                f"{flags[1][0]!r} in {table.label(column)} may mean that a row is no link",
                f"set {{keep}} to '{column + 1}={flags[0][0]}' to leave such rows out, or to 'all'",
            )
    return is_denied


def _flags(table: Table, column: int) -> tuple[list[str], list[str]] | None:
    """A column's words for yes and for no, if it holds no others."""
    if not table.has_text(column) or len(set(table.sample(column))) > 8:
        return None
    values = table.distinct(column)
    yes, no = (values.filter(pc.match_substring_regex(values, word)) for word in (_YES, _NO))
    return (yes.to_pylist(), no.to_pylist()) if len(yes) + len(no) == len(values) else None


def _denials(table: Table, column: int) -> np.ndarray:
    cells = table.cells.column(column)
    if flags := _flags(table, column):
        values = pc.unique(cells)
        denying = values.filter(pc.is_in(table.distinct(column), pa.array(flags[1], "large_utf8")))
        return pc.is_in(cells, denying).to_numpy()
    if is_numeric(cells):
        is_negative = pc.less(cells.cast(pa.float64(), safe=False), 0).fill_null(False)
    else:
        is_negative = pc.match_substring_regex(table.text(column), _BELOW_ZERO)
    return is_negative.to_numpy()
