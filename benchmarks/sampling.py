"""Loaders, subgraphs and walks, against PyG on pyg-lib, scipy and torch_sparse."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.sparse
import torch
from scipy.sparse.csgraph import shortest_path

import graphsparse as gs
from graphsparse.pyg import LinkLoader

from . import link_data, loaders, report, workloads
from .measure import Result, table, timed
from .operators import require
from .workloads import Workload

ENCLOSED, WALKS, STEPS, SEEDS = 128, 65_536, 20, 1024
#: The hops that enclose a pair. On the denser graphs one subgraph has millions of edges.
ENCLOSING_HOPS = {"Cora": 2, "collab-like": 1, "ppa-like": 1}
LABOR = ["Graph", "Nodes by neighbour sampling", "Nodes by LABOR", "Fewer by"]
COMMON = ["Graph", "In the graph", "In a batch's edges", "Brought by max_common=32", "Reweighted"]


def enclosing(workload: Workload) -> Result:
    adj, hops = workload.sparse_tensor(), ENCLOSING_HOPS[workload.name]
    matrix, pairs = link_data.scipy_operands(adj)[0], workload.batch()[:, :ENCLOSED].contiguous()

    def ours():
        return gs.enclosing_subgraphs(adj, pairs, hops)

    def theirs():
        return [enclose_with_scipy(matrix, u, v, hops) for u, v in pairs.t().tolist()]

    found, (nodes, blocks, labels) = ours(), zip(*theirs(), strict=True)
    same_edges = (gs.to_scipy(found.adj) != scipy.sparse.block_diag(blocks, "csr")).nnz == 0
    same_nodes = np.array_equal(found.n_id, np.concatenate(nodes))
    require(
        same_edges and same_nodes and np.array_equal(found.labels, np.concatenate(labels)),
        "enclosing_subgraphs",
    )
    name = f"enclosing_subgraphs, {ENCLOSED} pairs"
    return Result(name, workload.label, timed(ours), "a scipy loop", timed(theirs), 20)


def enclose_with_scipy(matrix, u: int, v: int, hops: int) -> tuple:
    """SEAL's definition: the nodes, their edges less (u, v), and the double-radius labels."""
    reached = fringe = np.array([u, v])
    for _ in range(hops):
        fringe = np.setdiff1d(matrix[fringe].indices, reached)
        reached = np.concatenate([reached, fringe])
    nodes = np.concatenate([[u, v], np.sort(reached[2:])])
    block = matrix[nodes][:, nodes]
    block[0, 1] = block[1, 0] = 0
    block.eliminate_zeros()
    distances = []
    for other in 1, 0:
        rest = np.delete(np.arange(len(nodes)), other)
        distances.append(shortest_path(block[rest][:, rest], unweighted=True, indices=0)[1:])
    total = distances[0] + distances[1]
    half, odd = np.divmod(np.where(np.isfinite(total), total, 0), 2)
    labels = np.where(np.isfinite(total), 1 + np.minimum(*distances) + half * (half + odd - 1), 0)
    return nodes, block, np.concatenate([[1, 1], labels])


def walks(workload: Workload) -> Result:
    adj = workload.sparse_tensor()
    degrees = adj.storage.rowcount()
    linked = degrees.nonzero()[:, 0]  # from an isolated node torch_sparse walks off its row
    starts = linked[torch.randint(len(linked), (WALKS,))]
    sides = lambda: gs.random_walks(adj, starts, STEPS), lambda: adj.random_walk(starts, STEPS)
    ours, theirs = (side() for side in sides)
    steps = torch.stack([ours[:, :-1].flatten(), ours[:, 1:].flatten()])
    ends = degrees[ours[:, -1]].double().mean() / degrees[theirs[:, -1]].double().mean()
    require(gs.has_edges(adj, steps).all() and abs(ends - 1) < 0.1, "random_walks")
    name = f"random_walks, {WALKS:,} of {STEPS} steps"
    return Result(name, workload.label, timed(sides[0]), "torch_sparse", timed(sides[1]), 1)


def labor(workload: Workload) -> list[str]:
    """The nodes that `SEEDS` seeds reach at the loaders' fan-out, over ten batches."""
    counts = {"neighbor": 0.0, "labor": 0.0}
    for _ in range(10):
        seeds = torch.randperm(len(workload.adj))[:SEEDS]
        for method in counts:
            sample = gs.sample_subgraph(workload.adj, seeds, loaders.FANOUT, method=method)
            counts[method] += len(sample.n_id) / 10
    fewer = 1 - counts["labor"] / counts["neighbor"]
    return [workload.label, *(f"{count:,.0f}" for count in counts.values()), f"{fewer:.0%}"]


def common(workload: Workload) -> list[str]:
    """The mean number of a pair's common neighbours."""
    pairs, graph = workload.batch()[:, :SEEDS], gs.Graph(workload.adj)
    plain, kept = (
        LinkLoader(graph, loaders.FANOUT, pairs, max_common=cap)(range(SEEDS)) for cap in (None, 32)
    )
    sums = (
        gs.common_neighbors(graph, pairs).values().sum(),
        gs.common_neighbors(plain.adj_t, plain.edge_label_index).values().sum(),
        len(kept.common_neighbors.values()),
        kept.common_neighbors.values().sum(),
    )
    require(abs(sums[3] / sums[0] - 1) < 1e-3, "max_common")
    return [workload.label, *(f"{float(total) / SEEDS:.2f}" for total in sums)]


def compare(workload: Workload) -> Iterator[Result]:
    yield from loaders.compare(workload)
    name, *times = link_data.subgraph(workload, workload.sparse_tensor())
    yield Result(name, workload.label, *times, 1 if workload.name == "Cora" else 1.5)
    if workload.name in ENCLOSING_HOPS:
        yield enclosing(workload)
    yield walks(workload)


def run(names: list[str], data: Path | None) -> str:
    small = Workload("300 nodes (synthetic)", workloads.community_graph(300, 1500, 30), 128)
    results, reached, kept = list(loaders.compare(small)), [], []
    for name in names:
        print(f"measuring {name}", file=sys.stderr)
        workload = workloads.load(name, data)
        results += compare(workload)
        reached.append(labor(workload))
        kept.append(common(workload))
    return (
        f"{report.results_table(results)}\n\n"
        f"{SEEDS:,} seeds, fan-out {loaders.FANOUT}:\n\n{table(LABOR, reached)}\n\n"
        f"Common neighbours of an edge's ends:\n\n{table(COMMON, kept)}"
    )
