"""Choose an edge table's source, target, weight and time columns."""

from collections.abc import Iterable
from typing import NamedTuple

from graphsparse.io._errors import Complaint
from graphsparse.io._header import (
    ENDS,
    ROW_NUMBER,
    USUAL_NAMES,
    EdgeHeader,
    called,
    margin,
    matching,
)
from graphsparse.io._table import Table
from graphsparse.io._values import is_date, is_number

Column = str | int | None


class Choice(NamedTuple):
    roles: dict[str, int]  # The position of each role that the table has.
    by_position: list[str]  # The ends that neither an option nor a name gave.
    spare: list[int]  # The columns that such ends were chosen from.


def header_rules(asked: dict[str, Column]) -> EdgeHeader:
    names = [column for column in asked.values() if isinstance(column, str)]
    return EdgeHeader([name for name in names if not name.isdecimal() and name.lower() != "none"])


def choose_columns(table: Table, asked: dict[str, Column]) -> Choice:
    """Each role goes to the column asked for, else to one of its name, else by position."""
    chosen = {
        role: position(table, role, column)
        for role, column in asked.items()
        if column is not None and (role in ENDS or str(column).lower() != "none")
    }
    if len(set(chosen.values())) < len(chosen):
        raise ValueError(f"{', '.join(chosen)} must be different columns, got {asked}")

    def free(columns: Iterable[int]) -> list[int]:
        return [column for column in columns if column not in chosen.values()]

    # A comment is prose, unless it names the ends as a header would.
    names = table.titles if table.header or header_rules(asked).recognises(table.titles) else ()
    usual = {role: matching(names, pattern) for role, pattern in USUAL_NAMES.items()}
    # On its own, a column called "source" may say where the data came from.
    paired = not table.is_graph and all(end in chosen or usual[end] for end in ENDS)
    for role in (*(ENDS if paired else ()), "weight", "time"):
        found = free(usual[role]) if asked[role] is None else []
        found = [column for column in found if called([names[column]], role)] or found
        if len(found) > 1:
            labels = " or ".join(repr(names[column]) for column in found)
            raise Complaint(f"the {role} could be {labels}", f"set {{{role}}}")
        if found:
            chosen[role] = found[0]

    missing = [end for end in ENDS if end not in chosen]
    spare = free(range(margin(table), table.width))
    spare = [column for column in spare if column not in usual["weight"] + usual["time"]]
    unnumbered = sorted(set(spare) - set(matching(names, ROW_NUMBER)))
    ends = unnumbered if len(unnumbered) >= len(missing) else spare
    if len(ends) < len(missing):
        raise Complaint(f"found no two columns of nodes among {list(names)}", "set {source target}")
    chosen.update(zip(missing, ends, strict=False))
    # KONECT's order: a number after the ends is the weight, and a second one the time.
    after_ends = [] if names else free(range(max(chosen["source"], chosen["target"]), table.width))
    for place, column in enumerate(after_ends[:2]):
        dated = any(map(is_date, cells := table.sample(column)))
        if not dated and not any(map(is_number, cells)):
            break
        if asked[role := "time" if dated or place or "weight" in chosen else "weight"] is None:
            chosen.setdefault(role, column)
    return Choice({role: chosen[role] for role in USUAL_NAMES if role in chosen}, missing, spare)


def position(table: Table, option: str, column: str | int) -> int:
    """The column that an option gives by name, or by position from 1."""
    if isinstance(column, bool) or not isinstance(column, str | int):
        raise TypeError(f"{option} must be a column's name or position, got {column!r}")
    names = table.titles
    found = called(names, column) if isinstance(column, str) else []
    found = [place for place in found if names[place] == column] or found
    if len(found) == 1:
        return found[0]
    if str(column).isdecimal() and 1 <= int(column) <= table.width:
        return int(column) - 1
    choices = f"one of the names {list(names)[:20]} or " if names and not found else ""
    rule = f" must be {choices}a position from 1 to {table.width}, got {column!r}"
    raise Complaint([(option,), rule])
