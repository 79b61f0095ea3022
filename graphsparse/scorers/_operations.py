"""Link scores from common neighbours, and each node's best-scoring new links.

With c common neighbours w and row lengths d(u), d(v), the methods are: `common_neighbors` c;
`jaccard` c / (d(u) + d(v) - c); `cosine` c / sqrt(d(u) d(v)); `preferential_attachment` d(u) d(v);
`adamic_adar` the sum of 1 / log d(w); `resource_allocation` the sum of 1 / d(w). The degree d(w)
is the column's count. A term that would divide by zero is 0. Stored values are ignored, and so are
the self-loops of a square matrix, in degrees too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .._graph import patterns
from .._graph.arguments import as_count, as_pairs, as_rows
from .._graph.containers import Adjacency
from .._graph.eager import eager
from .._graph.view import view
from .._kernels import Pattern, backend_for

__all__ = ["Candidates", "link_scores", "top_k_links"]

#: The methods that weight common neighbours, in the order of `_weights`' rows.
_WEIGHTED = ("adamic_adar", "resource_allocation")
_METHODS = ("common_neighbors", "jaccard", *_WEIGHTED, "preferential_attachment", "cosine")


class Candidates(NamedTuple):
    """`pairs` `[2, K]` and their float32 `scores` `[K]`, source by source, best first."""

    pairs: Tensor
    scores: Tensor


@eager
def link_scores(
    adj: Adjacency,
    pairs: Tensor,
    method: str | Sequence[str],
    *,
    exclude: Tensor | None = None,
    undirected: bool = True,
) -> Tensor:
    """float32 scores of `[2, B]` pairs of rows: `[B]`, or `[B, M]` for a list of M methods.

    One reading of the pairs' rows serves all methods, and no set is stored.

    Args:
        method: "common_neighbors", "jaccard", "adamic_adar", "resource_allocation",
            "preferential_attachment" or "cosine", or a list of them.
        exclude: `[2, K]` edges to treat as absent, in degrees too.
        undirected: hide each excluded edge in both directions.

    >>> import graphsparse as gs
    >>> adj = gs.from_edge_index(torch.tensor([[0, 1, 0], [2, 2, 3]]), 4, undirected=True)
    >>> link_scores(adj, torch.tensor([[0], [1]]), ["common_neighbors", "jaccard"])
    tensor([[1.0000, 0.5000]])
    """
    graph = view(adj)
    methods: list = list(method) if isinstance(method, list | tuple) else [method]
    if not methods:
        raise ValueError("method must name at least one method, got an empty list")
    for name in methods:
        _check_method(name)
    bounds, limits = (graph.shape[0],) * 2, ("adj has {} rows",) * 2
    source, target = as_pairs(pairs, "pairs", bounds, graph.device, limits)

    pattern = whole = _loop_free(graph.pattern)
    hidden = pattern.rowptr[:0]
    if exclude is not None:
        hidden = patterns.locate(whole, *graph.pairs(exclude, "exclude", undirected), undirected)
        pattern, rows = patterns.visible_rows(whole, torch.cat([source, target]), hidden)
        source, target = rows.view(2, -1)

    weighted = [name for name in _WEIGHTED if name in methods]
    weights = torch.empty(0, 0, dtype=torch.float64, device=graph.device)
    if weighted:
        first = _WEIGHTED.index(weighted[0])
        weights = _weights_without(whole, hidden)[first : first + len(weighted)]
    sums = {}
    if set(methods) != {"preferential_attachment"}:
        table = graph.backend.common_sums(pattern, source, target, weights)
        sums = dict(zip(["common_neighbors", *weighted], table, strict=True))
    if not set(methods) <= set(sums):
        a, b = (patterns.degrees(pattern, rows).double() for rows in (source, target))
        sums["preferential_attachment"] = a * b
        if "jaccard" in methods:
            sums["jaccard"] = table[0] / (a + b - table[0]).clamp_(min=1)
        if "cosine" in methods:
            sums["cosine"] = table[0] / (a * b).sqrt_().clamp_(min=1)
    scores = [sums[name].float() for name in methods]
    return scores[0] if isinstance(method, str) else torch.stack(scores, dim=1)


@eager
def top_k_links(
    adj: Adjacency, k: int, *, method: str = "resource_allocation", sources: Tensor | None = None
) -> Candidates:
    """Each source's best `k` non-neighbours among the rows that share a neighbour with it.

    Sources (all rows by default) come in input order, each with at most `k` pairs, best first
    and ties by smaller id. Scores are those of `link_scores`. Time follows the paths of length
    two; memory is the result plus O(nodes) for each thread. It runs on the CPU for every device.

    >>> import graphsparse as gs
    >>> adj = gs.from_edge_index(torch.tensor([[0, 1], [1, 2]]), 3, undirected=True)
    >>> top_k_links(adj, 5, sources=torch.tensor([0]))
    Candidates(pairs=tensor([[0],
            [2]]), scores=tensor([0.5000]))
    """
    graph, k = view(adj), as_count(k, "k")
    if sources is None:
        sources = torch.arange(graph.shape[0], device=graph.device)
    sources = as_rows(sources, "sources", graph.shape[0], graph.device)
    counts, targets, scores = best_targets(graph.pattern, sources, k, method)
    return Candidates(torch.stack([sources.repeat_interleave(counts), targets]), scores)


def best_targets(
    pattern: Pattern,
    sources: Tensor,
    k: int,
    method: str,
    undirected: bool = False,
    known: Pattern | None = None,
) -> list[Tensor]:
    """The number of candidates of each source, then all their ids and scores."""
    from .._kernels.cpu import top_k as ranking

    _check_method(method)
    if k == 0:
        return [torch.zeros_like(sources), sources[:0], sources[:0].float()]
    pattern = _loop_free(pattern)
    pattern = pattern if pattern.col.is_cpu else pattern.cached(_on_cpu)
    transpose = pattern.cached(patterns.transposed)
    blocked = [pattern] if pattern.shape[0] == pattern.shape[1] else []
    blocked += [transpose] if undirected else []
    blocked += [] if known is None else [_on_cpu(known)]
    if method in _WEIGHTED:
        weights = pattern.cached(_weights)[_WEIGHTED.index(method)]
    else:
        weights = pattern.cached(_unit_weights)
    formula = {
        "jaccard": ranking.JACCARD,
        "cosine": ranking.COSINE,
        "preferential_attachment": ranking.DEGREE_PRODUCT,
    }.get(method, ranking.SUM)
    found = ranking.top_k(pattern, transpose, weights, formula, sources.cpu(), k, blocked)
    return [array.to(sources.device) for array in found]


def _check_method(method: object) -> None:
    if method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(_METHODS)}, got {method!r}")


def _on_cpu(pattern: Pattern) -> Pattern:
    return Pattern(pattern.rowptr.cpu(), pattern.col.cpu(), pattern.shape)


def _loop_free(pattern: Pattern) -> Pattern:
    return pattern.cached(_without_loops) or pattern


def _without_loops(pattern: Pattern) -> Pattern | None:
    """None if there are none: a pattern that cached itself would outlive its graph."""
    if pattern.shape[0] != pattern.shape[1]:
        return None
    nodes = torch.arange(pattern.shape[0], device=pattern.col.device)
    loops = patterns.locate(pattern, nodes, nodes, undirected=False)
    return backend_for(nodes.device).take_rows(pattern, nodes, loops) if len(loops) else None


def _column_counts(pattern: Pattern) -> Tensor:
    return torch.bincount(pattern.col, minlength=pattern.shape[1])


def _weights_of(degrees: Tensor) -> Tensor:
    divisors = torch.stack([degrees.double().log(), degrees.double()])
    return torch.where(divisors > 0, 1 / divisors, 0)


def _weights(pattern: Pattern) -> Tensor:
    return _weights_of(pattern.cached(_column_counts))


def _unit_weights(pattern: Pattern) -> Tensor:
    return torch.ones(pattern.shape[1], dtype=torch.float64, device=pattern.col.device)


def _weights_without(pattern: Pattern, hidden: Tensor) -> Tensor:
    weights = pattern.cached(_weights)
    if len(hidden) == 0:
        return weights
    columns, lost = pattern.col[hidden].long().unique(return_counts=True)
    remaining = pattern.cached(_column_counts)[columns] - lost
    return weights.index_copy(1, columns, _weights_of(remaining))
