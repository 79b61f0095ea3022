"""Where the ends were not named and the table could mean another graph, ask for them."""

import re

from ._columns import Choice
from ._dates import is_date
from ._errors import Complaint
from ._formats.grid import refuse_grid
from ._headings import IDENTIFIER, ITEM, NODE_WORD, ROW_NUMBER, USER, called, matching, opposites
from ._node_names import ENDS
from ._numbers import counts_up, is_value
from ._table import Table

_MANY_ROWS = 20  # With fewer, a column may be constant or free of repeats by chance.


def check_ends(table: Table, choice: Choice) -> None:
    ends = [choice.roles[end] for end in ENDS]
    _refuse_brackets(table, ends)
    nodes = set(matching(table.titles, NODE_WORD)) - set(matching(table.titles, "id|name"))
    if choice.by_position and set(ends) <= nodes:
        return
    others = [c for c in choice.spare if c not in ends and table.has_text(c)]
    if len(choice.by_position) == 2:
        refuse_grid(table)
        _refuse_third_end(table, ends, others)
        _refuse_neighbor_lists(table, ends)
    others = [column for column in others if column not in matching(table.titles, ROW_NUMBER)]
    for end, column, opposite in zip(ENDS, ends, ends[::-1], strict=True):
        if not others or end not in choice.guessed:
            continue
        is_named = end not in choice.by_position
        cause = _like_values(table, column, opposite, others, is_named)
        cause = cause or _like_label(table, column, opposite, others, end if is_named else None)
        if not is_named:
            cause = cause or _like_record_numbers(table, column, opposite, others)
        if cause:
            raise _doubt(table, f"{table.label(column)} {cause}, but would be the {end}")


def names_two_sides(table: Table, ends: list[int]) -> bool:
    """Whether the ends' headings name different kinds of things, whose ids may then be equal."""
    titles = [table.titles[end] for end in ends] if table.titles else []
    if len(set(matching(titles, USER))) == 1 == len(matching(titles, ITEM)):
        return True
    kinds = {re.sub(r"[\W\d_]", "", title) for title in titles}
    is_known = len(matching(titles, NODE_WORD)) == 2 or opposites(titles)
    if len(kinds) == len(matching(titles, "..+id")) == 2 and not is_known:
        # Among nodes of one kind, a link from a node to itself is rare.
        sources, targets = (table.text(end).to_numpy() for end in ends)
        if (is_loop := sources == targets).any():
            cause = f"{titles[0]} {sources[is_loop][0]} and {titles[1]} {sources[is_loop][0]}"
            advice = "set {bipartite} to say whether the two columns hold different nodes"
            raise table.error(is_loop.argmax(), f"{cause} may be one node or two", advice)
    return False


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
    if pair := opposites(table.header):
        raise _doubt(table, f"{' and '.join(map(table.label, pair))} may be the ends")
    source, target = ends
    if not (others := [c for c in others if c > target or c in called(table.titles, "id")]):
        return
    linked = table.shared(source, target) > 0
    is_pair = _are_alike(table, source, target)
    numbered = (
        bool(table.titles)
        and not is_pair
        and (counts_up(table.sample(source)) or (not linked and _is_key(table, source)))
    )
    for column in others:
        if column < target:  # "id" may number the rows, or be the node whose row it is.
            rival = not (linked and _is_key(table, column)) and table.shared(column, source)
        elif is_value(table.sample(column)[0]):  # Weights and the like often equal names by chance.
            rival = numbered and 4 * table.shared(column, target) >= len(table.distinct(target))
        else:
            rival = not linked and table.shared(column, source, target)
        if rival or (column == target + 1 and _is_triple(table, source, target, column, linked)):
            raise _doubt(table, f"{table.label(column)} holds node names too")


def _is_triple(table: Table, head: int, middle: int, tail: int, linked: bool) -> bool:
    """Whether the middle column is like a relation: it has fewer values than those around it."""
    cells = table.sample(tail)
    if all(re.fullmatch(r"<\S+>", cell) for cell in table.sample(middle)) and all(cells):
        return True  # N-Triples
    if any(is_value(cell) and not cell.isdecimal() for cell in cells):
        return False
    heads, relations, tails = (len(table.distinct(column)) for column in (head, middle, tail))
    if relations >= min(heads, tails):
        return False
    if not all(map(str.isdecimal, cells)):
        return not table.titles and not linked and 2 * relations <= tails
    if table.titles:
        return _are_alike(table, head, tail) and not _are_alike(table, head, middle)
    has_loop = any(map(str.__eq__, table.sample(head), table.sample(middle)))
    shared = table.shared(tail, head)
    if 20 * relations <= min(heads, tails):
        return shared > 0
    return 2 * shared >= tails and 4 * shared >= heads and (has_loop or 2 * relations <= tails)


def _refuse_neighbor_lists(table: Table, ends: list[int]) -> None:
    """Lists of equal length look like edges with weights and times."""
    rest = [] if table.header else range(ends[1] + 1, table.width)
    rest = [column for column in rest if table.has_text(column) and not table.is_blank(column)]
    if not rest or len(table) + len(rest) < 4 or not _is_key(table, ends[0]):
        return
    # A list names no node twice, though that of a node's nearest may start with the node itself.
    rows = list(zip(*map(table.sample, [*ends, *rest]), strict=True))
    if any(len(set(row[2:]) - set(row[:2])) < len(rest) for row in rows):
        return
    if len(rest) == 1 and is_value(rows[0][2]) and len(table) < _MANY_ROWS:
        return  # as in any short path with weights
    least = len(table.distinct(ends[1])) / 4
    if all(table.shared(column, *ends) >= least for column in rest):
        raise Complaint(
            "the columns after the target hold node names too",
            "if each row is an adjacency list, a node and its neighbours, set {format} to "
            "'adjlist'; otherwise set {source target}",
        )


def _like_values(
    table: Table, column: int, opposite: int, others: list[int], is_named: bool
) -> str:
    """Dates and fractions seldom name nodes. After two columns, "from" may start a period."""
    cells = table.sample(column)
    if is_named:
        is_year = (is_date(cell) or re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
        return (
            "seems to hold times" if sum(c < column for c in others) >= 2 and all(is_year) else ""
        )

    def measures(cells: list[str]) -> bool:
        is_whole = (re.fullmatch(r"-?\d+(\.0)?", cell) for cell in cells)
        return all(map(is_value, cells)) and not all(is_whole)

    if (
        measures(cells)
        and not measures(table.sample(opposite))
        and _like_nodes(table, others, True)
    ):
        return f"holds values such as {cells[0]!r}"
    return ""


def _like_label(
    table: Table, column: int, opposite: int, others: list[int], named_as: str | None
) -> str:
    """A column with one value, or a "source" with a few, says where the rows come from."""
    most = 10 if named_as == "source" else 1
    if len(set(table.sample(column))) > most or len(values := table.distinct(column)) > most:
        return ""
    varied = [other for other in others if len(table.distinct(other)) >= 2 * len(values)]
    better = _like_nodes(table, varied)
    passed_over = any(other < max(column, opposite) for other in better)
    if len(values) > 1:
        is_label = passed_over and column > opposite and not table.shared(column, opposite)
    else:
        is_label = passed_over or (bool(better) and not named_as and len(table) >= 3)
    shown = ", ".join(repr(value[:40]) for value in values.to_pylist())
    return f"holds only {shown}" if is_label else ""


def _like_record_numbers(table: Table, column: int, opposite: int, others: list[int]) -> str:
    """A column without repeats makes a graph of stars, unless it is the children of a tree."""
    if len(table) < 3 or not _is_key(table, column):
        return ""
    is_node = column in matching(table.titles, NODE_WORD) or _are_alike(table, column, opposite)
    if is_node or 2 * table.shared(opposite, column) >= len(table.distinct(opposite)):
        return ""
    is_titled, cells = column in matching(table.titles, IDENTIFIER), table.sample(column)
    rises = all(map(str.isdecimal, cells)) and cells == sorted(cells, key=int)
    is_long = len(table) >= _MANY_ROWS
    is_record = is_titled or is_long or (rises and table.titles)
    varied = [other for other in others if len(table.distinct(other)) > 1]
    if is_record and _like_nodes(table, varied):
        return "differs in every row, as a record number does"
    return ""


def _like_nodes(table: Table, columns: list[int], or_integers: bool = False) -> list[int]:
    """The columns that could hold nodes: those of text, and those headed like an id."""
    titled = matching(table.titles, f"{NODE_WORD}|{IDENTIFIER}")

    def holds_names(cells: list[str]) -> bool:
        return not any(map(is_value, cells)) or (or_integers and all(map(str.isdecimal, cells)))

    return [column for column in columns if column in titled or holds_names(table.sample(column))]


def _are_alike(table: Table, one: int, other: int) -> bool:
    """Whether two headings make a pair, as ``gene1`` and ``gene2`` do."""
    stems = [
        re.sub(r"\d|(?<![a-z])[ab]$", "", table.titles[c].lower())
        for c in (one, other)
        if table.titles
    ]
    return len(set(stems)) == 1 or stems in (["i", "j"], ["x", "y"], ["s", "t"], ["h", "t"])


def _is_key(table: Table, column: int) -> bool:
    cells = table.sample(column)
    return len(set(cells)) == len(cells) and len(table.distinct(column)) == len(table)


def _doubt(table: Table, cause: str) -> Complaint:
    if table.titles:
        cause += f" (the columns are {', '.join(map(repr, table.titles[:20]))})"
    return Complaint(cause, "set {source target}")
