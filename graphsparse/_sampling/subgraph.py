"""Multi-hop sampling of a relabelled subgraph around seed nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor

from .._graph.arguments import UNLIMITED, as_rows, draw_seed
from .._graph.containers import Adjacency
from .._graph.eager import eager
from .._graph.view import view
from .._kernels import Draw, Rows
from .neighbors import as_draws, factor_dtype, scaled

__all__ = ["Subgraph", "sample_subgraph"]


@dataclass(frozen=True, eq=False)
class Subgraph:
    """A sampled neighbourhood, its nodes numbered from 0.

    Attributes:
        adj: `[n, n]`. Row i lists the sampled neighbours of node i, so it serves as PyG's `adj_t`.
            The rows of nodes first reached in the last hop are empty.
        n_id: `[n]`, each node's id in the whole graph: the seeds, then hop by hop.
        e_id: for each entry of `adj`, its index among the entries that the whole graph stores
            (the first one, if it stores repeats).
        num_sampled_nodes: the number of seeds, then of the new nodes of each hop.
    """

    adj: Adjacency
    n_id: Tensor
    e_id: Tensor
    num_sampled_nodes: list[int]


@eager
def sample_subgraph(
    adj: Adjacency,
    seeds: Tensor,
    num_neighbors: Sequence[int],
    *,
    exclude: Tensor | None = None,
    undirected: bool = True,
    replace: bool = False,
    generator: torch.Generator | None = None,
) -> Subgraph:
    """Samples the seeds' rows, then the rows of the nodes that reached, once for each hop.

    Values and their gradients are kept. Time and memory follow the result.

    Args:
        adj: `[N, N]`. To follow incoming edges, as message passing needs, pass PyG's `adj_t`.
        seeds: `[B]`; they become `n_id[:B]`. A repeated seed gets a row for each mention.
        num_neighbors: how many entries of each row to draw in each hop; -1 takes all.
        exclude: `[2, K]` edges to treat as absent.
        undirected: hide each excluded edge in both directions.
        replace: draw with replacement; an entry holds its value times the number of its draws.

    >>> import graphsparse as gs
    >>> path = gs.from_edge_index(torch.tensor([[0, 1, 2], [1, 2, 3]]), 4, undirected=True)
    >>> sample_subgraph(path, torch.tensor([3]), [-1, -1]).n_id
    tensor([3, 2, 1])
    """
    graph = view(adj)
    if graph.shape[0] != graph.shape[1]:
        raise ValueError(f"adj must be square to follow several hops, got {list(graph.shape)}")
    if not isinstance(num_neighbors, Sequence) and getattr(num_neighbors, "ndim", 0) != 1:
        raise TypeError(
            f"num_neighbors must be a list with a count for each hop, got {num_neighbors!r}"
        )
    counts = [
        as_draws(count, f"num_neighbors[{hop}]", replace) for hop, count in enumerate(num_neighbors)
    ]
    n_id = frontier = as_rows(seeds, "seeds", graph.shape[0], graph.device).clone()
    hidden, backend = graph.hidden(exclude, undirected), graph.backend
    dtype = factor_dtype(graph.values(n_id[:0])) if replace else None

    num_nodes, hops = [len(n_id)], []
    for count in counts or [0]:
        draw = Draw(count, replace and count != UNLIMITED, hidden=hidden, factor_dtype=dtype)
        sample, positions = backend.sample(graph.pattern, frontier, draw, draw_seed(generator))
        labels, first = backend.relabel(n_id, sample.col, graph.shape[0])
        labels, order = backend.sort_rows(sample.rowptr, labels)
        frontier = sample.col.index_select(0, first)
        n_id = torch.cat([n_id, frontier])
        num_nodes.append(len(frontier))
        per_entry = (x.index_select(0, order) for x in (positions, sample.values) if x is not None)
        hops.append((sample.rowptr.diff(), labels, *per_entry))

    sizes, col, positions, *factors = (torch.cat(arrays) for arrays in zip(*hops, strict=True))
    rowptr = torch.nn.functional.pad(sizes, (1, len(frontier))).cumsum(0)
    values = scaled(graph.values(positions), factors[0] if replace else None, reweight=False)
    return Subgraph(
        adj=graph.wrap(Rows(rowptr, col, values), len(n_id)),
        n_id=n_id,
        e_id=cast(Tensor, graph.entries(positions)),
        num_sampled_nodes=num_nodes[: len(counts) + 1],
    )
