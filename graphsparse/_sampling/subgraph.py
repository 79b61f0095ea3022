"""Multi-hop sampling of a relabelled subgraph around seed nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor

from .._graph.arguments import as_rows
from .._graph.containers import Adjacency
from .._graph.eager import eager
from .._graph.view import View, view
from .._kernels import Rows, borrowed
from .._kernels.interface.sampling import BadWeight, Relations, Seeds
from .neighbors import bad_weight, check_weight_kind, factor_dtype, scaled
from .plans import as_fanouts, check_one_node_set, draw_streams, make_plan

__all__ = ["Subgraph", "sample_subgraph"]

_ONE_RELATION = np.zeros((1, 4), np.int64)


@dataclass(frozen=True, eq=False)
class Subgraph:
    """A sampled neighbourhood, its nodes numbered from 0.

    Attributes:
        adj: `[n, n]`. Row i lists the sampled neighbours of node i, so it serves as PyG's `adj_t`.
            The rows of nodes first reached in the last hop are empty, unless it is induced.
        n_id: `[n]`, each node's id in the whole graph: the seeds, then hop by hop.
        e_id: for each entry of `adj`, its index among the entries that the whole graph stores
            (the first one, if it stores repeats).
        num_sampled_nodes: the number of seeds, then of the new nodes of each hop.
        batch: `[n]`, the index of each node's seed, if the sample is disjoint.
    """

    adj: Adjacency
    n_id: Tensor
    e_id: Tensor
    num_sampled_nodes: list[int]
    batch: Tensor | None = None


@eager
def sample_subgraph(
    adj: Adjacency,
    seeds: Tensor,
    num_neighbors: Sequence[int | float],
    *,
    exclude: Tensor | None = None,
    undirected: bool = True,
    replace: bool = False,
    generator: torch.Generator | None = None,
    weighted: bool | None = None,
    induced: bool = False,
    disjoint: bool = False,
    method: str = "neighbor",
) -> Subgraph:
    """Samples the seeds' rows, then the rows of the nodes that reached, once for each hop.

    Values and their gradients are kept. Time and memory follow the result, except that
    `weighted`, `induced` and LABOR read the whole rows of the nodes that they expand.

    Args:
        adj: `[N, N]`. To follow incoming edges, as message passing needs, pass PyG's `adj_t`.
        seeds: `[B]`; they become `n_id[:B]`. A repeated seed gets a row for each mention.
        num_neighbors: how many entries of each row to draw in each hop; -1 takes all, and a float
            takes that fraction, rounded up.
        exclude: `[2, K]` edges to treat as absent.
        undirected: hide each excluded edge in both directions.
        replace: draw with replacement; an entry holds its value times the number of its draws.
        generator: the source of randomness.
        weighted: draw by value, as `sample_neighbors` does. Zero weights are never drawn. By
            default, only on a weighted `Graph`.
        induced: keep every edge among the sampled nodes, with its own value.
        disjoint: give each seed a subgraph of its own, so a node can appear once for each.
        method: "neighbor" draws for each row apart (GraphSAGE; Hamilton et al. 2017, arXiv
            1706.02216). "labor" (LABOR-0; Balin and Catalyurek 2023, arXiv 2210.13339) draws that
            many entries on average, and rows agree on which nodes to take, so fewer are reached. It
            divides each value by its chance: rows are unbiased.

    Returns:
        The sampled nodes, numbered from 0, and their edges.

    >>> import graphsparse as gs
    >>> path = gs.from_edge_index(torch.tensor([[0, 1, 2], [1, 2, 3]]), 4, undirected=True)
    >>> sample_subgraph(path, torch.tensor([3]), [-1, -1]).n_id
    tensor([3, 2, 1])
    """
    graph = view(adj)
    check_one_node_set(graph, "to follow several hops")
    fanouts = as_fanouts(num_neighbors, "num_neighbors", replace)
    plan = make_plan(
        [fanouts], method, replace=replace, induced=induced, disjoint=disjoint, compressed=True
    )
    seeds = as_rows(seeds, "seeds", graph.shape[0], graph.device)
    weighted = graph.weighted if weighted is None else weighted
    hidden, weights = graph.hidden(exclude, undirected), _weights(graph) if weighted else None

    relations = Relations(
        graph.pattern, _ONE_RELATION, np.array([0, graph.shape[0]]), None, weights
    )
    start = Seeds([seeds], draw_streams(plan, generator), hidden)
    try:
        (n_id,), trees, (counts,), (edges,) = graph.backend.expand(relations, plan, start)
    except BadWeight as error:
        raise bad_weight(graph.pattern, cast(Tensor, weights), *error.args) from None

    values = graph.values(edges.positions)
    if edges.factors is not None:
        values = scaled(values, edges.factors.to(factor_dtype(values)), reweight=plan.labor)
    return Subgraph(
        adj=graph.wrap(Rows(cast(Tensor, edges.rowptr), edges.ends, values), n_id.size(0)),
        n_id=n_id,
        e_id=cast(Tensor, graph.entries(edges.positions)),
        num_sampled_nodes=counts,
        batch=None if trees is None else trees[0],
    )


def _weights(graph: View) -> Tensor | None:
    """The values as the kernel reads them. It checks just those of the rows that it draws from."""
    values = graph.values()
    if values is None or graph.is_remote:
        return values
    check_weight_kind(values)
    values = values.detach() if values.dtype == torch.float32 else values.detach().double()
    return borrowed(values.resolve_neg().contiguous())
