"""Split text into rows of cells, leaving out comments and blank rows."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphsparse.io._errors import Complaint
from graphsparse.io._separator import WHITESPACE, checked_separator, find_separator


class Rows(NamedTuple):
    cells: pa.LargeListArray  # Trimmed, and as many in each row as the file has.
    places: np.ndarray  # The line on which each row starts.
    separator: str
    comments: dict[int, str]  # By line.


def split_rows(text: str, separator: str | None, comment: str | None, skip: int) -> Rows:
    lines = pc.ascii_trim(pc.split_pattern(pa.array([text], pa.large_string()), "\n").values, " ")
    filled = np.array(pc.not_equal(pc.ascii_ltrim(lines, ' \t,;|"\x1a'), ""))
    filled[:skip] = False
    commented = np.zeros_like(filled)
    for marker in "#%" if comment is None else comment:
        commented |= filled & np.asarray(pc.starts_with(pc.ascii_ltrim_whitespace(lines), marker))
    if not filled.any():
        raise Complaint(f"the file is empty{f' below line {skip}' if skip else ''}")
    if not (is_row := filled & ~commented).any():
        raise Complaint("the file has only comments", "if they are data, set {comment}")
    data = lines.filter(is_row)
    sample = data[:100].to_pylist()
    separator = find_separator(sample) if separator is None else checked_separator(separator)
    if pc.any(pc.match_substring(data, '"')).as_py():
        cells = _split_quoted(lines, separator, is_row, commented)
    elif separator == WHITESPACE:
        cells = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(data))
    else:
        cells = pc.split_pattern(data, separator)
    cells = pa.LargeListArray.from_arrays(cells.offsets, pc.utf8_trim_whitespace(cells.values))
    numbers = np.arange(1, len(lines) + 1)
    comments = zip(numbers[commented].tolist(), lines.filter(commented).to_pylist(), strict=True)
    return Rows(cells, numbers[is_row], separator, dict(comments))


def _split_quoted(
    lines: pa.Array, separator: str, is_row: np.ndarray, commented: np.ndarray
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
        raise Complaint("a quote on this line is not closed", place=f"line {opened}") from None
    finally:
        csv.field_size_limit(limit)
    restored = pc.replace_substring(cells.values, "\ufeff", separator)
    return pa.LargeListArray.from_arrays(cells.offsets, restored)
