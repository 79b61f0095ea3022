"""The pairs that a user asks about, from names to ids."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch

from .._graph.arguments import as_pairs
from ._edges import read_edges
from ._errors import reading
from ._links import Array
from ._node_names import ENDS, NodeNames
from ._objects import as_rows


def read_pairs(
    pairs: Any,
    nodes: NodeNames,
    *,
    like: Mapping[str, Any] | None = None,
    argument: str = "pairs",
    **options: Any,
) -> Array:
    """Reads pairs of known nodes, with every row in its place, whatever its label.

    Args:
        pairs: a table of names in any form that `read_edges` takes, or integers: a `[2, B]`
            tensor or array, or a `[B, 2]` array. `NodeNames.positions` says what those mean.
        nodes: the known names. Any other is a ValueError.
        like: the `columns` of the table that the nodes came from.
        argument: what errors call `pairs`.
        options: those of `read_edges`.

    Returns:
        int64 `[2, B]`, with each side numbered from 0.

    >>> edges = read_edges([("ann", "bo"), ("bo", "cy")])
    >>> read_pairs([("cy", "ann")], edges.nodes).tolist()
    [[2], [0]]
    """
    if isinstance(pairs, torch.Tensor):
        numbers = torch.stack(as_pairs(pairs, argument, (2**63 - 1,) * 2, pairs.device))
        return _numbered(numbers.numpy(force=True), nodes, argument)
    if isinstance(pairs, np.ndarray) and pairs.dtype.kind in "iu" and 2 in pairs.shape:
        # Where integers are positions, they cannot be the values of a table of names.
        if len(pairs) == 2 == pairs.ndim and all(ids is not None for ids in nodes.positions):
            return _numbered(pairs, nodes, argument)
        with reading(pairs):
            return _numbered(as_rows(pairs).T, nodes, argument)
    if isinstance(pairs, pd.DataFrame) and (is_blank := pairs.isna().all(axis=1)).any():
        raise ValueError(f"{argument} has no names in its row {pairs.index[is_blank][0]}")
    ends = {end: (like or {}).get(end) for end in ENDS}
    options.setdefault("keep", "all")
    options.setdefault("bipartite", len(nodes.sides) == 2)
    edges = read_edges(pairs, like=ends, **options)
    sides, ids = edges.nodes.sides, edges.links.pairs
    found = np.stack([nodes.find(sides[-end], end)[ids[end]] for end in (0, 1)])
    for end in (0, 1):
        nodes.ids(sides[-end][ids[end, found[end] < 0][:1]], end, argument)  # raises, if any
    return found


def _numbered(numbers: Array, nodes: NodeNames, argument: str) -> Array:
    return np.stack([nodes.ids_of_numbers(x, end, argument) for end, x in enumerate(numbers)])
