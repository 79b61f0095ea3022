"""Turn delimited text into a table: drop comments, blank rows and titles, then call the parser."""

import re
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from graphsparse.io._errors import ContentError, Part, option
from graphsparse.io._separator import (
    WHITESPACE,
    checked_separator,
    find_separator,
    preview,
    usual_width,
)
from graphsparse.io._table import Table, first
from graphsparse.io._values import is_value

_SAMPLE_LINES = 100
_TITLE_LINES = 20
_OPENS_A_CELL = re.compile(r'(?:^|[^\w"])"(?:[^"]|"")*$')
_SPREADSHEET_ERROR = r"^#(N/A|[A-Z/0]+[!?])"


class HeaderRules(Protocol):
    """What a header looks like in one kind of table."""

    def recognises(self, cells: list[str]) -> bool:
        """Whether these cells are a header whatever stands around them."""

    def is_header(self, table: Table) -> bool | None:
        """Whether the table's first row is a header; None if that cannot be told."""


@dataclass(frozen=True)
class _Lines:
    text: pa.Array
    numbers: np.ndarray

    def where(self, mask: pa.Array | np.ndarray) -> Self:
        return type(self)(self.text.filter(pa.array(mask)), self.numbers[np.asarray(mask)])

    def slice(self, start: int) -> Self:
        return type(self)(self.text[start:], self.numbers[start:])

    def error(self, position: int, *cause: Part) -> ContentError:
        return ContentError(*cause, place=f"line {self.numbers[position]}")


def read_delimited(
    text: str,
    rules: HeaderRules,
    *,
    separator: str | None,
    header: bool | None,
    comment: str | None,
    skip: int,
) -> Table:
    """The data rows, as trimmed strings, under their header if they have one."""
    if not isinstance(skip, int) or skip < 0:
        raise ValueError(f"skip must be a number of lines, 0 or more, got {skip!r}")
    if not isinstance(header, bool | None):
        raise TypeError(f"header must be True, False or None, got {header!r}")
    lines, comments = _split_lines(text, "#%" if comment is None else comment, skip)
    sample = lines.text[:_SAMPLE_LINES].to_pylist()
    separator = find_separator(sample) if separator is None else checked_separator(separator)
    start, width = _find_start(sample, separator, rules)
    table = _parse(lines.slice(start), separator, width)

    has_header = rules.is_header(table) if header is None else header
    if has_header is None:
        raise table.error(
            0,
            f"cannot tell whether {sample[start][:80]!r} names the columns or is data; set ",
            option("header"),
            " or, if it is a title, set ",
            option("skip"),
        )
    if start and not has_header:
        found = sum(map(bool, preview(sample[0], separator)))
        raise lines.error(
            0,
            f"expected {width} columns, found {found}; if the table starts at line "
            f"{table.places[0]}, set ",
            option("skip"),
            f" to {table.places[0] - 1}",
        )
    preamble = comments.where(comments.numbers < table.places[0]).text
    if has_header:
        table = table.below_header()
    elif len(preamble):
        cells = preview(preamble[-1].as_py().lstrip(comment or "#%").lstrip(" "), separator)
        if len(cells) == width and not any(map(is_value, cells)):
            table = replace(table, commented_header=tuple(cells))
    if not len(table):
        advice = (
            ("; if its comments are data, set ", option("comment")) if len(comments.text) else ()
        )
        raise ContentError("the file has a header but no data rows", *advice)
    if comment is None:
        _refuse_lookalikes(comments, preamble, table, separator)
    if has_header and header is None and len(table) > 2 and rules.is_header(table):
        raise table.error(
            0,
            "this looks like a second header; set ",
            option("skip"),
            " to start here or, if it is data, set ",
            option("header"),
        )
    return table


def _split_lines(text: str, markers: str, skip: int) -> tuple[_Lines, _Lines]:
    """The lines that hold something, and apart from them the comments."""
    split = pc.split_pattern(pa.array([text], pa.large_string()), "\n").values
    lines = _Lines(pc.ascii_trim(split, " "), np.arange(1, len(split) + 1)).slice(skip)
    filled = np.asarray(pc.not_equal(pc.ascii_ltrim(lines.text, ' \t,;|"\x1a'), ""))
    commented = np.zeros_like(filled)
    unindented = pc.ascii_ltrim_whitespace(lines.text)
    for marker in markers:
        commented |= np.asarray(pc.starts_with(unindented, marker))
    within = _within_quotes(lines.text, commented)
    filled, commented = filled | within, commented & ~within
    if not filled.any():
        raise ContentError(f"the file is empty{f' below line {skip}' if skip else ''}")
    if not (filled & ~commented).any():
        raise ContentError("the file has only comments; if they are data, set ", option("comment"))
    return lines.where(filled & ~commented), lines.where(commented)


def _within_quotes(text: pa.Array, commented: np.ndarray) -> np.ndarray:
    """The lines that continue a quoted cell, and so are neither comments nor blank rows."""
    within, opened = np.zeros_like(commented), None
    for line in np.flatnonzero(pc.count_substring(text, '"').to_numpy() % 2):
        if opened is not None:
            within[opened + 1 : line + 1], opened = True, None
        elif not commented[line] and _OPENS_A_CELL.search(text[line].as_py()):
            opened = line
    return within


def _refuse_lookalikes(comments: _Lines, preamble: pa.Array, table: Table, separator: str) -> None:
    """``#python,alice`` may be a hashtag's edge, and ``#N/A,7`` a formula's: drop neither."""
    pattern = _SPREADSHEET_ERROR if is_value(table.row(0)[0]) else r"^.\pL"
    suspects = comments.where(pc.match_substring_regex(comments.text, pattern))
    for position, line in enumerate(suspects.text.to_pylist()):
        cells = preview(line, separator)
        # Above the table, such a line is more likely its header, unless it mentions a node.
        if len(cells) == table.width and (
            first(pc.equal(preamble, line)) is None
            or any(first(pc.equal(table.text(end), cells[1])) is not None for end in (0, 1))
        ):
            raise suspects.error(
                position,
                f"{line[:80]!r} could be a comment or data; set ",
                option("comment"),
                f" to {line[0]!r} to skip such lines, or to '' to read them",
            )


def _find_start(sample: list[str], separator: str, rules: HeaderRules) -> tuple[int, int]:
    """The position of the first line below any title, and the number of columns."""
    rows = [preview(line, separator) for line in sample]
    width = max(2, usual_width(sample[(len(sample) - 1) // 2 :], separator))
    for start, cells in enumerate(rows[:_TITLE_LINES]):
        if rules.recognises(cells):
            # A data row can resemble a header; then what stands above it is no title.
            below = {cell for row in rows[start + 1 :] for cell in row[:2] if cell}
            above = [row[:2] for row in rows[:start] if len(row) == len(cells)]
            if not any(below.intersection(ends) or all(map(is_value, ends)) for ends in above):
                return start, len(cells)
            break
    for start, cells in enumerate(rows[:_TITLE_LINES]):
        if len(cells) == width and sum(map(bool, cells)) > 1:  # Spreadsheets pad their titles.
            return start, width
    return 0, width


def _parse(lines: _Lines, separator: str, width: int) -> Table:
    quoted = pc.any(pc.match_substring(lines.text, '"')).as_py()
    lines = replace(lines, text=_tightened(lines.text, separator, width, quoted))
    whole = pa.LargeListArray.from_arrays([0, len(lines.text)], lines.text)
    content = pc.binary_join(whole, pa.scalar("\n", pa.large_string()))[0].as_buffer()
    columns = [str(column) for column in range(width)]
    invalid = []

    def refuse(row: pyarrow.csv.InvalidRow) -> str:
        invalid.append(row)
        return "error"

    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=columns, use_threads=False, block_size=2**24),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, invalid_row_handler=refuse
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.large_string())),
        )
    except pa.ArrowInvalid:
        if not invalid:
            raise ContentError("a row is longer than 16 MiB, or a quote is never closed") from None
        raise _ragged(lines, invalid[0]) from None
    places = lines.numbers if len(cells) == len(lines.text) else _starts(cells, lines)
    return Table(pa.table(list(map(pc.utf8_trim_whitespace, cells.columns)), columns), places)


def _tightened(text: pa.Array, separator: str, width: int, quoted: bool) -> pa.Array:
    """Remove the padding that the parser would take for cells, or for the start of one."""
    if separator == WHITESPACE:
        text = pc.ascii_trim_whitespace(text)
        if quoted:
            return pc.replace_substring_regex(text, r'("[^"]*"|[^ \t]+)[ \t]+', r"\1 ")
        return pc.binary_join(pc.ascii_split_whitespace(text), pa.scalar(" ", pa.large_string()))
    mark = re.escape(separator)
    if quoted and pc.any(pc.match_substring(text, ' "')).as_py():
        # A quoted first cell is matched too, so that no match can start inside one.
        text = pc.replace_substring_regex(text, f'(^|{mark}) *("(?:[^"]|"")*")', r"\1\2")
    if pc.any(pc.ends_with(text, separator)).as_py():
        cell = f'(?:"(?:[^"]|"")*"|[^"{mark}]*)'
        if width <= 1000:  # The most that a pattern can repeat.
            row = f"^((?:{cell}{mark}){{{width - 1}}}{cell}){mark}+$"
            text = pc.replace_substring_regex(text, row, r"\1")
    return text


def _ragged(lines: _Lines, row: pyarrow.csv.InvalidRow) -> ContentError:
    line, *swallowed = row.text.split("\n")
    cause: list[Part] = [f"expected {row.expected_columns} columns, found {row.actual_columns}"]
    if swallowed:
        cause += ["; a quote on this line is not closed"]
    elif row.actual_columns > row.expected_columns:
        cause += ["; quote any name that contains the separator, or set ", option("separator")]
    elif row.number == 1:
        cause += ["; if the columns are there, set ", option("separator")]
    return lines.error(pc.index(lines.text, line).as_py(), *cause)


def _starts(cells: pa.Table, lines: _Lines) -> np.ndarray:
    """The line on which each row starts, when quoted cells span several."""
    breaks = [pc.count_substring(column, "\n").to_numpy() for column in cells.columns]
    spans = 1 + np.sum(breaks, axis=0)
    starts = np.cumsum(spans) - spans
    # A stray quote swallows the rows after it. A name never spans lines; a note may.
    quotes = np.concatenate([[0], np.cumsum(pc.count_substring(lines.text, '"').to_numpy())])
    unclosed = (spans > 1) & ((quotes[starts + spans] - quotes[starts]) % 2 == 1)
    if (row := first(pa.array(unclosed | (breaks[0] > 0) | (breaks[1] > 0)))) is not None:
        raise lines.error(starts[row], "a quote on this line is not closed")
    return lines.numbers[starts]
