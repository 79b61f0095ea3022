"""The predict command: the links that a recommender finds, by name, in a table or a file."""

import difflib
import sys
from collections import deque
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .._predictors.effort import count_walks, sums_walks
from .._predictors.lists import Link, Recommender
from .._training.data import LinkData
from .._training.ranks import Ranks
from ._link_files import UNWRITTEN, format_for, open_output
from ._terminal import Terminal

_TABLE_ROWS, _TABLE_NAMES = 200, 5
#: From this many walks on, the user is told what is coming.
_MANY_WALKS = 1e9
_SUGGESTED_CAP = 1000


def check_output(output: Path | None, *inputs: Path | None) -> None:
    if output is None or not output.exists():
        return
    if not output.is_file():
        raise ValueError(f"--output {output} is a folder or a device; name a file")
    if any(path is not None and path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"--output {output} would replace the input; choose another file")


def find_nodes(data: LinkData, wanted: Sequence[str]) -> Tensor:
    """The ids of the wanted names, in the order of the file. Across sides, a source goes first."""
    names = data.names
    chosen = set(wanted)
    if missing := chosen.difference(names):
        spellings = {name.casefold(): name for name in names}
        close = difflib.get_close_matches(min(missing).casefold(), spellings)
        advice = " or ".join(repr(spellings[name]) for name in close)
        raise ValueError(
            f"--node {min(missing)!r} is not a name in the file"
            + f"; did you mean {advice}?" * bool(close)
        )
    nodes = [node for node, name in enumerate(names) if name in chosen]
    if data.across:
        nodes = sorted({names[node]: node for node in reversed(nodes)}.values())
    return torch.tensor(nodes)


def announce_effort(recommender: Recommender, terminal: Terminal) -> None:
    """Says so if the lists will take long, and what would shorten that."""
    method, cap = recommender.method, recommender.max_neighbors
    count = partial(count_walks, recommender.graph, method, recommender.sources)
    if (walks := count(cap)) < _MANY_WALKS:
        return
    advice = "--node NAME predicts for chosen nodes only"
    if sums_walks(method) and 2 * (fewer := count(_SUGGESTED_CAP)) < walks:
        advice = (
            f"most pass through hubs; --max-neighbors {_SUGGESTED_CAP} samples their edges, which "
            f"leaves {_rounded(fewer)} and makes the scores estimates"
        )
    terminal.warn(f"{method} has about {_rounded(walks)} walks to follow; {advice}")


def _rounded(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"


def deliver(
    recommender: Recommender,
    names: Sequence[str],
    ranked_by: str,
    output: Path | None,
    ranks: Ranks,
    terminal: Terminal,
) -> None:
    """Writes to `output`. Without one, a terminal gets a table and a pipe gets CSV."""
    if ranks.from_leader(lambda: output is None and sys.stdout.isatty()):
        if ranks.is_leader:
            title = f"The likeliest new links, by {ranked_by}"
            show_links(title, recommender.links(), names, terminal)
        return
    if output is not None and output.suffix.lower() in UNWRITTEN:
        terminal.warn(f"{output.name} will hold CSV; the other formats are .tsv and .parquet")
    form, count = format_for(output, names), recommender.num_blocks
    with terminal.progress() as progress:
        blocks = ranks.in_turns(count, lambda block: map(form.encode, recommender.pieces(block)))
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


def show_links(title: str, links: Iterable[Link], names: Sequence[str], terminal: Terminal) -> None:
    rows = [_table_row(link, names) for link in islice(links, _TABLE_ROWS + 1)]
    header = "source", "target", "score", "shared neighbours"
    terminal.table(title, header, rows[:_TABLE_ROWS], range(2, 3))
    if len(rows) > _TABLE_ROWS:
        terminal.say(f"These are the first {_TABLE_ROWS}; pass --output for all, or --node NAME")


def _table_row(link: Link, names: Sequence[str]) -> tuple[str, str, str, str]:
    shared = ", ".join(names[node] for node in link.shared[:_TABLE_NAMES])
    if len(link.shared) > _TABLE_NAMES:
        shared += f" and {len(link.shared) - _TABLE_NAMES} more"
    return names[link.source], names[link.target], f"{link.score:.3f}", shared
