"""Matrix Market, in coordinate form. Names count from 1."""

import io
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.io

from .._errors import Complaint
from .._matrices import MOST_NODES, numbered_names
from .._options import Options
from .._table import Table, first

_SIZE = r"\s*\d+\s+\d+\s+(\d+)"
_REAL = r"[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:nan|inf(inity)?))"


def read(content: bytes, options: Options) -> Table:
    content = _checked(options.decode(content)).encode()
    try:
        rows, columns, entries, layout, field, _ = scipy.io.mminfo(io.BytesIO(content))
        if layout != "coordinate" or field == "complex":
            raise ValueError(f"expected real entries in coordinate form, found {layout} {field}")
        if entries > content.count(b"\n"):  # SciPy would allocate them before it looks.
            raise ValueError(f"truncated: it has fewer than the {entries} entries it declares")
        matrix = scipy.io.mmread(io.BytesIO(content))
    except (ValueError, OverflowError) as error:
        raise Complaint(f"cannot be read as Matrix Market ({error})") from None
    cells = {"row": pa.array(matrix.row + 1), "column": pa.array(matrix.col + 1)}
    cells = {name: numbers.cast(pa.large_string()) for name, numbers in cells.items()}
    if field != "pattern":
        cells["value"] = matrix.data
    listed = pa.table(cells)[: None if options.both_ways else entries]  # Mirror images come last.
    table = Table.numbered(listed, "entry", is_graph=True, bipartite=rows != columns)
    if rows + columns > MOST_NODES:  # Such a size bounds the ids, and does not count the nodes.
        return table
    return replace(table, nodes=numbered_names((rows, columns), 1))


def _checked(text: str) -> str:
    """SciPy reads as much of a number as it understands, and drops the rest without a word."""
    banner = re.match(r"(?i)\s*%+matrixmarket.*coordinate\s+(\w+)", text)
    if banner is None:
        return f"{text.strip()}\n"
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").values
    places = np.flatnonzero(pc.match_substring_regex(lines, r"^\s*[^%\s]"))
    if len(places):
        above, size = lines[places[0] - 1].as_py(), lines[places[0]].as_py()
        hidden = re.fullmatch(rf"\s*%+{_SIZE}\s*", above)
        if hidden and int(hidden[1]) == len(places):
            cause = f"the size line {above!r} is a comment"
            raise Complaint(cause, "remove the % before it", f"line {places[0]}")
        if not re.match(_SIZE, size):
            cause = f"expected the size line, with rows, columns and entries, found {size[:80]!r}"
            raise Complaint(cause, place=f"line {places[0] + 1}")
    value = "" if banner[1].lower() == "pattern" else rf"\s+{_REAL}"
    fortran = r"([\d.])[dD]([+-]?\d)"
    entries = pc.replace_substring_regex(lines.take(places[1:]), fortran, r"\1e\2")
    fits = pc.match_substring_regex(entries, rf"^\s*\d+\s+\d+{value}(\s|$)")
    if (row := first(pc.invert(fits))) is not None:
        cause = f"expected a row, a column{' and a number' if value else ''}"
        found = entries[row].as_py()[:80]
        raise Complaint(f"{cause}, found {found!r}", place=f"line {places[row + 1] + 1}")
    if pc.any(pc.match_substring_regex(entries, "[.eEnN]")).as_py():
        text = re.sub(r"(?i)\b(unsigned-)?integer\b", "real", text, count=1)
    if "d" in text or "D" in text:
        text = re.sub(r"[dD](?<=[\d.].)(?=[+-]?\d)", "e", text)
    return f"{text.strip()}\n"
