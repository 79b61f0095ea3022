"""Links by name, in a table or a file, with the work shared among the ranks."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from .._predictors.lists import Link
from .._training.ranks import Ranks
from ._link_files import UNWRITTEN, format_for, open_output
from ._terminal import Terminal

_TABLE_ROWS, _TABLE_NAMES = 200, 5


@dataclass(frozen=True)
class Answer:
    """Links that are worked out a block at a time, each block in pieces."""

    title: str
    names: Sequence[str]
    with_why: bool
    num_blocks: int
    pieces: Callable[[int], Iterable[list[Link]]]


def deliver(answer: Answer, output: Path | None, ranks: Ranks, terminal: Terminal) -> None:
    """Writes to `output`. Without one, a terminal gets a table and a pipe gets CSV."""
    if ranks.from_leader(lambda: output is None and sys.stdout.isatty()):
        if ranks.is_leader:
            _show(answer, terminal)
        return
    if output is not None and output.suffix.lower() in UNWRITTEN:
        terminal.warn(f"{output.name} will hold CSV; the other formats are .tsv and .parquet")
    form, count = format_for(output, answer.names, answer.with_why), answer.num_blocks
    with terminal.progress() as progress:
        blocks = ranks.in_turns(count, lambda block: map(form.encode, answer.pieces(block)))
        tracked = progress.track(blocks, count, description="predicting")
        pieces: Iterable[Any] = chain.from_iterable(tracked)
        if not ranks.is_leader:
            deque(pieces, maxlen=0)  # takes its turns, and receives nothing
        elif output is None:
            form.write(pieces, sys.stdout.buffer)
            sys.stdout.flush()
        else:
            with open_output(output) as file:
                form.write(pieces, file)
    if output is not None:
        terminal.say(f"Wrote {output}")


def _show(answer: Answer, terminal: Terminal) -> None:
    pieces = chain.from_iterable(map(answer.pieces, range(answer.num_blocks)))
    links = islice(chain.from_iterable(pieces), _TABLE_ROWS + 1)
    rows = [_table_row(link, answer.names) for link in links]
    header = "source", "target", "score", "why" if answer.with_why else "shared neighbours"
    terminal.table(answer.title, header, rows[:_TABLE_ROWS], range(2, 3))
    if len(rows) > _TABLE_ROWS:
        terminal.say(f"These are the first {_TABLE_ROWS}; pass --output for all")


def _table_row(link: Link, names: Sequence[str]) -> tuple[str, str, str, str]:
    shared = ", ".join(names[node] for node in link.shared[:_TABLE_NAMES])
    if len(link.shared) > _TABLE_NAMES:
        shared += f" and {len(link.shared) - _TABLE_NAMES} more"
    return names[link.source], names[link.target], f"{link.score:.3f}", link.why or shared
