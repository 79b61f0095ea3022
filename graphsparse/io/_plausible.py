"""Judge the columns that were taken for the ends by the graph that they would give.

Evidence that leaves little doubt is raised, and the rest is yielded, to become a warning. Naming
the ends settles every doubt here.
"""

import re
from collections.abc import Iterator

import pyarrow.compute as pc

from graphsparse.io._columns import Choice
from graphsparse.io._errors import Complaint
from graphsparse.io._grids import check_grid
from graphsparse.io._header import ENDS, NODE_WORD, ROW_NUMBER, called, matching
from graphsparse.io._table import Table, count, share_names
from graphsparse.io._values import counts_up, is_date, is_value

_NAME_THE_ENDS = "set {source target}"
_IDENTIFIER = r".*(id|no|nr|num|number|key|index)"
_MANY_ROWS = 20  # With fewer, a column may be constant or free of repeats by chance.


def check_ends(table: Table, choice: Choice, guessed: list[str]) -> Iterator[Complaint]:
    """`guessed` are the ends that no option gave."""
    ends = [choice.roles[end] for end in ENDS]
    others = [c for c in choice.spare if c not in ends and table.has_text(c)]
    if len(guessed) == 2:
        _refuse_brackets(table, ends)
    if len(choice.by_position) == 2:
        yield from check_grid(table, ends)
        _refuse_third_end(table, ends, others)
        yield from _check_neighbor_lists(table, choice)
    elif len(guessed) == 2:
        _refuse_period(table, ends[0], others)
    others = [column for column in others if column not in matching(table.titles, ROW_NUMBER)]
    for end in guessed if others else ():
        yield from _check_labels(table, choice, end, others)
        if end in choice.by_position:
            yield from _check_record_numbers(table, choice, end, others)


def _refuse_brackets(table: Table, ends: list[int]) -> None:
    """``(1, 2)`` and JSON split into cells as any row does."""
    for column in ends:
        cells = table.sample(column)
        torn = [c for c in cells if re.search(r"^[(\[{][^)\]}]*$|^[^(\[{]*[)\]}][,;]?$", c)]
        if 2 * len(torn) > len(cells):
            cause = f"names such as {torn[0][:80]!r} in {table.label(column)} hold half a bracket"
            advice = "save the edges as a table or, if the names are right, set {source target}"
            raise Complaint(cause, advice)


def _refuse_third_end(table: Table, ends: list[int], others: list[int]) -> None:
    """In ``alice likes bob``, ``no,a,b`` and ``id,friend,since``, position picks the wrong ends."""
    others = [c for c in others if c > ends[1] or c in called(table.titles, "id")]
    if not others:
        return
    source, target = map(table.text, ends)
    linked = share_names(source, target)
    numbered = bool(table.titles) and (
        counts_up(table.sample(ends[0])) or (not linked and _is_key(table, ends[0]))
    )
    for column in others:
        cells = table.text(column)
        if column < ends[1]:  # "id" may number the rows, or be the node whose row it is.
            rival = not (linked and _is_key(table, column)) and share_names(cells, source)
        elif is_value(cells[0].as_py()):  # Weights and the like often equal names by chance.
            rival = numbered and share_names(cells, target)
        else:
            rival = not linked and share_names(cells, source, target)
        if rival:
            cause = f"{table.label(column)} holds node names too"
            raise Complaint(cause + _columns_of(table), _NAME_THE_ENDS)


def _refuse_period(table: Table, source: int, others: list[int]) -> None:
    """After two other columns, "from" and "to" may say when a link held."""
    before = [c for c in others if c < source and c not in matching(table.titles, ROW_NUMBER)]
    if len(before) >= 2 and all(
        is_date(cell) or re.fullmatch(r"(19|20)\d\d", cell) for cell in table.sample(source)
    ):
        raise Complaint(f"{table.label(source)} seems to hold times", _NAME_THE_ENDS)


def _check_neighbor_lists(table: Table, choice: Choice) -> Iterator[Complaint]:
    """Lists of equal length look like edges with weights and times."""
    source, target = (choice.roles[end] for end in ENDS)
    rest = (
        [c for c in range(target + 1, table.width) if not table.is_blank(c)]
        if not table.header
        else []
    )
    if not rest or len(table) + len(rest) < 4 or not _is_key(table, source):
        return
    # A list names no node twice, though that of a node's nearest may start with the node itself.
    rows = zip(*map(table.sample, [source, target, *rest]), strict=True)
    if all(len(set(row[2:]) - set(row[:2])) == len(rest) for row in rows) and any(
        share_names(table.text(column), table.text(source), table.text(target)) for column in rest
    ):
        taken = ", ".join(f"{table.label(c)} for the {role}" for role, c in choice.roles.items())
        yield Complaint(
            f"took {taken}, but the columns after the target hold node names too",
            "if each row is an adjacency list, a node and its neighbours, set {format} to "
            "'adjlist'; otherwise set {source target}",
        )


def _check_record_numbers(
    table: Table, choice: Choice, end: str, others: list[int]
) -> Iterator[Complaint]:
    """A column without repeats makes a graph of stars, unless it is the children of a tree."""
    column, opposite = _facing(choice, end)
    if len(table) < 3 or not _is_key(table, column):
        return
    varied = [other for other in others if _variety(table, other) > 1]
    better, cells = _like_nodes(table, varied), table.sample(column)
    stems = {re.sub(r"\d", "", table.titles[c]) if table.titles else c for c in (column, opposite)}
    is_node = column in matching(table.titles, NODE_WORD) or len(stems) == 1
    is_titled = column in matching(table.titles, _IDENTIFIER)
    rises = all(map(str.isdecimal, cells)) and cells == sorted(cells, key=lambda c: (len(c), c))
    is_record, is_long = (is_titled or rises) and not is_node, len(table) >= _MANY_ROWS
    parents = pc.is_in(pc.unique(table.text(opposite)), pc.unique(table.text(column)))
    is_tree = 2 * count(parents) >= len(parents)
    doubt = _doubt(table, end, column, "differs in every row, as a record number does")
    if is_tree:
        if better and is_record and is_titled:
            yield doubt
    elif better and is_record and (table.titles or is_long):
        raise doubt
    elif (better and is_record) or (varied and is_long):
        yield doubt


def _check_labels(table: Table, choice: Choice, end: str, others: list[int]) -> Iterator[Complaint]:
    """A column with one value, or a "source" with a few, says where the rows come from."""
    column, opposite = _facing(choice, end)
    is_named = end not in choice.by_position
    most = 10 if is_named and end == "source" else 1
    if len(set(table.sample(column))) > most or (variety := _variety(table, column)) > most:
        return
    varied = [other for other in others if _variety(table, other) >= 2 * variety]
    better = _like_nodes(table, varied)
    passed_over = any(other < max(column, opposite) for other in better)
    values = ", ".join(repr(value[:40]) for value in pc.unique(table.text(column)).to_pylist())
    doubt = _doubt(table, end, column, f"holds only {values}")
    if variety > 1:
        if passed_over and not share_names(table.text(column), table.text(opposite)):
            if column > opposite:
                raise doubt
            yield doubt
    elif passed_over or (better and not is_named and len(table) >= 3):
        raise doubt
    elif (better and len(table) >= 3) or (varied and len(table) >= _MANY_ROWS):
        yield doubt


def _facing(choice: Choice, end: str) -> tuple[int, int]:
    """The columns of an end and of the other one."""
    return choice.roles[end], choice.roles["target" if end == "source" else "source"]


def _like_nodes(table: Table, columns: list[int]) -> list[int]:
    """Those that hold text, or whose names say that their numbers stand for something."""
    titled = matching(table.titles, f"{NODE_WORD}|{_IDENTIFIER}")
    return [c for c in columns if c in titled or not any(map(is_value, table.sample(c)))]


def _doubt(table: Table, end: str, column: int, cause: str) -> Complaint:
    cause = f"{table.label(column)} {cause}, but was taken for the {end}{_columns_of(table)}"
    return Complaint(cause, _NAME_THE_ENDS)


def _variety(table: Table, column: int) -> int:
    return len(pc.unique(table.text(column)))


def _is_key(table: Table, column: int) -> bool:
    cells = table.sample(column)
    return len(set(cells)) == len(cells) and _variety(table, column) == len(table)


def _columns_of(table: Table) -> str:
    return f" (the columns are {', '.join(map(repr, table.titles[:20]))})" if table.titles else ""
