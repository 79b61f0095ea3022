"""Tell from a file's first lines what separates its columns."""

import re
from collections import Counter

from graphsparse.io._errors import ContentError, option

WHITESPACE = " "  # Stands for any run of spaces and tabs.
_SPELLED = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "whitespace": WHITESPACE}
_CANDIDATES = "\t;,|"  # The less likely inside a name, the earlier.
# What else may be the separator, unless it only occurs in prose, in numbers or as padding.
_RIVALS = {
    ";": (",", r"\D,\d|,[^ \d]"),
    "|": (WHITESPACE, r"[^| ] +[^| ]"),
    ",": (WHITESPACE, r"^[^, ]+ +[^, ]+ +-?\d+,\d+$"),
}
_QUOTED = re.compile(r'"[^"]*"')


def checked_separator(separator: str) -> str:
    character = _SPELLED.get(str(separator).lower(), str(separator))
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise ValueError(
            f"separator must be one ASCII character, 'tab' or 'space', got {separator!r}"
        )
    return character


def preview(line: str, separator: str) -> list[str]:
    """A line's cells, closely enough to count them and to recognise column names."""
    line = _QUOTED.sub(lambda quoted: quoted[0].replace(separator, "_"), line)
    cells = re.findall(r"[^ \t]+", line) if separator == WHITESPACE else line.split(separator)
    return [cell.strip().strip('"') for cell in cells]


def usual_width(lines: list[str], separator: str) -> int:
    """The commonest number of cells; of several, the largest."""
    widths = Counter(len(preview(line, separator)) for line in lines)
    return max(widths, key=lambda width: (widths[width], width))


def find_separator(lines: list[str]) -> str:
    """The candidate that gives most lines the same number of cells."""
    lines = [_QUOTED.sub("_", line) for line in lines]
    body = lines[(len(lines) - 1) // 2 :]  # Below any title.
    if all(re.match(r"\s*\d+\s+\d+(\s|$)", line) for line in body) and any(
        re.match(r"\s*\d+ +\d", line) for line in lines
    ):
        return WHITESPACE

    def agreement(separator: str) -> int:
        width = usual_width(body, separator)
        return sum(len(preview(line, separator)) == width > 1 for line in lines)

    present = [mark for mark in _CANDIDATES if 2 * sum(mark in line for line in body) >= len(body)]
    if not present:
        # Where nothing separates the later lines, they are rows cut short.
        marks = "" if usual_width(body, WHITESPACE) > 1 else _CANDIDATES
        return next((mark for mark in marks if mark in lines[0]), WHITESPACE)
    best = max(present, key=agreement)
    rival, bare = _RIVALS.get(best, ("", ""))
    if rival and agreement(rival) >= agreement(best) and all(re.search(bare, row) for row in body):
        raise ContentError(
            f"both {best!r} and {rival!r} could separate the columns; set ", option("separator")
        )
    return best
