"""Read cells as numbers and dates, refusing the spellings that can mean two things."""

import contextlib
import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphsparse.io._errors import Complaint
from graphsparse.io._table import Table, first

MISSING = r"^(NA|N/A|n/a|#N/A|<NA>|NaN|nan|NULL|null|None|\\N|[-?.]|)$"
_GROUPING = {".": "[, '\u00a0\u202f]", ",": "[. '\u00a0\u202f]"}
_NUMBER = {
    mark: rf"^[+-]?((\d+|[1-9]\d{{0,2}}({grouping}\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][+-]?\d+)?$"
    for mark, grouping in _GROUPING.items()
}
_YEAR_LAST = r"^(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.](?P<year>\d{4}|\d\d)\b"
_MONTH = (
    r"(?i:jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|"
    r"oct(ober)?|(nov|dec)(ember)?)"
)
_DATE = (
    rf"^\d{{4}}(-\d\d$|[-/.]\d\d?[-/.]\d)|{_YEAR_LAST}|"
    rf"\b{_MONTH}\b.*\b\d{{4}}\b|^\d\d?-{_MONTH}-\d\d\b"
)

_Refusal = Callable[..., Complaint]


def is_number(cell: str) -> bool:
    return any(re.search(pattern, cell) for pattern in _NUMBER.values())


def is_date(cell: str) -> bool:
    return re.search(_DATE, cell) is not None


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def counts_up(cells: list[str]) -> bool:
    return any(cells == [str(start + step) for step in range(len(cells))] for start in (0, 1))


def read_numbers(
    table: Table, columns: Sequence[int], decimal: str | None, role: str = ""
) -> np.ndarray:
    """Finite float32 ``[len(columns), len(table)]``. One decimal mark holds for all columns."""
    refuse = _refusal(table, columns, role)
    stored = [table.cells.column(column) for column in columns]
    if all(pa.types.is_primitive(c.type) and not pa.types.is_temporal(c.type) for c in stored):
        values = np.concatenate([c.cast(pa.float64(), safe=False).to_numpy() for c in stored])
    else:
        text = pa.chunked_array([chunk for c in columns for chunk in table.text(c).chunks])
        values = _floats(text, decimal, refuse)
    return _finite(values, np.float32, refuse).reshape(len(columns), len(table))


def read_times(
    table: Table, column: int, decimal: str | None, dayfirst: bool | None, role: str
) -> np.ndarray:
    """Whole numbers as int64, others as float64, and dates as float64 seconds since 1970 UTC."""
    refuse = _refusal(table, [column], role)
    text = table.text(column)
    if is_date(text[0].as_py()):
        return _seconds(text, dayfirst, refuse)
    with contextlib.suppress(pa.ArrowInvalid):  # Nanosecond clocks do not fit a float.
        return text.cast(pa.int64()).to_numpy().copy()
    return _finite(_floats(text, decimal, refuse), np.float64, refuse)


def _refusal(table: Table, columns: Sequence[int], role: str) -> _Refusal:
    def refuse(position: int, cause: str, advice: str = "") -> Complaint:
        which, row = divmod(position, len(table))
        cell = table.text(columns[which])[row].as_py()[:80]
        advice = advice or (role and f"set {{{role}}} to another column, or to 'none'")
        return table.error(row, f"{cell!r} in {table.label(columns[which])} {cause}", advice)

    return refuse


def _finite(values: np.ndarray, dtype: type[np.floating], refuse: _Refusal) -> np.ndarray:
    finite = np.abs(values) <= np.finfo(dtype).max
    if not finite.all():
        raise refuse(int(finite.argmin()), f"is not a finite {dtype.__name__} number")
    return values.astype(dtype)


def _floats(text: pa.ChunkedArray, decimal: str | None, refuse: _Refusal) -> np.ndarray:
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', got {decimal!r}")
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
    return pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()


def _seconds(text: pa.ChunkedArray, dayfirst: bool | None, refuse: _Refusal) -> np.ndarray:
    for zone in (None, "UTC"):
        with contextlib.suppress(pa.ArrowInvalid):
            return text.cast(pa.timestamp("us", zone)).cast(pa.int64()).to_numpy() / 1e6
    encoded = text.combine_chunks().dictionary_encode()
    codes = encoded.indices.to_numpy()

    def refuse_distinct(code: int, *cause: str) -> Complaint:
        return refuse(int(np.argmax(codes == code)), *cause)

    # pandas would read "now", or "10:30", relative to today.
    if (code := first(pc.invert(pc.match_substring_regex(encoded.dictionary, _DATE)))) is not None:
        raise refuse_distinct(code, "is not a date")
    dates = _year_first(encoded.dictionary, dayfirst, refuse_distinct).to_pandas()
    seconds = np.full(len(dates), np.nan)
    for form in ("ISO8601", "mixed"):
        left = np.isnan(seconds)
        parsed = pd.to_datetime(dates[left], format=form, utc=True, errors="coerce")
        seconds[left] = (parsed - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds()
    if np.isnan(seconds).any():
        raise refuse_distinct(int(np.isnan(seconds).argmax()), "is not a date")
    return seconds[codes]


def _year_first(dates: pa.Array, dayfirst: bool | None, refuse: _Refusal) -> pa.Array:
    """Rewrite dates like 31/01/2024 as 2024-01-31, in one order of day and month for them all."""
    parts = pc.extract_regex(dates, _YEAR_LAST)
    a, b = (pc.struct_field(parts, name).cast(pa.int64()).fill_null(0).to_numpy() for name in "ab")
    if dayfirst is None:
        if max(a.max(), b.max()) <= 12 and (a != b).any():
            raise refuse((a != b).argmax(), "may have the day or the month first", "set {dayfirst}")
        dayfirst = bool(a.max() > 12)
    months = b if dayfirst else a
    if months.max() > 12:
        order = "day" if dayfirst else "month"
        raise refuse(int((months > 12).argmax()), f"is not a date with the {order} first")
    dates = pc.replace_substring_regex(dates, _YEAR_LAST, r"\3-\2-\1" if dayfirst else r"\3-\1-\2")
    # Two-digit years as in POSIX: 69 is 1969, and 68 is 2068.
    dates = pc.replace_substring_regex(dates, r"^((?:69|[7-9]\d)-\d)", r"19\1")
    return pc.replace_substring_regex(dates, r"^(\d\d-\d)", r"20\1")
