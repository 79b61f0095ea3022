"""Recognise an edge table's header, and choose its source, target, weight and time columns."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile

import pyarrow as pa
import pyarrow.compute as pc

from graphsparse.io._errors import ContentError, option
from graphsparse.io._table import Table
from graphsparse.io._values import is_date, is_number, is_value

Column = str | int | None

_ENDS = ("source", "target")
_SUFFIX = "(node)?(id|name)?"
_USUAL_NAMES = {
    "source": f"(source|src|from|head|start|sender|origin){_SUFFIX}",
    "target": f"(target|tgt|dst|dest|destination|to|tail|end|receiver|recipient){_SUFFIX}",
    "weight": "(edge)?weights?|w|value|(combined)?score|rating|count|strength",
    "time": "time|timestamp|ts|unixts|date|datetime|year|createdat",
}
_ROW_NUMBER = r"(edge|row)?(id|index)|indexlevel\d|unnamed\d|"
_NODE_WORD = (
    "(node|vertex|id|name|user|item|person|friend|follower|followee|author|paper|citing|cited|"
    "customer|product|movie|actor|drug|disease|gene|protein|parent|child|left|right|u|v)"
    "(id|name)?[12ab]?"
)
_SAMPLE_ROWS = 100


@dataclass(frozen=True)
class EdgeHeader:
    """The header rules of an edge table, given the columns that the caller asked for."""

    asked: dict[str, Column]

    def recognises(self, cells: list[str]) -> bool:
        named = [name for name in self.asked.values() if _is_name(name)]
        if named and all(_called(cells, name) for name in named):
            return True
        return all(_matching(cells, _USUAL_NAMES[end]) for end in _ENDS)

    def is_header(self, table: Table) -> bool | None:
        table = replace(table, cells=table.cells.select(range(_margin(table), table.width)))
        cells = table.row(0)
        # pandas and R leave the column of row numbers unnamed.
        if self.recognises(list(cells)) or (not cells[0] and table.width > 2 and not table.header):
            return True
        rest = table.below_header()
        if _share_names(pa.array(cells[:2]), *rest.cells.columns[:2]):
            return False
        below = [column[:_SAMPLE_ROWS].to_pylist() for column in rest.cells.columns]
        pairs = [(cell, column) for cell, column in zip(cells, below, strict=True) if column]
        if any(map(is_value, cells)):
            # A word over numbers, or a number over words, may be "Friends, 2024" or pandas' "0,1".
            fits = all(is_value(cell) in map(is_value, column) for cell, column in pairs[:2])
            return False if fits or len(rest) < 2 else None
        if any(cell and all(map(is_value, column)) for cell, column in pairs[:2]):
            return True
        if any(_shape(cell) in set(map(_shape, column)) - {None} for cell, column in pairs[:2]):
            return False
        if any(cell and _is_coded(column) and not _is_coded([cell]) for cell, column in pairs):
            return True
        if len(_matching(cells, "|".join([_NODE_WORD, *_USUAL_NAMES.values()]))) >= 2:
            return True
        return None if pairs else False


def choose_columns(table: Table, asked: dict[str, Column]) -> dict[str, int]:
    """The position of each role that the table has: as asked, else by name, else by position."""
    names = table.header or table.commented_header
    chosen = {
        role: _position(table, names, role, column)
        for role, column in asked.items()
        if column is not None and (role in _ENDS or not _is_none(column))
    }
    if len(set(chosen.values())) < len(chosen):
        raise ValueError(f"{', '.join(chosen)} must be different columns, got {asked}")

    def free(columns: list[int] | range) -> list[int]:
        return [column for column in columns if column not in chosen.values()]

    # A comment is prose, unless it names the ends as a header would.
    if not table.header and not EdgeHeader(asked).recognises(list(names)):
        names = ()
    usual = {role: _matching(names, pattern) for role, pattern in _USUAL_NAMES.items()}
    # On its own, a column called "source" may say where the data came from.
    paired = all(end in chosen or usual[end] for end in _ENDS)
    for role in (*(_ENDS if paired else ()), "weight", "time"):
        found = free(usual[role]) if asked[role] is None else []
        found = [column for column in found if _called([names[column]], role)] or found
        if len(found) > 1:
            labels = " or ".join(repr(names[column]) for column in found)
            raise ContentError(f"the {role} could be {labels}; set ", option(role))
        if found:
            chosen[role] = found[0]

    missing = [end for end in _ENDS if end not in chosen]
    spare = free(range(_margin(table), table.width))
    spare = [column for column in spare if column not in usual["weight"] + usual["time"]]
    unnumbered = [column for column in spare if column not in _matching(names, _ROW_NUMBER)]
    ends = unnumbered if len(unnumbered) >= len(missing) else spare
    if len(ends) < len(missing):
        raise ContentError(
            f"found no two columns of nodes among {list(names)}; set ", option("source", "target")
        )
    chosen.update(zip(missing, ends, strict=False))
    if len(missing) == 2:
        _refuse_third_end(table, ends[:2], spare)
    elif asked["source"] is None and asked["target"] is None and len(unnumbered) >= 2:
        _refuse_period(table, chosen["source"], unnumbered)
    if not names:
        after_ends = range(max(chosen["source"], chosen["target"]), table.width)
        _add_unnamed(table, asked, chosen, free(after_ends))
    return {role: chosen[role] for role in _USUAL_NAMES if role in chosen}


def _margin(table: Table) -> int:
    """The number of empty columns to the left of a spreadsheet's table."""
    unnamed = [not name for name in table.header] or [True] * table.width
    blank = (unnamed[column] and table.is_blank(column) for column in range(table.width - 2))
    return sum(takewhile(bool, blank))


def _share_names(names: pa.Array | pa.ChunkedArray, *columns: pa.ChunkedArray) -> bool:
    distinct = pc.unique(names).cast(pa.large_string())
    return any(pc.any(pc.is_in(column, distinct)).as_py() for column in columns)


def _add_unnamed(
    table: Table, asked: dict[str, Column], chosen: dict[str, int], after_ends: list[int]
) -> None:
    """KONECT's order: a number after the ends is the weight, and a second one the time."""
    for place, column in enumerate(after_ends[:2]):
        cells = table.slice(0, _SAMPLE_ROWS).text(column).to_pylist()
        if any(map(is_date, cells)):
            role = "time"
        elif any(map(is_number, cells)):
            role = "time" if place or "weight" in chosen else "weight"
        else:
            return
        if asked[role] is None:
            chosen.setdefault(role, column)


def _refuse_third_end(table: Table, ends: list[int], spare: list[int]) -> None:
    """In ``alice likes bob``, ``no,a,b`` and ``id,friend,since``, position picks the wrong ends."""
    names = table.header or table.commented_header
    others = [c for c in spare if c > ends[1] or (c not in ends and c in _called(names, "id"))]
    others = [column for column in others if not pa.types.is_nested(table.cells[column].type)]
    if not others:
        return
    source, target = map(table.text, ends)
    linked = _share_names(source, target)
    numbered = bool(names) and (_counts_rows(source) or (not linked and _is_key(source)))
    for column in others:
        cells = table.text(column)
        if column < ends[1]:  # "id" may number the rows, or be the node whose row it is.
            rival = not (linked and _is_key(cells)) and _share_names(cells, source)
        elif is_value(cells[0].as_py()):  # Weights and the like often equal names by chance.
            rival = numbered and _share_names(cells, target)
        else:
            rival = not linked and _share_names(cells, source, target)
        if rival:
            raise ContentError(
                f"{table.label(column)} holds node names too; set ", option("source", "target")
            )


def _refuse_period(table: Table, source: int, spare: list[int]) -> None:
    """After two other columns, "from" and "to" may say when a link held."""
    sample = table.slice(0, _SAMPLE_ROWS).text(source).to_pylist()
    if spare[1] < source and all(is_date(c) or re.fullmatch(r"(19|20)\d\d", c) for c in sample):
        raise ContentError(
            f"{table.label(source)} seems to hold times; set ", option("source", "target")
        )


def _is_key(cells: pa.ChunkedArray) -> bool:
    return len(pc.unique(cells)) == len(cells)


def _counts_rows(cells: pa.ChunkedArray) -> bool:
    sample = cells[:_SAMPLE_ROWS].to_pylist()
    return any(sample == [str(start + row) for row in range(len(sample))] for start in (0, 1))


def _position(table: Table, names: tuple[str, ...], role: str, column: str | int) -> int:
    if isinstance(column, bool) or not isinstance(column, str | int):
        raise TypeError(f"{role} must be a column's name or position, got {column!r}")
    found = _called(names, column) if isinstance(column, str) else []
    found = [position for position in found if names[position] == column] or found
    if len(found) == 1:
        return found[0]
    if str(column).isdecimal() and 1 <= int(column) <= table.width:
        return int(column) - 1
    choices = f"one of the names {list(names)[:20]} or " if names and not found else ""
    raise ContentError(
        option(role), f" must be {choices}a position from 1 to {table.width}, got {column!r}"
    )


def _is_none(column: Column) -> bool:
    return str(column).lower() == "none"


def _is_name(column: Column) -> bool:
    return isinstance(column, str) and not column.isdecimal() and not _is_none(column)


def _called(cells: list[str] | tuple[str, ...], name: Column) -> list[int]:
    wanted = str(name).strip().casefold()
    return [column for column, cell in enumerate(cells) if cell.casefold() == wanted]


def _matching(cells: list[str] | tuple[str, ...], pattern: str) -> list[int]:
    words = (re.sub(r"[\W_]", "", cell.lower()) for cell in cells)
    return [column for column, word in enumerate(words) if re.fullmatch(pattern, word)]


def _shape(cell: str) -> str | None:
    """What DB00357 shares with DB02721, and one letter with another; None for a plain word."""
    shape, changes = re.subn(r"\d+|^.$", "0", cell)
    return shape if changes else None


def _is_coded(cells: list[str]) -> bool:
    return all(re.search(r"[\d@/]", cell) for cell in cells)
