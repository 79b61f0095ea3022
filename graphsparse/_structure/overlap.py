"""Common and residual neighbour sets.

Sets are about the stored pattern: repeated entries count once, stored values are ignored, and
self-loops are ordinary entries. Results have the input's container, sorted columns, and values of
torch's default dtype. On a directed `Graph`, a pair's source has the neighbours that it points to,
and its target those that point to it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from .._graph.arguments import UNLIMITED, as_cap, as_pairs, as_relation, check_device, draw_seed
from .._graph.containers import Adjacency
from .._graph.eager import eager
from .._graph.link_rows import as_before, link_rows, path_steps
from .._graph.links import pattern_of
from .._graph.patterns import locate, transposed, visible_rows
from .._graph.view import View, view
from .._kernels.interface import Caps, Draw
from .._kernels.interface.relations import Batch

__all__ = ["Overlap", "common_neighbors", "difference", "intersection", "neighbor_overlap"]


class Overlap(NamedTuple):
    """Three `[B, N]` adjacencies; row `i` of each belongs to pair `i`.

    Attributes:
        common: the neighbours of both ends.
        source_only: those of the source and not the target.
        target_only: those of the target and not the source.
    """

    common: Adjacency
    source_only: Adjacency
    target_only: Adjacency


@eager
def common_neighbors(
    adj: Adjacency,
    pairs: Tensor,
    *,
    other: Adjacency | None = None,
    via: tuple[int, int] | None = None,
    before: Tensor | None = None,
    exclude: Tensor | None = None,
    undirected: bool = True,
    max_common: int | None = None,
    generator: torch.Generator | None = None,
) -> Adjacency:
    """The neighbours that the two ends of each pair share.

    On 0/1 matrices this is `adj[pairs[0]] * adj[pairs[1]]`. It costs at most a reading of the
    pairs' rows, however large the graph. NCN (Wang, Yang and Zhang 2024, arXiv 2302.00890) pools
    node vectors over these sets.

    Args:
        adj: `[M, N]`; row `u` lists the neighbours of `u`.
        pairs: `[2, B]` row ids.
        other: an adjacency with N columns that supplies the rows of `pairs[1]`.
        via: relations (r1, r2), for the nodes w with u -r1-> w -r2-> v. `~r` is r backwards.
        before: `[B]` times; each pair sees the events strictly before its own.
        exclude: `[2, K]` edges or `[3, K]` links to treat as absent, from `other` as well.
        undirected: hide each excluded edge in both directions.
        max_common: a row with n > max_common entries keeps a uniform sample of that many, each
            holding n / max_common, so that sums over the row stay unbiased.
        generator: draws those samples.

    Returns:
        A `[B, N]` adjacency whose row `i` holds 1 at each common neighbour of pair `i`.

    >>> import graphsparse as gs
    >>> adj = gs.from_edge_index(torch.tensor([[0, 1, 0], [2, 2, 3]]), 4, undirected=True)
    >>> common_neighbors(adj, torch.tensor([[0], [1]])).to_dense()
    tensor([[0., 0., 1., 0.]])
    """
    caps = as_cap(max_common, "max_common"), None, None
    return _of_pairs(adj, pairs, other, via, before, exclude, undirected, caps, generator)[0]


@eager
def neighbor_overlap(
    adj: Adjacency,
    pairs: Tensor,
    *,
    other: Adjacency | None = None,
    via: tuple[int, int] | None = None,
    before: Tensor | None = None,
    exclude: Tensor | None = None,
    undirected: bool = True,
    max_common: int | None = None,
    max_residual: int | None = None,
    generator: torch.Generator | None = None,
) -> Overlap:
    """Each pair's common neighbours, and the neighbours of only its source or only its target.

    These are the sets of NCNC (Wang, Yang and Zhang 2024, arXiv 2302.00890). The cost is that of
    `common_neighbors`; what a cap drops is never stored.

    Args:
        adj, pairs, other, via, before, exclude, undirected: as in `common_neighbors`.
        max_common, generator: likewise.
        max_residual: caps the two residual sets as `max_common` caps the common one.

    Returns:
        The three sets, each a `[B, N]` adjacency.

    >>> import graphsparse as gs
    >>> adj = gs.from_edge_index(torch.tensor([[0, 1, 0], [2, 2, 3]]), 4, undirected=True)
    >>> [part.col_indices().tolist() for part in neighbor_overlap(adj, torch.tensor([[0], [1]]))]
    [[2], [3], []]
    """
    residual = as_cap(max_residual, "max_residual")
    caps = as_cap(max_common, "max_common"), residual, residual
    return Overlap(*_of_pairs(adj, pairs, other, via, before, exclude, undirected, caps, generator))


@eager
def intersection(a: Adjacency, b: Adjacency) -> Adjacency:
    """The entries stored in both `a` and `b`.

    Args:
        a, b: adjacencies of one shape.

    Returns:
        An adjacency in the container of `a`, with 1 at those entries.

    >>> a, b = torch.ones(1, 3).to_sparse(), torch.tensor([[0, 7, 0]]).to_sparse()
    >>> intersection(a, b).to_dense()
    tensor([[0., 1., 0.]])
    """
    return _row_by_row(a, b, (UNLIMITED, None, None))


@eager
def difference(a: Adjacency, b: Adjacency) -> Adjacency:
    """The entries stored in `a` but not in `b`.

    Args:
        a, b: adjacencies of one shape.

    Returns:
        An adjacency in the container of `a`, with 1 at those entries.

    >>> a, b = torch.ones(1, 3).to_sparse(), torch.tensor([[0, 7, 0]]).to_sparse()
    >>> difference(a, b).to_dense()
    tensor([[1., 0., 1.]])
    """
    return _row_by_row(a, b, (None, UNLIMITED, None))


def _of_pairs(
    adj: Adjacency,
    pairs: Tensor,
    other: Adjacency | None,
    via: tuple[int, int] | None,
    before: Tensor | None,
    exclude: Tensor | None,
    undirected: bool,
    caps: Caps,
    generator: torch.Generator | None,
) -> list[Adjacency]:
    left = view(adj)
    if other is None and via is None and left.kind == "bipartite":
        raise ValueError(
            "the two sides of a bipartite graph have no common neighbours; walk_overlap gives the "
            "nodes on their walks of three steps, and link_scores takes 'l3'"
        )
    if via is not None or before is not None:
        if other is not None:
            raise ValueError("other= cannot be combined with via= or before=")
        left.undirected(undirected)
        return _by_relation_or_time(left, pairs, via, before, exclude, caps, generator)
    right = left if other is None else view(other, "other")
    check_device(right.pattern.no_positions, "other", left.device)
    if right.shape[1] != left.shape[1]:
        raise ValueError(f"other must have adj's {left.shape[1]} columns, got {right.shape[1]}")
    limits = "adj has {} rows", right.name + " has {} rows"
    source, target = as_pairs(pairs, "pairs", (left.shape[0], right.shape[0]), left.device, limits)

    a, b = left.pattern, right.pattern
    undirected = left.undirected(undirected)
    if exclude is None and (left.is_remote or right.is_remote):
        exclude = source.new_empty(2, 0)  # so that the pairs' rows are taken, and thus fetched
    if other is None and left.kind == "directed":  # what u points to, and what points to v
        b = a.cached(transposed)
        if exclude is not None:
            tails, heads = left.lost_pairs(exclude)
            a, source = visible_rows(a, source, locate(a, tails, heads, False))
            b, target = visible_rows(b, target, locate(b, heads, tails, False))
    elif exclude is not None and a is b:
        a, rows = visible_rows(a, torch.cat([source, target]), left.hidden(exclude, undirected))
        b, (source, target) = a, rows.view(2, -1)
    elif exclude is not None:
        a, source = visible_rows(a, source, left.hidden(exclude, undirected))
        b, target = visible_rows(b, target, right.hidden(exclude, undirected))
    sets = left.backend.overlap(a, source, b, target, caps, _seed(caps, generator))
    return [left.wrap_sets(rows) for rows in sets]


def _by_relation_or_time(
    graph: View,
    pairs: Tensor,
    via: Any,
    before: Tensor | None,
    exclude: Tensor | None,
    caps: Caps,
    generator: torch.Generator | None,
) -> list[Adjacency]:
    first, second, backend = 0, 0, graph.backend
    if via is not None:
        if not isinstance(via, Sequence | Tensor) or len(via) != 2:
            raise ValueError(f"via must be two relations, (r1, r2), got {via!r}")
        first, second = path_steps(graph, [as_relation(r, "via") for r in via], "via")
    # On a bipartite graph, both ends are on the side where the first step starts.
    side = first % 2 if graph.kind == "bipartite" else 0
    ends = as_pairs(pairs, "pairs", (graph.shape[side],) * 2, graph.device)
    source, target = (ids + graph.split for ids in ends) if side else ends
    deadlines = as_before(graph, before, len(source))

    index = link_rows(graph, exclude, merged=via is None, loops=True)
    source = index.rows_of(source, first, backend.find)
    target = index.rows_of(target, second ^ index.flip, backend.find)
    pattern, times, seed = index.pattern, index.times, _seed(caps, generator)
    if len(index.hidden):  # a copy of just the pairs' rows
        hidden = backend.distinct(index.hidden)
        needed, numbers = backend.number(torch.stack([source, target]))
        rows, at = backend.sample(pattern, needed, Draw(UNLIMITED, hidden=hidden), 0)
        pattern, (source, target) = pattern_of(rows.rowptr, rows.col, index.size), numbers
        times = None if deadlines is None else cast(Tensor, times)[at]
    if deadlines is None:
        sets = backend.overlap(pattern, source, pattern, target, caps, seed)
    else:
        batch = Batch(source, target, deadlines)
        sets = backend.overlap_before(pattern, cast(Tensor, times), batch, caps, seed)
    if graph.split and not side:
        sets = [rows._replace(col=rows.col - graph.split) for rows in sets]
    return [graph.wrap_sets(rows, graph.shape[1 - side]) for rows in sets]


def _seed(caps: Caps, generator: torch.Generator | None) -> int:
    """A call without caps leaves the generator alone."""
    return 0 if set(caps) <= {None, UNLIMITED} else draw_seed(generator)


def _row_by_row(a: Adjacency, b: Adjacency, caps: Caps) -> Adjacency:
    left, right = view(a, "a"), view(b, "b")
    check_device(right.pattern.col, "b", left.device)
    if left.shape != right.shape:
        raise ValueError(
            f"a and b must have the same shape, got {list(left.shape)} and {list(right.shape)}"
        )
    rows = torch.arange(left.shape[0], device=left.device)
    return left.wrap_sets(left.backend.overlap(left.pattern, rows, right.pattern, rows, caps, 0)[0])
