"""Delimited text: find where its table starts, and whether it has a header."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._errors import Complaint
from .._headings import EdgeHeader
from .._numbers import is_value
from .._options import HeaderRules, Options
from .._table import Table
from .rows import Rows, split_rows
from .separator import split, usual_width

_TITLE_LINES = 20


def read(content: bytes, options: Options) -> Table:
    return next(read_in_pieces(io.BytesIO(content), options, -1))


def read_in_pieces(stream: IO[bytes], options: Options, size: int) -> Iterator[Table]:
    """Tables of about `size` characters each. The first settles the separator and the header."""
    blocks = options.decode_in_blocks(stream, size)
    rows = split_rows(_unpack_attributes(text := next(blocks)), options)
    # KONECT numbers both sides from 1, and only its first line tells them apart.
    yield (first := replace(_tabulate(rows, options), bipartite=bool(re.match(r"% ?bip\s", text))))
    options, above = replace(options, separator=rows.separator, skip=0), text.count("\n")
    for text in blocks:
        rows = split_rows(_unpack_attributes(text), options, above)
        above += text.count("\n")
        if len(rows.places):
            table = _rectangle(rows.cells, rows.places, first.width, "")
            table = table.under(first.header) if first.header else table
            _refuse_swallowed_rows(rows, table)
            if options.comment is None:
                _refuse_doubtful_comments(rows, 0, table)
            yield table


def tabulate(text: str, options: Options) -> Table:
    """The data rows, under their header if they have one."""
    return _tabulate(split_rows(text, options), options)


def _tabulate(rows: Rows, options: Options) -> Table:
    rules, header, comment = options.rules, options.header, options.comment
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
    if isinstance(rules, EdgeHeader) and header is None and not has_header and not options.skip:
        _refuse_counts(table)
    _refuse_swallowed_rows(rows, table)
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


def _refuse_counts(table: Table) -> None:
    """Some programs write the numbers of nodes and of edges first, and that is no edge."""
    cells, rest = table.row(0), table.slice(1)
    if len(rest) < 2 or not all(map(str.isdecimal, cells)):
        return
    size, *others = map(int, cells[:3])
    if not any(len(rest) in (count, 2 * count) for count in others if count):
        return
    names = pc.unique(pa.concat_arrays([rest.distinct(0), rest.distinct(1)])).to_pylist()
    if len(others) == 2 and others[1] == len(rest) != others[0]:  # rows, columns and entries
        size = max(size, others[0]) if others[0] >= len(rest.distinct(1)) else 0
    if size == len(names) or all(name.isdecimal() and int(name) <= size for name in names):
        cause = f"{' '.join(cells)!r} could count the nodes and the edges, or be an edge"
        advice = f"set {{skip}} to {table.places[0]} or, if it is an edge, turn off {{header}}"
        raise table.error(0, cause, advice)


def _refuse_swallowed_rows(rows: Rows, table: Table) -> None:
    """A stray quote takes in every line up to the next one."""
    lines = {
        place: cells
        for place, line in rows.continued.items()
        if len(cells := split(line, rows.separator)) == table.width
        and '"' not in "".join(line.split(rows.separator)[:2])
    }
    columns = range(min(table.width, 3)) if lines else ()
    names = {name for column in columns for name in table.distinct(column).to_pylist()} - {""}
    for place, cells in lines.items():
        if all(cells[:2]) and (names.intersection(cells[:2]) or all(map(is_value, cells[:2]))):
            cause = f"a quote on this line is not closed, and takes in the row on line {place}"
            row = int(table.places.searchsorted(place)) - 1
            raise table.error(max(row, 0), cause, "close it, or remove it")


def _refuse_doubtful_comments(rows: Rows, top: int, table: Table) -> None:
    """``#python,alice`` may be a hashtag's edge, and ``#N/A,7`` a formula's: drop neither."""
    lines = {place: split(line, rows.separator) for place, line in rows.comments.items()}
    if not (lines := {place: cells for place, cells in lines.items() if len(cells) == table.width}):
        return
    names = {name for column in (0, 1) for name in table.distinct(column).to_pylist()}
    preamble = {line for place, line in rows.comments.items() if place < top}
    are_numbers = all(map(is_value, table.sample(0)))
    for place, (name, other, *_) in lines.items():
        line = rows.comments[place]
        if are_numbers:  # ``#3 4`` is an edge that was switched off.
            is_formula = re.match(r"#(N/A|[A-Z/0]+[!?])", name)
            is_row = is_formula or (re.match(r".[^\W\d]", name) and other in names)
        else:
            is_row = re.match(r".[^\s#%]", name)
        # Above the table, such a line is more likely its header, unless it mentions a node.
        if name in names or (is_row and (line not in preamble or other in names)):
            advice = f"set {{comment}} to {line[0]!r} to skip such lines, or to '' to read them"
            raise Complaint(f"{line[:80]!r} could be a comment or data", advice, f"line {place}")


def _unpack_attributes(text: str) -> str:
    """Replaces the dictionary that NetworkX writes after each edge by its weight, or nothing."""
    dictionary = r"(?m)(?<=[^ \t,;|\n])([ \t,;|])\{(?:'.*)?\}[ ]*$"
    lines = [line for line in text[: 2**16].split("\n")[:100] if line[:1] not in "#%"]
    if not lines or not all(re.search(dictionary, line) for line in lines[:-1] or lines):
        return text
    weight = re.compile(r"'weight': (?:np\.\w+\()?([^,)}]+)")
    if not weight.search(text):
        return re.sub(dictionary, "", text)
    return re.sub(dictionary, lambda found: found[1] + [*weight.findall(found[0]), "1"][0], text)
