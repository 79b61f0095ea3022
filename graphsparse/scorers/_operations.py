"""The scores of given pairs, and each node's best-scoring new links."""

from typing import NamedTuple

import torch
from torch import Tensor

from .._graph.arguments import as_count, as_pairs, as_rows, draw_seed
from .._graph.containers import Adjacency
from .._graph.eager import eager
from .._graph.link_rows import as_before, as_targets
from .._graph.view import View, view
from .._kernels import Pattern
from .._kernels.interface.walks import Ranked, Ranking
from ._local import Local
from ._named import Method, as_scorers, is_list
from ._path import Path
from ._scorer import Query, Scorer

__all__ = ["Candidates", "link_scores", "top_k_links"]


class Candidates(NamedTuple):
    """Predicted links, source by source, each source's best first.

    Attributes:
        pairs: `[2, K]`.
        scores: float32 `[K]`.
    """

    pairs: Tensor
    scores: Tensor


@eager
def link_scores(
    adj: Adjacency,
    pairs: Tensor,
    method: Method,
    *,
    before: Tensor | None = None,
    exclude: Tensor | None = None,
    undirected: bool = True,
    leave_one_out: bool = False,
    max_neighbors: int | None = None,
    generator: torch.Generator | None = None,
) -> Tensor:
    """How likely each pair is to be a link, by one method or several.

    One reading of the pairs' rows serves all `Local` methods. Walks cost what they reach from the
    two ends, and pairs with an end in common share that. No product of the matrix is formed.

    Args:
        adj: a `Graph`, or a bare adjacency.
        pairs: `[2, B]`; or `[3, B]` links, of which a `Path` leaves out just the one relation.
        method: a scorer from `graphsparse.scorers`, the name of one, or a list of M of those.
        before: `[B]` times; each pair sees the events strictly before its own, in degrees too.
        exclude: `[2, K]` edges or `[3, K]` links to treat as absent, at every step and in degrees.
        undirected: hide each excluded or left-out edge in both directions.
        leave_one_out: score each pair without its own edge, while the other pairs' edges stay.
        max_neighbors: lets a sum of walks leave a larger node by a sample of at most this many
            edges, reweighted so that the sum stays unbiased. It bounds the time that hubs take.
        generator: draws those samples.

    Returns:
        float32 `[B]`, or `[B, M]` for a list.

    >>> import graphsparse as gs
    >>> adj = gs.from_edge_index(torch.tensor([[0, 1, 0], [2, 2, 3]]), 4, undirected=True)
    >>> link_scores(adj, torch.tensor([[0], [1]]), ["common_neighbors", "jaccard"])
    tensor([[1.0000, 0.5000]])
    """
    graph = view(adj)
    scorers, (m, n), relation = as_scorers(method, graph), graph.shape, None
    if graph.kind is None and m != n:  # its rows are compared
        source, target = as_pairs(pairs, "pairs", (m, m), graph.device, ("adj has {} rows",) * 2)
        if leave_one_out:
            raise ValueError(
                f"leave_one_out needs pairs that can be edges, but on a bare {m} x {n} adj they "
                "are two rows; for (row, column) pairs, pass Graph(adj, 'bipartite')"
            )
    else:
        source, relation, target = as_targets(graph, pairs)
    if leave_one_out and relation is not None and not all(isinstance(s, Path) for s in scorers):
        raise ValueError(
            "only a Path can leave out one link of a pair, since the other methods see the union "
            "of all relations; pass them pairs[[0, 2]]"
        )
    graph.undirected(undirected)
    (cap, seed), times = _cap(max_neighbors, generator), as_before(graph, before, len(source))
    options = exclude, undirected, bool(leave_one_out), cap, seed
    query = Query(graph, *options, before=times, relation=relation)
    scores = pair_scores(query, scorers, source, target)
    return torch.stack(scores, dim=1) if is_list(method) else scores[0]


@eager
def top_k_links(
    adj: Adjacency,
    k: int,
    *,
    method: Method = "resource_allocation",
    sources: Tensor | None = None,
    max_neighbors: int | None = None,
    generator: torch.Generator | None = None,
) -> Candidates:
    """Each source's best `k` non-neighbours, among the nodes that the method reaches from it.

    A `Local` method reaches the nodes that share a neighbour with the source. Time follows the
    walks from the sources; memory is the result plus O(nodes) for each thread and vector lane.

    Args:
        adj: a `Graph`, or a bare adjacency.
        k: the longest list.
        method: as in `link_scores`. A list of methods merges their lists: a target's score is
            then 1 over its best rank in any, and earlier methods win ties.
        sources: `[S]` rows; by default all.
        max_neighbors, generator: as in `link_scores`.

    Returns:
        The lists in the order of `sources`, each best first and with ties by smaller id.

    >>> import graphsparse as gs
    >>> adj = gs.from_edge_index(torch.tensor([[0, 1], [1, 2]]), 3, undirected=True)
    >>> top_k_links(adj, 5, sources=torch.tensor([0]))
    Candidates(pairs=tensor([[0],
            [2]]), scores=tensor([0.5000]))
    """
    graph, k = view(adj), as_count(k, "k")
    scorers = as_scorers(method, graph)
    if sources is None:
        sources = torch.arange(graph.shape[0], device=graph.device)
    sources = as_rows(sources, "sources", graph.shape[0], graph.device)
    cap, seed = _cap(max_neighbors, generator)
    counts, targets, scores = best_targets(Query(graph, cap=cap, seed=seed), scorers, sources, k)
    return Candidates(torch.stack([sources.repeat_interleave(counts), targets]), scores.float())


def pair_scores(query: Query, scorers: list[Scorer], u: Tensor, v: Tensor) -> list[Tensor]:
    """float32 `[B]` for each scorer."""
    local = [scorer for scorer in scorers if isinstance(scorer, Local)]
    shared = iter(Local._score_all(local, query, u, v) if local else ())

    def score(scorer: Scorer) -> Tensor:
        if isinstance(scorer, Local):
            return next(shared)
        return (scorer._score if query.before is None else scorer._score_before)(query, u, v)

    return [score(scorer).float() for scorer in scorers]


def best_targets(
    query: Query, scorers: list[Scorer], sources: Tensor, k: int, *blocked: Pattern
) -> Ranked:
    """Each source's best non-neighbours, leaving out its rows in up to two further patterns."""
    graph = query.graph
    if k == 0:
        return Ranked(torch.zeros_like(sources), sources[:0], sources[:0].double())
    pairs_are_edges = graph.kind is not None or graph.shape[0] == graph.shape[1]
    if pairs_are_edges and not query.patched:
        blocked = graph.pattern, *blocked
    ranking = Ranking(k, list(blocked), graph.split)
    lists = [scorer._rank(query, sources, ranking) for scorer in scorers]
    return lists[0] if len(lists) == 1 else _merged(lists, k, graph)


def _merged(lists: list[Ranked], k: int, graph: View) -> Ranked:
    """By each target's best rank, as HeaRT merges its heuristics."""
    owner = torch.cat([torch.repeat_interleave(found.counts) for found in lists])
    targets = torch.cat([found.targets for found in lists])
    rank = torch.cat([_places(found.counts) for found in lists])
    order = (owner * max(graph.shape) + rank).argsort(stable=True)
    keys = (owner * max(graph.shape) + targets)[order]
    order = order[graph.backend.relabel(keys[:0], keys, len(lists[0].counts) * max(graph.shape))[1]]
    counts = torch.bincount(owner[order], minlength=len(lists[0].counts))
    order = order[_places(counts) < k]
    return Ranked(counts.clamp(max=k), targets[order], 1 / (1 + rank[order].double()))


def _places(counts: Tensor) -> Tensor:
    """0, 1, ... along each of the lists that lie end to end."""
    starts = (counts.cumsum(0) - counts).repeat_interleave(counts)
    return torch.arange(len(starts), device=counts.device) - starts


def _cap(max_neighbors: int | None, generator: torch.Generator | None) -> tuple[int, int]:
    """A call without a cap leaves the generator alone."""
    if max_neighbors is None:
        return 0, 0
    return as_count(max_neighbors, "max_neighbors", 1), draw_seed(generator)
