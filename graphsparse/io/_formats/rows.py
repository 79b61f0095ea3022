"""Split text into rows of cells, leaving out comments and blank rows."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._errors import Complaint
from .._options import Options
from .separator import WHITESPACE, checked_separator, find_separator

#: A row without cells has one kind of separator. In ``|,;`` the other marks are names.
_BLANK = r'^([\s",\x1a]*|[\s";]*|[\s"|]*)$'


class Rows(NamedTuple):
    cells: pa.LargeListArray  # Trimmed, and as many in each row as the file has.
    places: np.ndarray  # The line on which each row starts.
    separator: str
    comments: dict[int, str]  # By line.
    continued: dict[int, str]  # The lines that are the rest of a quoted cell.


def split_rows(text: str, options: Options, above: int = 0) -> Rows:
    """`above` counts the file's lines before this text. If there are any, it may hold no row."""
    separator, comment, skip = options.separator, options.comment, options.skip
    lines = pc.ascii_trim(pc.split_pattern(pa.array([text], pa.large_string()), "\n").values, " ")
    filled = np.array(pc.not_equal(pc.ascii_ltrim(lines, ' \t,;|"\x1a'), ""))
    filled[~filled] = np.logical_not(pc.match_substring_regex(lines.filter(~filled), _BLANK))
    filled[:skip] = False
    commented = np.zeros_like(filled)
    for marker in "#%" if comment is None else comment:
        commented |= filled & np.asarray(pc.starts_with(pc.ascii_ltrim_whitespace(lines), marker))
    if not filled.any() and not above:
        raise Complaint(f"the file is empty{f' below line {skip}' if skip else ''}")
    if not (is_row := filled & ~commented).any() and not above:
        raise Complaint("the file has only comments", "if they are data, set {comment}")
    data = lines.filter(is_row)
    sample = data[:100].to_pylist()
    separator = find_separator(sample) if separator is None else checked_separator(separator)
    could_be_row = is_row.copy()
    has_quotes = pc.any(pc.match_substring(data, '"')).as_py()
    if has_quotes and separator == "\t" and _is_even(data):
        cells = _split_at_tabs(data)
    elif has_quotes:
        cells = _split_quoted(lines, separator, is_row, commented, above)
    elif separator == WHITESPACE:
        cells = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(data))
    else:
        cells = pc.split_pattern(data, separator)
    cells = pa.LargeListArray.from_arrays(cells.offsets, pc.utf8_trim_whitespace(cells.values))
    numbers = np.arange(1, len(lines) + 1) + above
    comments, continued = (
        dict(zip(numbers[mask].tolist(), lines.filter(mask).to_pylist(), strict=True))
        for mask in (commented, could_be_row & ~is_row)
    )
    return Rows(cells, numbers[is_row], separator, comments, continued)


def _is_even(lines: pa.Array) -> bool:
    """If every line has as many tabs, each is a row, and a quote that stays open is just text."""
    return len(lines) > 1 and len(pc.unique(pc.count_substring(lines, "\t"))) == 1


def _split_at_tabs(lines: pa.Array) -> pa.LargeListArray:
    cells = pc.split_pattern(lines, "\t")
    text, quoted = cells.values, r'^ *"((?:[^"]|"")*)" *$'
    inner = pc.replace_substring(pc.replace_substring_regex(text, quoted, r"\1"), '""', '"')
    text = pc.if_else(pc.match_substring_regex(text, quoted), inner, text)
    return pa.LargeListArray.from_arrays(cells.offsets, text)


def _split_quoted(
    lines: pa.Array, separator: str, is_row: np.ndarray, commented: np.ndarray, above: int
) -> pa.LargeListArray:
    """Only the parser knows if a line continues a cell; it takes such lines out of the masks."""
    # The parser wants one character. The text was cleared of byte-order marks, so one can serve.
    if separator == WHITESPACE:
        mark, lines = " ", pc.ascii_trim_whitespace(lines)
        lines = pc.replace_substring_regex(lines, r'("[^"]*"|[^ \t]+)[ \t]+', r"\1 ")
    else:
        mark, lines = "\ufeff", pc.replace_substring(lines, separator, "\ufeff")
    closes = re.compile(f'(?:[^"]|"")*+($|" *({mark}|$))')
    opened = 0  # The line on which the row being parsed starts, or 0 between rows.

    def feed() -> Iterator[str]:
        nonlocal opened
        blocks = (lines[start : start + 2**16].to_pylist() for start in range(0, len(lines), 2**16))
        for position, line in enumerate(line for block in blocks for line in block):
            if opened and not closes.match(line):
                break
            if opened:
                is_row[position] = commented[position] = False
            if opened := opened or (position + 1 if is_row[position] else 0):
                yield line + "\n"
        if opened:
            raise csv.Error

    def parse() -> Iterator[list[str]]:
        nonlocal opened
        for row in csv.reader(feed(), delimiter=mark, skipinitialspace=True):
            opened = 0
            yield row

    rows, limit = parse(), csv.field_size_limit(2**24)
    try:
        blocks = iter(lambda: list(islice(rows, 2**12)), [])
        cells = pa.concat_arrays([pa.array(b, pa.large_list(pa.large_string())) for b in blocks])
    except csv.Error:
        raise Complaint(
            "a quote on this line is not closed", place=f"line {above + opened}"
        ) from None
    finally:
        csv.field_size_limit(limit)
    restored = pc.replace_substring(cells.values, "\ufeff", separator)
    return pa.LargeListArray.from_arrays(cells.offsets, restored)
