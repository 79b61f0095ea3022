"""Choose the columns of an edge table: source, target, weight, time and relation."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

from ._dates import is_date
from ._errors import Complaint
from ._headings import (
    ITEM,
    ROW_NUMBER,
    USER,
    USUAL_NAMES,
    EdgeHeader,
    called,
    margin,
    matching,
    opposites,
)
from ._node_names import ENDS
from ._numbers import is_number
from ._table import Table

#: For each role, what the caller said: a column, "none" or False for no column, or None.
Asked = Mapping[str, Any]


class Choice(NamedTuple):
    roles: dict[str, int]  # The position of each role that the table has.
    guessed: list[str]  # The ends that the caller did not name.
    by_position: list[str]  # Those that no heading named either.
    spare: list[int]  # The columns that such ends were chosen from.


def is_none(role: str, column: Any) -> bool:
    """Whether the caller asked to read no column for this role."""
    is_off = column is False or (isinstance(column, str) and column.lower() == "none")
    return is_off and role not in ENDS


def given_columns(asked: Asked) -> dict[str, Any]:
    """The roles for which the caller gave a column, each with that column."""
    return {role: x for role, x in asked.items() if x is not None and not is_none(role, x)}


def header_rules(asked: Asked) -> EdgeHeader:
    columns = given_columns(asked).values()
    return EdgeHeader([x for x in columns if isinstance(x, str) and not x.isdecimal()])


def choose_columns(table: Table, asked: Asked, like: Asked | None, users_first: bool) -> Choice:
    """A role goes to the column asked for, else as in `like`, else by heading, else by position.

    With `users_first`, a column of users is the source even if a column of items precedes it.
    """
    chosen = _asked_for(table, asked)
    wanted = [role for role in USUAL_NAMES if asked[role] is None]
    if like is not None:
        wanted = [role for role in wanted if role in ENDS or like.get(role) is not None]
        earlier = {role: like.get(role) for role in (*like, *wanted) if role in wanted}
        for role, column in _as_before(table, earlier).items():
            chosen |= {} if column in chosen.values() else {role: column}
    guessed = [end for end in ENDS if end not in chosen]

    def free(columns: Iterable[int]) -> list[int]:
        return [column for column in columns if column not in chosen.values()]

    # A comment is prose, unless it names the ends as a header would.
    names = table.titles if table.header or header_rules(asked).recognises(table.titles) else ()
    usual = {role: matching(names, pattern) for role, pattern in USUAL_NAMES.items()}
    # On its own, a column called "source" may say where the data came from.
    paired = not table.is_graph and all(end in chosen or usual[end] for end in ENDS)
    for role in (*(ENDS if paired else ()), "weight", "time"):
        found = free(usual[role]) if role in wanted and role not in chosen else []
        found = [column for column in found if called([names[column]], role)] or found
        if role in ENDS:  # Beside a sender and a recipient, the subject is that of a letter.
            found = [c for c in found if c not in matching(names, "(sub|ob)ject.*")] or found
        if len(found) > 1:
            labels = " or ".join(repr(names[column]) for column in found)
            raise Complaint(f"the {role} could be {labels}", f"set {{{role}}}")
        chosen.update((role, column) for column in found)

    missing = [end for end in ENDS if end not in chosen]
    spare = [
        c
        for c in free(range(margin(table), table.width))
        if c not in usual["weight"] + usual["time"]
    ]
    ends = spare
    for passed_over in matching(names, ROW_NUMBER), usual["relation"]:
        rest = [column for column in ends if column not in passed_over]
        ends = rest if len(rest) >= len(missing) else ends
    if len(ends) < len(missing):
        raise Complaint(f"found no two columns of nodes among {list(names)}", "set {source target}")
    if len(missing) == 2 and (pair := opposites(names)) and set(pair) == set(ends[:2]):
        ends, chosen = [], chosen | dict(zip(ENDS, pair, strict=True))
    elif (
        len(missing) == 2
        and users_first
        and ends[:2] == matching(names, ITEM)[:1] + matching(names, USER)[:1]
    ):
        ends = ends[1::-1]
    by_position = missing[: len(ends)]
    chosen.update(zip(by_position, ends, strict=False))
    if "relation" in wanted and (found := list(filter(table.has_text, free(usual["relation"])))):
        chosen.setdefault("relation", found[0])

    # KONECT's order: a number after the ends is the weight, and a second one the time.
    after_ends = [] if names else free(range(max(chosen["source"], chosen["target"]), table.width))
    for place, column in enumerate(after_ends[:2]):
        cells = table.sample(column) if table.has_text(column) else []
        if not (dated := any(map(is_date, cells))) and not any(map(is_number, cells)):
            break
        role = "time" if dated or place or "weight" in chosen else "weight"
        if role == "weight" and like is not None and role not in wanted:
            role = "time" if len(after_ends) == 1 else role
        if role in wanted:
            chosen.setdefault(role, column)
    for role in wanted if like is not None else ():
        if role not in chosen and len(table):
            cause = f"the first edges had a {role} for each row, but these have none"
            raise Complaint(cause, f"name its column as the first did, or set {{{role}}}")
    roles = {role: chosen[role] for role in USUAL_NAMES if role in chosen}
    return Choice(roles, guessed, by_position, [c for c in spare if c != roles.get("relation")])


def position(table: Table, option: str, column: Any) -> int:
    """The column that an option gives by name, or by position from 1."""
    if isinstance(column, bool) or not isinstance(column, str | Integral):
        raise TypeError(f"{option} must be a column's name or position, got {column!r}")
    names = table.titles or tuple(map(str, table.labels))
    found = _named(names, column) if isinstance(column, str) else []
    if len(found) == 1:
        return found[0]
    if str(column).isdecimal() and 1 <= int(column) <= table.width:
        return int(column) - 1
    choices = f"one of the names {list(names)[:20]} or " if names and not found else ""
    rule = f" must be {choices}a position from 1 to {table.width}, got {column!r}"
    raise Complaint([(option,), rule])


def _named(names: tuple[str, ...], name: str) -> list[int]:
    """The columns with exactly this name or, failing that, with it in any letter case."""
    return [place for place, own in enumerate(names) if own == name] or called(names, name)


def _asked_for(table: Table, asked: Asked) -> dict[str, int]:
    given = given_columns(asked)
    others = [x for x in given.values() if not isinstance(x, str)]
    # Integers are a DataFrame's labels if it has them all, and otherwise positions.
    are_labels = all(x is not True and x in table.labels for x in others)
    chosen = {
        role: position(table, role, str(column) if are_labels else column)
        for role, column in given.items()
    }
    if len(set(chosen.values())) < len(chosen):
        raise ValueError(f"{', '.join(chosen)} must be different columns, got {given}")
    return chosen


def _as_before(table: Table, like: Asked) -> dict[str, int]:
    """The columns that have the first table's headings or, if neither has any, its positions."""
    if "relation" in like and not table.titles and table.width == len(like):
        return {role: column for column, role in enumerate(like)}  # the same columns, in order
    found = {}
    for role, column in like.items():
        if isinstance(column, str) and len(places := _named(table.titles, column)) == 1:
            found[role] = places[0]
        elif isinstance(column, int) and not table.header and column <= table.width:
            found[role] = column - 1
    has_usual_ends = all(matching(table.titles, USUAL_NAMES[end]) for end in ENDS)
    if table.is_graph or (not found.keys() >= set(ENDS) and (has_usual_ends or not table.header)):
        return {role: column for role, column in found.items() if role not in ENDS and table.header}
    return found
