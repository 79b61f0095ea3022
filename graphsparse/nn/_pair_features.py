"""What the graph alone says of a pair, as numbers of a size that a network can read."""

import torch
from torch import Tensor

from .._graph.containers import Adjacency, Kind
from .._graph.edges import has_edges
from .._graph.graph import Graph
from .._structure.two_hops import distance_counts
from ..scorers import Walk
from ..scorers._operations import link_scores
from ..scorers._scorer import Scorer

_Methods = list[str | Scorer]
#: The columns of `_counts` for the pair turned around.
_MIRRORED = [1, 0, 2, 5, 8, 3, 6, 9, 4, 7]


def num_features(kind: Kind, steps: int) -> int:
    own = 10 + len(_methods(kind, steps))
    return 2 * (own + len(_methods("bipartite", steps))) + 1 if kind == "directed" else own


def pair_features(
    adj: Adjacency, pairs: Tensor, kind: Kind, steps: int, exclude: Tensor | None
) -> Tensor:
    """`[B, num_features]` for a bare square adjacency. All are logarithms, so that a linear map
    can divide one by another."""
    if kind != "directed":
        counts = _counts(adj, pairs, exclude, True)
        # The ends go in an order of their own: the row first, or the one with fewer nodes near.
        gaps = counts - counts[:, _MIRRORED]
        first_gap = gaps.gather(1, (gaps != 0).byte().argmax(1, keepdim=True))
        swap = first_gap > 0 if kind == "undirected" else (pairs[0] > pairs[1])[:, None]
        counts = torch.where(swap, counts[:, _MIRRORED], counts)
        return torch.cat([counts, _scores(adj, pairs, _methods(kind, steps), exclude, True)], 1)
    # Read as bipartite, a directed graph has the walks u -> x <- y -> v.
    readings: dict[Kind, Graph] = {own: Graph(adj, own) for own in ("directed", "bipartite")}
    is_answer = has_edges(adj, pairs.flip(0))
    if exclude is not None:
        is_answer &= ~torch.isin(pairs[1] << 32 | pairs[0], exclude[0] << 32 | exclude[1])
    columns = [2.0 * is_answer[:, None]]
    for ends in pairs, pairs.flip(0):
        columns.append(_counts(readings["directed"], ends, exclude, False))
        columns += [
            _scores(g, ends, _methods(k, steps), exclude, False) for k, g in readings.items()
        ]
    return torch.cat(columns, dim=1)


def _methods(kind: Kind, steps: int) -> _Methods:
    methods: _Methods = [] if kind == "bipartite" else ["resource_allocation", "jaccard"]
    methods += ["l3", Walk(0, 0, 0, 0)] * (steps >= 3)
    lengths = range(3, steps + 1, 2 if kind == "bipartite" else 1)
    return methods + [Walk(0, *[1] * (length - 1), 0) for length in lengths]


def _counts(adj: Adjacency, pairs: Tensor, exclude: Tensor | None, undirected: bool) -> Tensor:
    """The two degrees, and the nodes at each pair of distances."""
    counts = distance_counts(adj, pairs, exclude=exclude, undirected=undirected).float()
    degrees = torch.stack([counts[:, 0].sum(1), counts[:, :, 0].sum(1)], dim=1)
    return torch.cat([degrees, counts.flatten(1)[:, :-1]], dim=1).log1p() / 2 - 1


def _scores(
    adj: Adjacency, pairs: Tensor, methods: _Methods, exclude: Tensor | None, undirected: bool
) -> Tensor:
    if not methods:
        return torch.empty(pairs.size(1), 0, device=pairs.device)
    scores = link_scores(adj, pairs, methods, exclude=exclude, undirected=undirected)
    return (scores + 1e-3).log() / 3 + 1
