"""In a table of features, find the column of names, and so each node's row."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ._columns import position
from ._errors import Complaint
from ._headings import NODE_WORD, matching
from ._numbers import is_number
from ._options import HeaderRules
from ._table import Table, count

UNNAMED = r"(row)?index|indexlevel\d|unnamed\d|"


@dataclass
class FeatureHeader(HeaderRules):
    """The header rules of a feature table. Columns may be called 0, 1, ..., so names decide."""

    names: pa.Array
    node: str | int | None

    def is_header(self, table: Table) -> bool:
        if table.header:
            return False
        if self.node is not None and not str(self.node).isdecimal():
            return True
        key = position(table, "node", self.node) if self.node else _fullest(table, self.names)[0]
        cells = list(table.row(0))
        name = cells.pop(key)
        if count(pc.equal(self.names, name)):  # A node called "id" has a row of its own as well.
            return count(pc.equal(table.text(key), name)) > 1 and not any(map(is_number, cells))
        # The first row may also be that of a node without edges.
        return not (is_number(name) and name != "0") and not any(map(_is_fraction, cells))


def _is_fraction(cell: str) -> bool:
    return is_number(cell) and not cell.isdecimal()


def _coverage(table: Table, column: int, names: pa.Array) -> int:
    """How many of the names a column holds. Numbers that repeat hold them only by chance."""
    if not table.has_text(column) or (
        column
        and pa.types.is_floating(table.cells.column(column).type)
        and any(map(_is_fraction, table.sample(column)))
    ):
        return 0
    found = table.text(column).filter(pc.is_in(table.text(column), names))
    distinct = len(pc.unique(found))
    return 0 if column and len(found) > distinct and is_number(found[0].as_py()) else distinct


def _fullest(table: Table, names: pa.Array) -> list[int]:
    """The columns that hold the most names."""
    if _coverage(table, 0, names) == len(names):
        return [0]
    covered = np.array([_coverage(table, column, names) for column in range(table.width)])
    return np.flatnonzero(covered == covered.max()).tolist()


def find_names(table: Table, names: pa.Array) -> int:
    best = _fullest(table, names)
    titled = matching(table.header, NODE_WORD)
    if 0 in matching(table.header, UNNAMED) and table.width > 1:
        # pandas and R put row numbers first, and they can pass for nodes.
        rivals = [c for c in titled if 2 * _coverage(table, c, names) > len(names)]
        if rivals and is_number(table.sample(0)[0]):
            best = rivals
        elif best == [0] and not table.header[0] and _coverage(table, 1, names) == len(names):
            best = [1] if table.text(0).equals(table.text(1)) else [0, 1]
    elif best[0] == 0:
        best = [0]
    covered = _coverage(table, best[0], names)
    if not covered:
        examples = ", ".join(map(repr, names[:3].to_pylist()))
        raise Complaint(f"no column holds the nodes' names, such as {examples}")
    if len(best := [column for column in best if column in titled] or best) > 1:
        labels = " or ".join(map(table.label, best[:3]))
        raise Complaint(f"the nodes' names could be in {labels}", "set {node}")
    is_expected = best[0] in titled or (best == [0] and 0 not in matching(table.header, UNNAMED))
    if 2 * covered <= len(names) and not is_expected and is_number(table.sample(best[0])[0]):
        cause = f"{table.label(best[0])} holds only {covered} of the {len(names)} nodes"
        raise Complaint(cause, "if it is the column of names, set {node}")
    return best[0]
