"""The nodes and the pairs that a user asks about, from names to ids."""

import difflib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

import graphsparse as gs

from .._graph.containers import Kind
from .._predictors.names import Names
from ..runs._config import PairsOptions
from ._data import relaying
from ._terminal import Terminal, counted


def find_nodes(names: Sequence[str], wanted: Sequence[str], across: bool) -> Tensor:
    """The ids of the wanted names, in the order of the file. Across sides, a source goes first."""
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
    if across:
        nodes = sorted({names[node]: node for node in reversed(nodes)}.values())
    return torch.tensor(nodes)


def read_pairs(
    path: Path,
    options: PairsOptions,
    names: Sequence[str],
    num_sources: int | None,
    kind: Kind,
    terminal: Terminal,
) -> Tensor:
    """`[2, R]`, with every row of the file in its place."""
    with relaying(terminal, "--pairs-option"):
        pairs = gs.io.read_edges(
            path,
            weight="none",
            time="none",
            directed=kind == "directed",
            bipartite=kind == "bipartite" or None,
            **options.model_dump(),
        )
    terminal.say(
        f"{path.name}: {counted(pairs.edge_index.size(1), 'pair')} to score, between columns "
        f"{pairs.columns['source']!r} and {pairs.columns['target']!r}"
    )
    known = pd.Index(names)
    split = (num_sources or 0) if kind == "bipartite" or known.has_duplicates else 0
    sides = (known[:split], known[split:]) if split else (known,)
    if twice := [side[side.duplicated()][0] for side in sides if side.has_duplicates]:
        raise ValueError(f"two nodes are spelled {twice[0]!r}, so --pairs cannot tell them apart")
    ends = (pd.Index(pairs.names)[end] for end in pairs.edge_index.numpy())
    u, v = (Names(sides).ids(end, i, f"--pairs {path}") for i, end in enumerate(ends))
    return torch.from_numpy(np.stack([u, v + split]))
