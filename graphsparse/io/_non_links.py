"""Find the rows that say that two nodes are not linked, by a label of 0 or a rating below 0."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ._errors import Complaint
from ._headings import ROW_NUMBER, USUAL_NAMES, matching
from ._links import Links
from ._node_names import ENDS
from ._numbers import is_numeric
from ._table import Table

_LABEL = (
    "(link|edge|true)?(labels?|sign|sentiment)|y(true)?|class|vote|trust|polarity|(ground)?truth|"
    "(is|has)?(link|linked|edge|connected|positive)|interacts?|interaction|exists|click(ed)?|liked?"
)
_YES = r"(?i)^(\+?1([.,]0+)?|true|yes|pos(itive)?|\+)$"
_NO = r"(?i)^((0|-1)([.,]0+)?|false|no|neg(ative)?|-)$"
_BELOW_ZERO = r"^-[0.,]*[1-9]"


def only_non_links() -> Complaint:
    cause = "every row has a label of 0 or a value below 0, and so is no link"
    return Complaint(cause, "to make them links, set {keep} to 'all'")


def find_non_links(
    table: Table, roles: dict[str, int], tested: int | None, rows: Links
) -> np.ndarray:
    """Marks the rows with a label of 0, or with a rating or sign below 0.

    Weights count whether or not they were asked for. `tested` is the column that `keep` tested.
    """
    ends = [roles[end] for end in ENDS]
    ignored = {*ends, roles.get("time"), tested, *matching(table.titles, ROW_NUMBER)}
    if roles.get("relation") not in matching(table.titles, "interaction"):  # which may be a label
        ignored.add(roles.get("relation"))
    others = [c for c in range(table.width) if c not in ignored]
    labels = matching(table.titles, _LABEL)
    ratings = [*matching(table.titles, USUAL_NAMES["weight"]), roles.get("weight")]
    scores = matching(table.titles, ".*score|value")
    if not table.header:
        ratings.append(max(ends) + 1)
    is_non_link = np.zeros(len(table), bool)
    for column in (known := [c for c in others if c in labels + ratings and table.has_text(c)]):
        is_negative = _negative_rows(table, column)
        # Where all scores are below 0, as logarithms can be, their sign says nothing.
        if column not in scores or not is_negative[rows.can_link(rows.pairs)].all():
            is_non_link |= is_negative
    # Beside other columns, a flag is one of the link's properties. Alone, it may be its label.
    if len(others) == 1 and not known and tested is None and not table.is_graph:
        (column,) = others
        if column not in roles.values() and (flags := _flags(table, column)) and all(flags):
            raise Complaint(
                f"{flags[1][0]!r} in {table.label(column)} may mean that a row is no link",
                f"set {{keep}} to '{column + 1}={flags[0][0]}' to leave such rows out, or to 'all'",
            )
    return is_non_link


def _flags(table: Table, column: int) -> tuple[list[str], list[str]] | None:
    """A column's words for yes and for no, if it holds no others."""
    if not table.has_text(column) or len(set(table.sample(column))) > 8:
        return None
    values = table.distinct(column)
    yes, no = (values.filter(pc.match_substring_regex(values, word)) for word in (_YES, _NO))
    return (yes.to_pylist(), no.to_pylist()) if len(yes) + len(no) == len(values) else None


def _negative_rows(table: Table, column: int) -> np.ndarray:
    cells = table.cells.column(column)
    if flags := _flags(table, column):
        values = pc.unique(cells)
        negatives = values.filter(
            pc.is_in(table.distinct(column), pa.array(flags[1], "large_utf8"))
        )
        return pc.is_in(cells, negatives).to_numpy()
    if is_numeric(cells):
        is_negative = pc.less(cells.cast(pa.float64(), safe=False), 0).fill_null(False)
    else:
        is_negative = pc.match_substring_regex(table.text(column), _BELOW_ZERO)
    return is_negative.to_numpy()
