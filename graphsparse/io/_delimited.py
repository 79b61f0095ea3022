"""Turn rows of text into a table: find where it starts, and whether it has a header."""

import re
from dataclasses import replace
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphsparse.io._errors import Complaint
from graphsparse.io._rows import Rows
from graphsparse.io._separator import split, usual_width
from graphsparse.io._table import Table, share_names
from graphsparse.io._values import is_value

_TITLE_LINES = 20


class HeaderRules(Protocol):
    """What a header looks like in one kind of table."""

    uneven: str  # The advice when many rows differ in length.

    def recognises(self, cells: list[str]) -> bool:
        """Whether these cells are a header whatever stands around them."""

    def is_header(self, table: Table) -> bool | None:
        """Whether the table's first row is a header; None if that cannot be told."""


def tabulate(rows: Rows, rules: HeaderRules, header: bool | None, comment: str | None) -> Table:
    """The data rows, under their header if they have one."""
    sample = rows.cells[:100].to_pylist()
    start, width = _find_start(sample, rules)
    uneven = rules.uneven if sum(len(row) != width for row in sample) > 1 else ""
    table = _rectangle(rows.cells[start:], rows.places[start:], width, uneven)
    if (has_header := rules.is_header(table) if header is None else header) is None:
        line = rows.separator.join(sample[start])[:80]
        cause = f"cannot tell whether {line!r} names the columns or is data"
        raise table.error(0, cause, "set {header} or, if it is a title, set {skip}")
    top = table.places[0]
    if start and not has_header:
        cause = f"expected {width} columns, found {sum(map(bool, sample[0]))}"
        advice = f"if the table starts at line {top}, set {{skip}} to {top - 1}{rules.uneven}"
        raise Complaint(cause, advice, f"line {rows.places[0]}")
    if has_header:
        table = table.below_header()
    elif preamble := [line for place, line in rows.comments.items() if place < top]:
        cells = split(preamble[-1].lstrip(comment or "#%").lstrip(" "), rows.separator)
        if len(cells) == width and not any(map(is_value, cells)):
            table = replace(table, commented_header=tuple(cells))
    if not len(table):
        advice = "if its comments are data, set {comment}" if rows.comments else ""
        raise Complaint("the file has a header but no data rows", advice)
    if comment is None:
        _refuse_doubtful_comments(rows, top, table)
    if has_header and header is None and len(table) > 2 and rules.is_header(table):
        advice = "set {skip} to start here or, if it is data, set {header}"
        raise table.error(0, "this looks like a second header", advice)
    return table


def _find_start(rows: list[list[str]], rules: HeaderRules) -> tuple[int, int]:
    """The position of the first row below any title, and the number of columns."""
    width = max(2, usual_width(rows[(len(rows) - 1) // 2 :]))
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


def _rectangle(rows: pa.LargeListArray, places: np.ndarray, width: int, uneven: str) -> Table:
    offsets = rows.offsets.to_numpy()
    widths = np.diff(offsets)
    misfits = widths < width
    if widths.max() > width:  # Separators at the end of a row make no cells.
        extra = pc.list_slice(rows, width)
        misfits[pc.list_parent_indices(extra).filter(pc.not_equal(extra.flatten(), ""))] = True
    if misfits.any():
        row = misfits.argmax()
        advice = "" if row else "if the columns are there, set {separator}"
        if widths[row] > width:
            advice = "quote any name that contains the separator, or set {separator}"
        cause = f"expected {width} columns, found {widths[row]}"
        raise Complaint(cause, (advice + uneven).lstrip("; "), f"line {places[row]}")
    return Table(
        pa.table({str(c): rows.values.take(offsets[:-1] + c) for c in range(width)}), places
    )


def _refuse_doubtful_comments(rows: Rows, top: int, table: Table) -> None:
    """``#python,alice`` may be a hashtag's edge, and ``#N/A,7`` a formula's: drop neither."""
    pattern = r"#(N/A|[A-Z/0]+[!?])" if is_value(table.row(0)[0]) else r".[^\W\d_]"
    preamble = {line for place, line in rows.comments.items() if place < top}
    for place, line in rows.comments.items():
        cells = split(line, rows.separator) if re.match(pattern, line) else []
        # Above the table, such a line is more likely its header, unless it mentions a node.
        if len(cells) == table.width and (
            line not in preamble or share_names(pa.array(cells[1:2]), table.text(0), table.text(1))
        ):
            advice = f"set {{comment}} to {line[0]!r} to skip such lines, or to '' to read them"
            raise Complaint(f"{line[:80]!r} could be a comment or data", advice, f"line {place}")
