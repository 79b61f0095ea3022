"""Threads, memory, and graphs far larger than the workloads. Memory figures need Linux."""

import time
from collections.abc import Callable
from typing import Any

import torch

import graphsparse as gs
from graphsparse._graph.view import view
from graphsparse._kernels.cpu.primitives.rows import row_sets

from .measure import ms, peak_bytes, settled, table, timed
from .operators import array_bytes
from .workloads import Workload, community_graph, load

OPERATIONS: dict[str, Callable[..., Any]] = {
    "common_neighbors": gs.common_neighbors,
    "neighbor_overlap": gs.neighbor_overlap,
    "the same, capped": lambda adj, pairs: gs.neighbor_overlap(adj, pairs, max_residual=16),
    "sample_neighbors": lambda adj, _: gs.sample_neighbors(adj, 16, reweight=True),
    "remove_edges": gs.remove_edges,
}
RESOURCES = ["Operation", "Graph", "Two threads over one", "Result (MB)", "Peak beyond it (MB)"]


def resources(workload: Workload) -> list[list[str]]:
    adj, threads, rows = workload.sparse_tensor(), torch.get_num_threads(), []
    for name, operation in OPERATIONS.items():
        operation(adj, workload.batch())
        times = []
        for count in (1, 2):
            torch.set_num_threads(count)
            times.append(timed(operation, lambda: (adj, workload.batch())).median)
        torch.set_num_threads(threads)
        pairs = workload.batch()
        peak, result = peak_bytes(lambda operation=operation, pairs=pairs: operation(adj, pairs))
        size = sum(array_bytes(result))
        del result
        cells = f"{times[0] / times[1]:.2f}x", f"{size / 1e6:.1f}", f"{(peak - size) / 1e6:.1f}"
        rows.append([name, workload.label, *cells])
    return rows


def index_bytes(adj) -> int:
    """What graphsparse keeps for a graph once it has found common neighbours in it."""
    graph = view(adj).pattern.cached(row_sets)
    return sum(x.nbytes for x in (graph.rowptr, graph.col, graph.bits, graph.bits_at))


def growth() -> str:
    """Collab-like graphs of growing size, then a ppa-like one of 100M edges."""
    rows = []
    for nodes, draws, community in (
        (235_868, 1_400_000, 40),
        (2_358_680, 14_000_000, 40),
        (2_650_000, 119_000_000, 600),
    ):
        workload = Workload("", community_graph(nodes, draws, community), 65_536)
        adj, pairs = workload.sparse_tensor(), workload.batch()
        edges, start = adj.nnz() / 2, time.perf_counter()
        peak, _ = peak_bytes(lambda adj=adj, pairs=pairs: gs.common_neighbors(adj, pairs))
        first = time.perf_counter() - start

        def prepare(adj=adj, workload=workload):
            return adj, workload.batch()

        gs.remove_edges(adj, pairs)
        rows.append(
            [
                f"{nodes:,}",
                f"{edges:,.0f}",
                ms(first),
                f"{timed(gs.common_neighbors, prepare).median / workload.batch_size * 1e9:.0f}",
                ms(timed(gs.remove_edges, prepare).median),
                *(
                    f"{size / edges:.1f}"
                    for size in (sum(array_bytes(adj)), index_bytes(adj), peak)
                ),
            ]
        )
        del workload, adj, prepare
    header = ["Nodes", "Undirected edges", "First call (ms)", "common_neighbors (ns per pair)"]
    header += ["remove_edges (ms)", "Graph (bytes per edge)", "Index", "Peak of the first call"]
    return table(header, rows)


def footprint() -> str:
    """Bytes for each undirected edge of the ppa-like graph, step by step from its edge list."""
    workload = load("ppa-like")
    nodes, pairs, edges = len(workload.adj), workload.batch(), gs.to_edge_index(workload.adj)[0]
    edges, rows = edges[:, edges[0] < edges[1]], []
    del workload

    def step(name: str, call: Callable[[], Any]) -> Any:
        before = settled()
        peak, result = peak_bytes(call)
        rows.append([name, *(f"{size / edges.size(1):.0f}" for size in (settled() - before, peak))])
        return result

    step("split_links", lambda: gs.split_links(edges, nodes))
    adj = step("from_edge_index", lambda: gs.from_edge_index(edges, nodes, undirected=True))
    step("the first operation on a graph", lambda: gs.common_neighbors(adj, pairs))
    step("remove_edges", lambda: gs.remove_edges(adj, pairs))
    step("dropout_edges, p=0.3", lambda: gs.dropout_edges(adj, 0.3))
    return table(["Step", "Kept (bytes per edge)", "Peak"], rows)


def endurance(batches: int = 10_000) -> str:
    """Whether anything outlives the graphs that a training loop makes and drops."""
    workload = Workload("", community_graph(5000, 40_000, 40), 1024)
    adj, readings = workload.sparse_tensor(), []
    for step in range(1, batches + 1):
        pairs = workload.batch()
        visible = gs.remove_edges(adj, pairs)
        gs.neighbor_overlap(gs.dropout_edges(visible, 0.2), pairs, max_residual=8)
        gs.link_scores(visible, pairs, "adamic_adar")
        if step in (batches // 10, batches):
            readings.append(settled())
    return (
        f"From batch {batches // 10:,} to batch {batches:,}, each on a fresh graph, resident "
        f"memory changes by {(readings[1] - readings[0]) / 1e6:+.1f} MB."
    )
