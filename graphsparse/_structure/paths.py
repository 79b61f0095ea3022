"""The sequences of relations that join a pair."""

from itertools import pairwise
from typing import NamedTuple, cast

import torch
from torch import Tensor

from .._graph.arguments import UNLIMITED, as_count
from .._graph.containers import Adjacency
from .._graph.eager import eager
from .._graph.link_rows import as_before, as_targets, batch_of, link_rows, relations_of
from .._graph.view import View, view
from .._kernels.interface.relations import TooManyPaths

__all__ = ["PathCounts", "path_counts"]

_LONGEST = 4
#: The kernel keeps a table of this many paths at most.
_MOST_PATHS = 2**26


class PathCounts(NamedTuple):
    """What `path_counts` found.

    Attributes:
        counts: a sparse `[B, len(paths)]` matrix; entry (b, j) is pair b's `Path(*paths[j])`.
        paths: the sequences of relations that join some pair, shortest first.
    """

    counts: Adjacency
    paths: list[tuple[int, ...]]


@eager
def path_counts(
    graph: Adjacency,
    pairs: Tensor,
    max_length: int = 2,
    *,
    exclude: Tensor | None = None,
    leave_one_out: bool = False,
    before: Tensor | None = None,
    max_paths: int = 1_000_000,
) -> PathCounts:
    """The walks that join each pair, counted by their sequence of relations.

    These are the features of path ranking (Lao and Cohen 2010). Relations are followed forwards as
    `r` and backwards as `~r`, except in an undirected graph, where those are the same. Time follows
    the links of the two ends and, for lengths over 2, those of their neighbours.

    Args:
        graph: a `Graph` with relations.
        pairs: `[2, B]`, or `[3, B]` links.
        max_length: from 1 to 4.
        exclude: `[2, K]` pairs or `[3, K]` links to treat as absent, at every step.
        leave_one_out: count for each pair without its own links, or for a link without itself.
        before: `[B]` times; each pair sees the events strictly before its own.
        max_paths: a call that finds more sequences than this stops with a ValueError.

    Returns:
        The counts, which on a weighted Graph are sums of products of weights, and their columns.

    >>> import graphsparse as gs
    >>> edge_index, edge_type = torch.tensor([[0, 2, 0], [1, 1, 2]]), torch.tensor([0, 1, 1])
    >>> graph = gs.Graph.from_edges(edge_index, 3, "directed", edge_type=edge_type)
    >>> path_counts(graph, torch.tensor([[0], [2]])).paths == [(1,), (0, ~1)]
    True
    """
    viewed, length = view(graph, "graph"), as_count(max_length, "max_length", 1)
    if length > _LONGEST:
        raise ValueError(f"max_length must be at most {_LONGEST}, got {length}")
    most = min(as_count(max_paths, "max_paths", 1), _MOST_PATHS)
    count = viewed.num_relations("path_counts")
    source, relation, target = as_targets(viewed, pairs)
    times, rows = as_before(viewed, before, len(source)), link_rows(viewed, exclude)
    if (rows.num_steps + 1) ** length >= UNLIMITED:
        raise ValueError(f"{count:,} relations allow over 2**62 paths; lower max_length={length}")
    batch = batch_of(viewed, source, target, times, leave_one_out, relation)
    try:
        found, codes = viewed.backend.path_counts(rows, batch, length, most)
    except TooManyPaths:
        raise ValueError(
            f"over {most:,} sequences of up to {length} relations join these pairs; pass fewer "
            "pairs or a lower max_length, or raise max_paths, up to 2**26"
        ) from None
    found = found._replace(values=cast(Tensor, found.values).to(torch.get_default_dtype()))
    paths = _decoded(viewed, codes, rows.num_steps + 1, length)
    return PathCounts(viewed.wrap(found, len(codes)), paths)


def _decoded(graph: View, codes: Tensor, base: int, longest: int) -> list[tuple[int, ...]]:
    """The paths of ascending codes, whose digits in this base are each a step plus 1."""
    powers = torch.tensor([base**i for i in range(longest + 1)], device=codes.device)
    digits = relations_of(graph, codes // powers[:-1, None] % base - 1).tolist()
    paths: list[tuple[int, ...]] = []
    for length, (start, stop) in enumerate(pairwise(torch.searchsorted(codes, powers).tolist())):
        paths += zip(*(digits[place][start:stop] for place in range(length, -1, -1)), strict=True)
    return paths
