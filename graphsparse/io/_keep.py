"""Keep rows by a value, and notice the rows that say that there is no link."""

import operator
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphsparse.io._columns import position
from graphsparse.io._errors import Complaint
from graphsparse.io._header import ENDS, ROW_NUMBER, USUAL_NAMES, matching
from graphsparse.io._table import Table, count
from graphsparse.io._values import is_number, read_numbers

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_VERDICT = "labels?|sign|y|class|vote|trust|polarity|sentiment|(link|edge)(sign|label|sentiment)"
_NEGATIVE = r"^(-[\d.,].*|0*[.,]?0+|0\.)$"
_YES = r"(?i)^(\+?1([.,]0+)?|true|yes|pos(itive)?|\+)$"
_NO = r"(?i)^((0|-1)([.,]0+)?|false|no|neg(ative)?|-)$"


def keep_rows(table: Table, condition: str, decimal: str | None) -> Table:
    """The rows that meet a condition such as ``label=1`` or ``rating>0``."""
    parsed = isinstance(condition, str) and re.fullmatch(r"(.+?)([<>!=]=|[<>=])(.*)", condition)
    if not parsed:
        raise ValueError(f"keep must be like 'label=1' or 'rating>0', or 'all', got {condition!r}")
    name, relation, value = map(str.strip, parsed.groups())
    column, value = position(table, "keep", name), value.strip("'\"")
    if relation in _ORDER:
        try:
            bound = np.float32(value)
        except ValueError:
            raise ValueError(f"keep must have a number after {relation}, got {value!r}") from None
        kept = _ORDER[relation](read_numbers(table, [column], decimal)[0], bound)
    else:  # 1 is 1.0 and True is true, whichever the program that wrote the file preferred.
        cells = pa.chunked_array([pa.array([value], pa.large_string()), *table.text(column).chunks])
        cells = pc.replace_substring_regex(pc.utf8_lower(cells), r"^\+?(-?\d+)([.,]0+)?$", r"\1")
        kept = pc.equal(cells[1:], cells[0]).to_numpy() == (relation != "!=")
    if not kept.any():
        values = pc.unique(table.text(column))[:5].to_pylist()
        cause = f"no row has {condition!r}: {table.label(column)} holds values such as {values}"
        raise Complaint(cause, "change {keep}")
    return table.take(np.flatnonzero(kept))


def check_values(table: Table, roles: dict[str, int]) -> Iterator[Complaint]:
    """A label of 0 or a rating below it may say that two nodes are not linked."""
    ends = [roles[end] for end in ENDS]
    scores = matching(table.titles, f"{USUAL_NAMES['weight']}|{_VERDICT}")
    if "weight" in roles or not table.header:  # Whether or not weights were asked for.
        scores.append(roles.get("weight", max(ends) + 1))
    # In a wide table, a column of 0 and 1 is more likely some property of the link.
    flags = range(table.width) if table.width <= 5 else scores
    passed = {*ends, roles.get("time"), *matching(table.titles, ROW_NUMBER)}
    for column in dict.fromkeys([*scores, *flags]):
        if column in passed or column >= table.width or not table.has_text(column):
            continue
        counts = pc.value_counts(table.text(column))
        values, times = counts.field("values"), counts.field("counts")
        is_no, is_yes = (pc.match_substring_regex(values, word) for word in (_NO, _YES))
        name = table.header[column] if table.header else ""
        name = name if re.fullmatch(r"[^{}<>=!']+", name) else str(column + 1)
        if count(is_no) + count(is_yes) == len(values) and count(is_yes):
            denied, shown = is_no, " or ".join(map(repr, values.filter(is_no).to_pylist()))
            condition = f"{name}={values.filter(is_yes)[0]}"
        elif column in scores and any(map(is_number, table.sample(column))):
            denied, shown = pc.match_substring_regex(values, _NEGATIVE), "0 or less"
            condition = f"{name}>0"
        else:
            continue
        if rows := count(times.filter(denied)):
            yield Complaint(
                f"{rows:,} of {len(table):,} rows have {shown} in {table.label(column)}, "
                "and are read as links like the others",
                f"set {{keep}} to {condition!r} to leave them out, or to 'all'",
            )
            return
