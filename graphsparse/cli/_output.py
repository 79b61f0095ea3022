"""Where the commands' links go, and whether they can."""

import sys
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from ..distributed import Ranks
from ..io import write_links
from ._terminal import Terminal

_TABLE_ROWS = 200
_TABLE_NAMES = 5


def check_outputs(outputs: dict[str, Path | None], *inputs: Path | None) -> None:
    """Refuses, before any work, a flag's file that cannot be written or would spoil another."""
    taken: dict[Path, str] = {}
    for flag, output in outputs.items():
        if output is None:
            continue
        if (other := taken.setdefault(output.resolve(), flag)) != flag:
            raise ValueError(f"{other} and {flag} both name {output}; choose two files")
        if not output.resolve().parent.is_dir():
            raise ValueError(f"cannot write {output}: there is no folder {output.resolve().parent}")
        if not output.exists():
            continue
        if not output.is_file():
            raise ValueError(f"{flag} {output} is a folder or a device; name a file")
        if any(path is not None and path.exists() and output.samefile(path) for path in inputs):
            raise ValueError(f"{flag} {output} would replace the input; choose another file")


def deliver(pieces: Iterable[pd.DataFrame], output: Path | None, ranks: Ranks) -> None:
    """To the file or, without one, as CSV to standard output."""
    if ranks.is_leader:
        write_links(pieces, output or sys.stdout.buffer)
        sys.stdout.flush()
    else:
        deque(pieces, maxlen=0)  # takes its turns, and receives nothing


def first_rows(pieces: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """What `show` needs. No more of the pieces is worked out."""
    found = []
    for piece in pieces:
        found.append(piece)
        if sum(map(len, found)) > _TABLE_ROWS:
            break
    return pd.concat(found)


def show(title: str, rows: pd.DataFrame, terminal: Terminal) -> None:
    at = list(rows).index("score")
    if "share" in rows:
        rows = rows.assign(why=rows["share"].map("{:.0%}: ".format) + rows["evidence"])
    header = *rows.columns[: at + 1], "why" if "why" in rows else "shared neighbours"
    cells = [
        (*map(str, row[:at]), f"{row[at]:.3f}", _evidence(row[-1]))
        for row in rows[:_TABLE_ROWS].itertuples(index=False)
    ]
    terminal.table(title, header, cells, range(at, at + 1))
    if len(rows) > _TABLE_ROWS:
        terminal.say(f"These are the first {_TABLE_ROWS}; pass --output for all")


def _evidence(cell: str | list[Any]) -> str:
    if isinstance(cell, str):
        return cell
    names, more = ", ".join(map(str, cell[:_TABLE_NAMES])), len(cell) - _TABLE_NAMES
    return f"{names} and {more} more" if more > 0 else names
