"""Tell from a file's first lines what separates its columns."""

import re
from collections import Counter
from collections.abc import Iterable

from .._errors import Complaint

WHITESPACE = " "  # Stands for any run of spaces and tabs.
_SPELLED = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "whitespace": WHITESPACE}
_CANDIDATES = "\t;,|"  # The less likely inside a name, the earlier.
# What else may be the separator, unless it only occurs in prose, in numbers or as padding.
_RIVALS = {
    ";": (",", r"\D,\d|,[^ \d]"),
    "|": (WHITESPACE, r"[^| ] +[^| ]"),
    ",": (WHITESPACE, r"^[^, ]+ +[^, ]+ +-?\d+,\d+$"),
}


def checked_separator(separator: str) -> str:
    marks = _SPELLED.get(str(separator).lower(), str(separator))
    if not re.fullmatch(r'[^"\r\n\0]|[^"\r\n\0\w\\]+', marks):
        raise ValueError(f"separator must be punctuation, 'tab' or 'space', got {separator!r}")
    return marks


def split(line: str, separator: str) -> list[str]:
    """A line's cells, closely enough to count them and to recognise column names."""
    cells = re.findall(r"[^ \t]+", line) if separator == WHITESPACE else line.split(separator)
    return [cell.strip().strip('"') for cell in cells]


def usual_width(rows: Iterable[list[str]]) -> int:
    """The commonest number of cells; of several, the largest."""
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def find_separator(lines: list[str]) -> str:
    """The candidate that gives most lines the same number of cells."""
    lines = re.sub(r'(?<!\w)"[^"]*(""[^"]*)*"', "_", "\n".join(lines)).split("\n")
    body = lines[(len(lines) - 1) // 2 :]  # Below any title.
    if all(re.match(r"\s*\d+\s+\d+(\s|$)", line) for line in body) and any(
        re.match(r"\s*\d+ +\d", line) for line in lines
    ):
        return WHITESPACE

    def agreement(separator: str) -> int:
        width = usual_width(split(line, separator) for line in body)
        return sum(len(split(line, separator)) == width > 1 for line in lines)

    present = [mark for mark in _CANDIDATES if 2 * sum(mark in line for line in body) >= len(body)]
    if agreement("::") > max(map(agreement, [*present, WHITESPACE])):
        return "::"
    if not present:  # Where nothing separates the later lines, they are rows cut short.
        marks = "" if agreement(WHITESPACE) else _CANDIDATES
        return next((mark for mark in marks if mark in lines[0]), WHITESPACE)
    best = max(present, key=agreement)
    rival, bare = _RIVALS.get(best, ("", ""))
    if rival and agreement(rival) >= agreement(best) and all(re.search(bare, row) for row in body):
        cause = f"both {best!r} and {rival!r} could separate the columns"
        raise Complaint(cause, "set {separator}")
    return best
