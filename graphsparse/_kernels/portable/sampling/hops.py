"""Uniform multi-hop samples of a graph with one type of node and one of edge."""

import torch

from ...interface import UNLIMITED
from ...interface.sampling import Draw, Edges, Plan, Reached, Relations, Seeds, check_sample_size
from ..lookup import relabel, sort_rows
from .rows import sample


def covers(graph: Relations, plan: Plan) -> bool:
    is_plain = len(graph.table) == 1 == len(graph.node_ptr) - 1 and graph.weights is None
    return is_plain and not (plan.labor or plan.disjoint or plan.induced or plan.shares.any())


def expand(graph: Relations, plan: Plan, seeds: Seeds) -> Reached:
    nodes = frontier = seeds.nodes[0].clone()
    dtype = torch.float64 if plan.replace else None
    num_nodes, num_edges, hops = [len(nodes)], list[int](), []
    counts = plan.counts[:, 0].tolist()
    for count, stream in zip(counts or [0], seeds.streams.tolist(), strict=True):
        degrees = graph.pattern.rowptr[frontier + 1] - graph.pattern.rowptr[frontier]
        check_sample_size(sum(num_edges) + int(degrees.clamp(max=count).sum()))
        replace = plan.replace and count < UNLIMITED
        draw = Draw(count, replace, hidden=seeds.hidden, factor_dtype=dtype)
        drawn, positions = sample(graph.pattern, frontier, draw, stream)
        labels, first = relabel(nodes, drawn.col, graph.pattern.shape[0])
        labels, order = sort_rows(drawn.rowptr, labels)
        frontier = drawn.col.index_select(0, first)
        nodes = torch.cat([nodes, frontier])
        num_nodes.append(len(frontier))
        num_edges.append(len(labels))
        per_entry = (x.index_select(0, order) for x in (positions, drawn.values) if x is not None)
        hops.append((drawn.rowptr.diff(), labels, *per_entry))

    sizes, ends, positions, *factors = (torch.cat(arrays) for arrays in zip(*hops, strict=True))
    if graph.names is not None:
        positions = graph.names.index_select(0, positions)
    rowptr = None
    if plan.compressed:
        rowptr = torch.nn.functional.pad(sizes, (1, len(frontier))).cumsum(0)
    else:
        ends = torch.stack([ends, torch.repeat_interleave(sizes, output_size=len(ends))])
    edges = Edges(ends, rowptr, positions, next(iter(factors), None), num_edges[: len(counts)])
    return Reached([nodes], None, [num_nodes[: len(counts) + 1]], [edges])
