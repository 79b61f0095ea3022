"""The words that name an edge table's columns, and whether its first row holds such names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from ._node_names import ENDS
from ._numbers import is_value
from ._options import HeaderRules
from ._table import Table

_SUFFIX = "(node)?(id|name)?"
USUAL_NAMES = {
    "source": f"(source|src|from|head|start|sender|origin|subject){_SUFFIX}",
    "target": f"(target|tgt|dst|dest|destination|to|tail|end|receiver|recipient|object){_SUFFIX}",
    "weight": "(edge)?weights?|w|value|(combined)?score|rating|count|strength",
    "time": "(event|edge|unix)?time|timestamp(ms|utc)?|ts|unixts|date|datetime|year|createdat",
    "relation": "(rel|relation|relationship|predicate)(type|id|name)?|(edge|link)type|interaction",
}
ROW_NUMBER = r"(edge|row)?(id|index)|indexlevel\d|unnamed\d|"
IDENTIFIER = r".*(id|idx|no|nr|num|number|key|index)"
_USERS = "u|user|customer|client|buyer|shopper|member|visitor|reviewer|viewer|listener|student"
_ITEMS = (
    "i|item|product|sku|movie|film|video|anime|book|article|song|track|album|artist|game|app|"
    "business|restaurant|venue|hotel|recipe|course"
)
_AN_ID = "s?(id|idx|index|name|title|no|key|code)?"
#: With a user at one end and an item at the other, a table has two sides.
USER, ITEM = f"(?!u$)({_USERS}){_AN_ID}", f"(?!i$)({_ITEMS}){_AN_ID}|asin|isbn"
NODE_WORD = (
    f"(node|vertex|id|name|person|friend|follower|followee|author|paper|citing|cited|actor|drug|"
    f"disease|gene|protein|parent|child|left|right|v|{_USERS}|{_ITEMS})(id|name)?[12ab]?"
)
#: Headings such as `from_user` and `to_user` differ only in such a pair of words.
_OPPOSITES = {"from": "to", "src": "dst", "source": "target", "sender": "receiver"}
_OF_A_PERIOD = "date|time|year|day|valid|effective|period"


@dataclass
class EdgeHeader(HeaderRules):
    """The header rules of an edge table, given the columns that the caller asked for by name."""

    asked: list[str]
    uneven: str = "; if each row lists a node's neighbours, set {format} to 'adjlist'"

    def recognises(self, cells: Sequence[str]) -> bool:
        if self.asked and all(called(cells, name) for name in self.asked):
            return True
        ends = [USUAL_NAMES[end] for end in ENDS]
        return any(all(matching(cells, word) for word in words) for words in (ends, (USER, ITEM)))

    def is_header(self, table: Table) -> bool | None:
        table = replace(table, cells=table.cells.select(range(margin(table), table.width)))
        cells = table.row(0)
        # pandas and R leave the column of row numbers unnamed.
        if self.recognises(cells) or (not cells[0] and table.width > 2 and not table.header):
            return True
        rest = table.below_header()
        pairs = [(cell, rest.sample(column)) for column, cell in enumerate(cells) if len(rest)]
        fits = all(is_value(cell) in map(is_value, column) for cell, column in pairs[:2])
        if (fits and any(map(is_value, cells))) or rest.shared(list(cells[:2]), 0, 1):
            return False
        if any(map(is_value, cells)):
            # A word over numbers, or a number over words, may be "Friends, 2024" or pandas' "0,1".
            return False if len(rest) < 2 else None
        if any(cell and all(map(is_value, column)) for cell, column in pairs[:2]):
            return True
        if any(_shape(cell) in set(map(_shape, column)) - {None} for cell, column in pairs[:2]):
            return False
        if any(cell and _is_coded(column) and not _is_coded([cell]) for cell, column in pairs):
            return True
        known = matching(cells, "|".join([NODE_WORD, *USUAL_NAMES.values()]))
        if len(known) >= 2 or opposites(cells):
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
    """The columns that match, ignoring case, punctuation and RecBole's ``:token`` suffix."""
    words = (re.sub(r":(token|float)$|[\W_]", "", cell.lower()) for cell in cells)
    return [column for column, word in enumerate(words) if re.fullmatch(pattern, word)]


def opposites(cells: Sequence[str]) -> tuple[int, int] | None:
    """The first two columns that are named like ``from_user`` and ``to_user``."""
    words = [[w.lower() for w in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", cell)] for cell in cells]
    for source, own in enumerate(words):
        other = [_OPPOSITES.get(word, word) for word in own]
        if other != own and other in words and not re.search(_OF_A_PERIOD, "".join(own)):
            return source, words.index(other)
    return None


def _shape(cell: str) -> str | None:
    """What DB00357 shares with DB02721, and one letter with another; None for a plain word."""
    shape, changes = re.subn(r"\d+|^.$", "0", cell)
    return shape if changes else None


def _is_coded(cells: list[str]) -> bool:
    return all(re.search(r"[\d@/]", cell) for cell in cells)
