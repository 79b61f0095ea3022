"""What lies within a few steps of both ends of a pair, without forming a power of the matrix.

Walks follow the edges from the source to the target, and never take a self-loop.
"""

import torch
from torch import Tensor

from .._graph.arguments import as_cap, as_count, draw_seed
from .._graph.containers import Adjacency
from .._graph.eager import eager
from .._graph.network import network
from .._graph.view import view
from .._kernels import Rows

__all__ = ["distance_counts", "walk_overlap"]

_MOST_HOPS = 14


@eager
def distance_counts(
    adj: Adjacency,
    pairs: Tensor,
    hops: int = 2,
    *,
    exclude: Tensor | None = None,
    undirected: bool = True,
    leave_one_out: bool = False,
) -> Tensor:
    """For each pair (u, v), how many other nodes lie at each distance from u and to v.

    These are the counts that BUDDY (Chamberlain et al. 2023, arXiv 2209.15486) and MPLP (Dong et
    al. 2024, arXiv 2309.00976) estimate, here exact. Distances count edges, whatever their weights.
    Time follows the edges within `hops` of the ends.

    Args:
        adj: a `Graph`, or a square adjacency. Both sides of a bipartite Graph are counted.
        pairs: `[2, B]`.
        hops: from 1 to 14.
        exclude: `[2, K]` edges to treat as absent.
        undirected: hide each excluded or left-out edge in both directions.
        leave_one_out: count for each pair without its own edge.

    Returns:
        int64 `[B, hops + 1, hops + 1]`. Entry `[b, i, j]` is for the distances i + 1 and j + 1. The
        last index means further than `hops`, and `[b, -1, -1]` is 0.

    >>> import graphsparse as gs
    >>> path = gs.from_edge_index(torch.tensor([[0, 1, 2], [1, 2, 3]]), 4, undirected=True)
    >>> distance_counts(path, torch.tensor([[0], [2]]))[0].tolist()
    [[1, 0, 0], [0, 0, 0], [1, 0, 0]]
    """
    graph, hops = view(adj), as_count(hops, "hops", 1)
    if hops > _MOST_HOPS:
        raise ValueError(f"hops must be at most {_MOST_HOPS}, got {hops}")
    net, (source, target) = network(graph, exclude, undirected), graph.pairs(pairs, "pairs")
    return graph.backend.distance_counts(net, source, target + net.split, hops, bool(leave_one_out))


@eager
def walk_overlap(
    adj: Adjacency,
    pairs: Tensor,
    steps: tuple[int, int] = (1, 2),
    *,
    exclude: Tensor | None = None,
    undirected: bool = True,
    leave_one_out: bool = False,
    max_common: int | None = None,
    generator: torch.Generator | None = None,
) -> Adjacency:
    """The nodes w on the walks from u to v, each holding `A^a[u, w] * A^b[w, v]`.

    These are the higher-order common neighbours of OCN (Wang et al. 2025, arXiv 2505.19719), which
    gives each a 1 instead. A row sums to `A^(a + b)[u, v]`. Time follows the walks from the ends.

    Args:
        adj: a `Graph`, or a square adjacency. On a bipartite Graph, the nodes w are its columns for
            the steps (1, 2) and its rows for (2, 1); other steps never cross.
        pairs: `[2, B]`.
        steps: (a, b), each 1 or 2.
        exclude: `[2, K]` edges to treat as absent, at every step.
        undirected: hide each excluded or left-out edge in both directions.
        leave_one_out: each pair's walks do without its own edge.
        max_common: a row with n > max_common entries keeps a uniform sample of that many, each
            multiplied by n / max_common, so that sums over the row stay unbiased.
        generator: draws those samples.

    Returns:
        A `[B, N]` adjacency in the input's container, without gradient.

    >>> import graphsparse as gs
    >>> path = gs.from_edge_index(torch.tensor([[0, 1, 2], [1, 2, 3]]), 4, undirected=True)
    >>> walk_overlap(path, torch.tensor([[0], [3]])).to_dense()
    tensor([[0., 1., 0., 0.]])
    """
    graph = view(adj)
    if not isinstance(steps, tuple | list) or [step in (1, 2) for step in steps] != [True, True]:
        raise ValueError(f"steps must be (a, b), each 1 or 2, got {steps!r}")
    a, b = map(int, steps)
    if graph.kind == "bipartite" and a == b:
        raise ValueError(
            f"steps={steps} never reach the other side of a bipartite graph; pass (1, 2) or (2, 1)"
        )
    net, (source, target) = network(graph, exclude, undirected), graph.pairs(pairs, "pairs")
    cap = as_cap(max_common, "max_common")
    seed = 0 if max_common is None else draw_seed(generator)

    job = (a, b), bool(leave_one_out), cap, seed
    rowptr, col, values = graph.backend.walk_overlap(net, source, target + net.split, *job)
    if net.split and a == 1:
        col -= net.split
    return graph.wrap_sets(Rows(rowptr, col, values), graph.shape[1 if a == 1 else 0])
