"""Dates as text. Arrow reads ISO 8601. Other forms are matched in full, so nothing is guessed."""

import contextlib
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ._errors import Complaint
from ._table import first

#: Makes the complaint about the cell at a position, from a cause and perhaps advice.
Refusal: TypeAlias = Callable[..., Complaint]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_LOOKS_LIKE_DATE = re.compile(
    r"^\d{4}(-\d\d$|[-/.]\d\d?[-/.]\d)|^\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)\b|^\d{8}T\d{6}|"
    rf"\b{_MONTH}\b.*\b\d{{4}}\b|^\d+-{_MONTH}-\d\d\b",
    re.IGNORECASE,
)
#: The time of day and its zone. Some programs write the year after them.
_CLOCK = (
    r"^(?P<date>.*?)(?:(?:t|,? +|,? at |:)(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))? *(?P<half>[ap]\.?m\.?)? *(?:z|utc?|gmt)? *"
    r"(?:(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?)?(?: \(.*\)| utc)?"
    r"(?P<year> \d{4})?)?$"
)
_FILLER = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? *|(?<=\d)(st|nd|rd|th)\b( of)?"
_DAYS = (
    rf"(?P<year>\d{{4}})[-/. ](?P<month>\d\d?|{_MONTH})(?:[-/. ](?P<day>\d\d?))?",
    rf"(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.]{_YEAR}",
    rf"(?P<day>\d\d?)[-/. ]+(?P<month>{_MONTH})[-/., ]+{_YEAR}",
    rf"(?P<month>{_MONTH})[-/. ]+(?P<day>\d\d?)[-/., ]+{_YEAR}",
    rf"(?P<month>{_MONTH})[-/., ]+(?P<year>\d{{4}})",
)


def is_date(cell: str) -> bool:
    return _LOOKS_LIKE_DATE.search(cell) is not None


def read_dates(text: pa.ChunkedArray, dayfirst: bool | None, refuse: Refusal) -> np.ndarray:
    """Seconds since 1970. A date without a zone is in UTC."""
    for zone in (None, "UTC"):
        with contextlib.suppress(pa.ArrowInvalid):
            return text.cast(pa.timestamp("us", zone)).cast(pa.int64()).to_numpy() / 1e6
    encoded = text.combine_chunks().dictionary_encode()
    cells = pc.replace_substring_regex(pc.utf8_lower(encoded.dictionary), r"[\s\pZ]+", " ")
    compact = r"^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)"
    parts = pc.extract_regex(
        pc.replace_substring_regex(cells, compact, r"\1-\2-\3 \4:\5:\6"), _CLOCK
    )

    def number(name: str) -> np.ndarray:
        digits = pc.replace_substring(pc.utf8_lpad(parts.field(name), 1, "0"), ",", ".")
        return digits.cast(pa.float64()).to_numpy()

    def starts(name: str, letter: str) -> np.ndarray:
        return np.asarray(pc.starts_with(parts.field(name), letter))

    hour, is_am, is_pm = number("hour"), starts("half", "a"), starts("half", "p")
    is_valid = hour <= np.where(is_am | is_pm, 12, 23)
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    zone = (60 * number("hours") + number("minutes")) * np.where(starts("sign", "-"), -1, 1)
    clock = 60 * (60 * hour + number("minute") - zone) + number("second")

    nothing = pa.scalar("", cells.type)
    days = pc.binary_join_element_wise(parts.field("date"), parts.field("year"), nothing)
    days, codes = days.dictionary_encode(), encoded.indices.to_numpy()
    day_of_row = days.indices.to_numpy()[codes]

    def refuse_day(day: int, *cause: str) -> Complaint:
        return refuse(int(np.argmax(day_of_row == day)), *cause)

    midnights = _midnights(days.dictionary.to_pylist(), dayfirst, refuse_day)
    if (row := first(pa.array(~is_valid[codes]))) is not None:
        raise refuse(row, "is not a date")
    return midnights[day_of_row] + clock[codes]


def _midnights(days: list[str], dayfirst: bool | None, refuse: Refusal) -> np.ndarray:
    """One order of day and month holds for all dates like 31/01/2024."""
    fields = []
    for place, day in enumerate(days):
        matches = (re.fullmatch(form, re.sub(_FILLER, "", day)) for form in _DAYS)
        if (match := next(filter(None, matches), None)) is None:
            raise refuse(place, "is not a date")
        fields.append(match.groupdict())
    a, b = (np.array([int(field.get(name, 0)) for field in fields]) for name in "ab")
    if dayfirst is None:
        if max(a.max(), b.max()) <= 12 and (a != b).any():
            raise refuse((a != b).argmax(), "may have the day or the month first", "set {dayfirst}")
        dayfirst = bool(a.max() > 12)
    if (wrong := (b if dayfirst else a) > 12).any():
        raise refuse(
            wrong.argmax(), f"is not a date with the {'day' if dayfirst else 'month'} first"
        )
    seconds = np.empty(len(days))
    for place, field in enumerate(fields):
        month = field.get("month") or field["b" if dayfirst else "a"]
        day = field.get("day") or field.get("a" if dayfirst else "b") or "1"
        year = int(field["year"])
        if len(field["year"]) == 2:  # As in POSIX: 69 is 1969, and 68 is 2068.
            year += 1900 if year >= 69 else 2000
        try:
            number = int(month) if month.isdecimal() else _MONTHS.index(month[:3]) + 1
            seconds[place] = datetime(year, number, int(day), tzinfo=UTC).timestamp()
        except ValueError:
            raise refuse(place, "is not a date") from None
    return seconds
