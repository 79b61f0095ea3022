"""In a table of features, find the column of names, and so each node's row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ._columns import position
from ._errors import Complaint
from ._headings import NODE_WORD, matching
from ._links import Array
from ._node_names import NodeNames
from ._numbers import is_number
from ._odd_names import plain_spelling
from ._options import HeaderRules
from ._spelling import are_whole_numbers, spellings
from ._table import Table, count, first

_UNNAMED = r"(row)?index|indexlevel\d|unnamed\d|"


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
        key = (
            position(table, "node", self.node)
            if self.node
            else _best_covering(table, self.names)[0]
        )
        cells = list(table.row(0))
        name = cells.pop(key)
        if count(pc.equal(self.names, name)):  # A node called "id" has a row of its own as well.
            return count(pc.equal(table.text(key), name)) > 1 and not any(map(is_number, cells))
        # The first row may also be that of a node without edges.
        return not (is_number(name) and name != "0") and not any(map(_is_fraction, cells))


def choose_features(
    table: Table,
    side: NodeNames,
    node: str | int | None,
    notes: list[Complaint],
    taken: Sequence[int] = (),
) -> tuple[int, list[int]]:
    """The column of names, and the columns of features.

    Args:
        taken: the columns that are known to hold features. The names are in another.
    """
    if table.is_graph or not len(table):
        advice = "if it is one, set {format} to 'table'" if table.is_graph else ""
        raise Complaint("expected a table with a row for each node", advice)
    names = spellings(side.sides[0])
    if node is not None:
        key = position(table, "node", node)
    else:
        rest = [c for c in range(table.width) if c not in taken] if taken else []
        key = _among_rest(table, rest, names) if rest else _find_names(table, names)
    # Row numbers are no features, nor are the blanks after a separator at each line's end.
    numbering = [c for c in matching(table.header, _UNNAMED) if c < key]
    columns = [
        column
        for column in range(table.width)
        if column not in (key, *numbering)
        and ((table.header and table.header[column]) or not table.is_blank(column))
    ]
    if node is None and columns and columns[0] < key:
        notes.append(Complaint(f"took the nodes' names from {table.label(key)}"))
    return key, columns


def rows_of(table: Table, key: int, side: NodeNames) -> tuple[Array, Array]:
    """The rows of known nodes, and the ids of those nodes, ascending."""
    ids = side.find(table.text(key))
    rows = np.argsort(ids, kind="stable")[np.count_nonzero(ids < 0) :]
    if not len(rows):
        raise Complaint(describe_missing(table, key, side, rows))
    if len(repeats := np.flatnonzero(np.diff(ids[rows]) == 0)):
        earlier, later = rows[repeats[0] : repeats[0] + 2]
        cause = f"node {side.texts[ids[later]]!r} already has features, on {table.unit} "
        advice = "" if earlier or table.header else "if that is a header, set {header}"
        raise table.error(later, f"{cause}{table.places[earlier]}", advice)
    return rows, ids[rows]


def describe_missing(table: Table, key: int, side: NodeNames, owners: Array) -> str:
    """Says which nodes are not among the `owners` of rows, and how the table spells them."""
    lacking, others = spellings(side.sides[0].delete(owners)), table.distinct(key)
    others = others.filter(side.find(others) < 0)
    alike = pc.index_in(plain_spelling(lacking), plain_spelling(others))
    examples = ", ".join(map(repr, lacking[:3].to_pylist()))
    if (found := first(alike.is_valid())) is not None:
        name, other = lacking[found].as_py(), others[alike[found].as_py()].as_py()
        examples = f"{name!a}, which it spells {other!a}"
    total = side.shape[0]
    return f"{table.label(key)} lacks {len(lacking):,} of the {total:,} nodes, such as {examples}"


def _among_rest(table: Table, rest: list[int], names: pa.Array) -> int:
    """The column of names among `rest`. All of its names may be new to the graph."""
    like = [column for column in rest if _is_like(table, column, names)]
    titled = [column for column in like if column in matching(table.header, NODE_WORD)]
    if len(rest) == 1 or len(like) == 1:
        return (like or rest)[0]
    return titled[0] if len(titled) == 1 else _find_names(table, names)


def _is_like(table: Table, column: int, names: pa.Array) -> bool:
    """Whether the column and the names agree in being, or not being, all whole numbers."""
    own = table.text(column) if table.has_text(column) else None
    return own is not None and are_whole_numbers(own).all() == are_whole_numbers(names).all()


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


def _best_covering(table: Table, names: pa.Array) -> list[int]:
    """The columns that hold the most names."""
    if _coverage(table, 0, names) == len(names):
        return [0]
    covered = np.array([_coverage(table, column, names) for column in range(table.width)])
    return np.flatnonzero(covered == covered.max()).tolist()


def _find_names(table: Table, names: pa.Array) -> int:
    best = _best_covering(table, names)
    titled = matching(table.header, NODE_WORD)
    if 0 in matching(table.header, _UNNAMED) and table.width > 1:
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
    is_expected = best[0] in titled or (best == [0] and 0 not in matching(table.header, _UNNAMED))
    if 2 * covered <= len(names) and not is_expected and is_number(table.sample(best[0])[0]):
        cause = f"{table.label(best[0])} holds only {covered} of the {len(names)} nodes"
        raise Complaint(cause, "if it is the column of names, set {node}")
    return best[0]
