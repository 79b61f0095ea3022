"""Read cells as numbers and times, refusing the spellings that can mean two things."""

import contextlib
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ._dates import Refusal, is_date, read_dates
from ._errors import Complaint
from ._table import Cells, Table, first

MISSING = r"^(NA|N/A|n/a|#N/A|<NA>|NaN|nan|NULL|null|None|\\N|[-?.]|)$"
_GROUPING = {".": "[, '\u00a0\u202f]", ",": "[. '\u00a0\u202f]"}
_NUMBER = {
    mark: rf"^[+-]?((\d+|[1-9]\d{{0,2}}({grouping}\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][+-]?\d+)?$"
    for mark, grouping in _GROUPING.items()
}
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def is_number(cell: str) -> bool:
    return any(re.search(pattern, cell) for pattern in _NUMBER.values())


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def counts_up(cells: list[str]) -> bool:
    return any(cells == [str(start + step) for step in range(len(cells))] for start in (0, 1))


def is_numeric(cells: Cells) -> bool:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
    return any(is_kind(cells.type) for is_kind in kinds)


def read_numbers(
    table: Table, columns: Sequence[int], decimal: str | None, role: str = ""
) -> np.ndarray:
    """Finite float64 ``[len(columns), len(table)]``. One decimal mark holds for all text."""
    values, written = np.empty((len(columns), len(table))), []
    for place, cells in enumerate(map(table.cells.column, columns)):
        if is_numeric(cells):
            values[place] = cells.cast(pa.float64(), safe=False).to_numpy()
        else:
            written.append(place)
    if written:
        own = [columns[place] for place in written]
        text = pa.chunked_array([c for i in own for c in table.text(i).chunks], pa.large_string())
        numbers = _floats(text, decimal, _refusal(table, own, role))
        values[written] = numbers.reshape(len(own), len(table))
    if not (finite := np.isfinite(values)).all():
        raise _refusal(table, columns, role)(int(finite.argmin()), "is not a finite number")
    return values


def read_times(
    table: Table, column: int, decimal: str | None, dayfirst: bool | None, role: str = ""
) -> tuple[np.ndarray, bool]:
    """The times, and whether they are dates.

    Whole numbers are int64, others float64, and dates float64 seconds since 1970 UTC.
    """
    cells, refuse = table.cells.column(column), _refusal(table, [column], role)
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("s"))
    if (dated := pa.types.is_timestamp(cells.type)) or pa.types.is_duration(cells.type):
        if cells.null_count:
            raise refuse(first(cells.is_null()), "is not a date")
        whole, rest = np.divmod(cells.cast(pa.int64()).to_numpy(), _TICKS[cells.type.unit])
        return whole + rest / _TICKS[cells.type.unit], dated
    if any(map(is_date, table.sample(column)[:1])):
        return read_dates(table.text(column), dayfirst, refuse), True
    with contextlib.suppress(pa.ArrowException):  # Nanosecond clocks do not fit a float.
        if not cells.null_count:
            return cells.cast(pa.int64()).to_numpy().copy(), False
    return read_numbers(table, [column], decimal, role)[0], False


def _refusal(table: Table, columns: Sequence[int], role: str) -> Refusal:
    def refuse(position: int, cause: str, advice: str = "") -> Complaint:
        which, row = divmod(position, len(table))
        cell = table.slice(row).sample(columns[which])[0][:80]
        advice = advice or (role and f"set {{{role}}} to another column, or to 'none'")
        return table.error(row, f"{cell!r} in {table.label(columns[which])} {cause}", advice)

    return refuse


def _floats(text: pa.ChunkedArray, decimal: str | None, refuse: Refusal) -> np.ndarray:
    if decimal != ",":
        with contextlib.suppress(pa.ArrowInvalid):
            return text.cast(pa.float64()).to_numpy()
    misfits = {
        mark: first(pc.invert(pc.match_substring_regex(text, _NUMBER[mark])))
        for mark in decimal or ".,"
    }
    fitting = [mark for mark, misfit in misfits.items() if misfit is None]
    if not fitting:
        raise refuse(max(misfit or 0 for misfit in misfits.values()), "is not a number")
    if len(fitting) == 2 and (row := first(pc.match_substring_regex(text, "[.,]"))) is not None:
        raise refuse(row, "has a decimal or a thousands mark", "set {decimal} to . or ,")
    digits = pc.replace_substring_regex(text, _GROUPING[fitting[0]], "")
    digits = pc.replace_substring(digits, ",", ".")
    return np.asarray(digits.to_numpy(), np.float64)  # Arrow's cast fails on an overflow
