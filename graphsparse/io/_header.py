"""The words that name an edge table's columns, and whether its first row holds such names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import pyarrow as pa

from graphsparse.io._table import Table, share_names
from graphsparse.io._values import is_value

ENDS = ("source", "target")
_SUFFIX = "(node)?(id|name)?"
USUAL_NAMES = {
    "source": f"(source|src|from|head|start|sender|origin){_SUFFIX}",
    "target": f"(target|tgt|dst|dest|destination|to|tail|end|receiver|recipient){_SUFFIX}",
    "weight": "(edge)?weights?|w|value|(combined)?score|rating|count|strength",
    "time": "time|timestamp|ts|unixts|date|datetime|year|createdat",
}
ROW_NUMBER = r"(edge|row)?(id|index)|indexlevel\d|unnamed\d|"
NODE_WORD = (
    "(node|vertex|id|name|user|item|person|friend|follower|followee|author|paper|citing|cited|"
    "customer|product|movie|actor|drug|disease|gene|protein|parent|child|left|right|u|v)"
    "(id|name)?[12ab]?"
)


@dataclass
class EdgeHeader:
    """The header rules of an edge table, given the columns that the caller asked for by name."""

    asked: list[str]
    uneven: str = "; if each row lists a node's neighbours, set {format} to 'adjlist'"

    def recognises(self, cells: Sequence[str]) -> bool:
        if self.asked and all(called(cells, name) for name in self.asked):
            return True
        return all(matching(cells, USUAL_NAMES[end]) for end in ENDS)

    def is_header(self, table: Table) -> bool | None:
        table = replace(table, cells=table.cells.select(range(margin(table), table.width)))
        cells = table.row(0)
        # pandas and R leave the column of row numbers unnamed.
        if self.recognises(cells) or (not cells[0] and table.width > 2 and not table.header):
            return True
        rest = table.below_header()
        if share_names(pa.array(cells[:2]), *rest.cells.columns[:2]):
            return False
        pairs = [(cell, rest.sample(column)) for column, cell in enumerate(cells) if len(rest)]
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
        if len(matching(cells, "|".join([NODE_WORD, *USUAL_NAMES.values()]))) >= 2:
            return True
        return None if pairs else False


def margin(table: Table) -> int:
    """The number of empty columns to the left of a spreadsheet's table."""
    unnamed = [not name for name in table.header] or [True] * table.width
    blank = (unnamed[column] and table.is_blank(column) for column in range(table.width - 2))
    return sum(takewhile(bool, blank))


def called(cells: Sequence[str], name: str) -> list[int]:
    wanted = name.strip().casefold()
    return [column for column, cell in enumerate(cells) if cell.casefold() == wanted]


def matching(cells: Sequence[str], pattern: str) -> list[int]:
    words = (re.sub(r"[\W_]", "", cell.lower()) for cell in cells)
    return [column for column, word in enumerate(words) if re.fullmatch(pattern, word)]


def _shape(cell: str) -> str | None:
    """What DB00357 shares with DB02721, and one letter with another; None for a plain word."""
    shape, changes = re.subn(r"\d+|^.$", "0", cell)
    return shape if changes else None


def _is_coded(cells: list[str]) -> bool:
    return all(re.search(r"[\d@/]", cell) for cell in cells)
