"""Scores, candidates, negatives, splits and subgraphs, against scipy, PyG and pyg-lib."""

from collections.abc import Iterator

import numpy as np
import pyg_lib
import scipy.sparse
import torch
from torch_geometric.data import Data
from torch_geometric.transforms import RandomLinkSplit
from torch_geometric.utils import negative_sampling

import graphsparse as gs

from .measure import Result, timed
from .operators import require
from .workloads import Workload

TOP_K, SOURCES, NEGATIVES, SEEDS, FANOUT = 10, 2048, 65_536, 1024, [15, 10, 5]


def compare(workload: Workload) -> Iterator[Result]:
    adj = workload.sparse_tensor()
    for benchmark, target in (
        (scores, 5),
        (top_k, 5),
        (negatives, 100),
        (split, 5),
        (subgraph, 1.5),
    ):
        name, *times = benchmark(workload, adj)
        yield Result(name, workload.label, *times, 1 if workload.name == "Cora" else target)


def scipy_operands(adj) -> tuple:
    """The adjacency with 32-bit indices, and each column's resource-allocation weight."""
    rowptr, col, _ = (x if x is None else x.numpy().astype(np.int32) for x in adj.csr())
    matrix = scipy.sparse.csr_array((np.ones(len(col), np.float32), col, rowptr), adj.sizes())
    return matrix, 1 / np.maximum(matrix.sum(0), 1)


def scores(workload: Workload, adj) -> tuple:
    matrix, weights = scipy_operands(adj)
    flags, weighted = matrix.astype(bool), (matrix * weights).tocsr()

    def ours(pairs):
        return gs.link_scores(adj, pairs, "resource_allocation")

    formulations = [
        lambda pairs: flags[pairs[0].numpy()].multiply(flags[pairs[1].numpy()]) @ weights,
        lambda pairs: matrix[pairs[0].numpy()].multiply(weighted[pairs[1].numpy()]).sum(1),
    ]
    pairs = workload.batch()
    require(all(np.allclose(ours(pairs), f(pairs), rtol=1e-3) for f in formulations), "link_scores")
    mine, *theirs = (timed(f, lambda: (workload.batch(),)) for f in (ours, *formulations))
    return "link_scores", mine, "scipy", min(theirs)


def top_k(workload: Workload, adj) -> tuple:
    matrix, weights = scipy_operands(adj)
    back = (matrix * weights).T.tocsr()
    sources = torch.randperm(adj.size(0))[:SOURCES]

    def ours():
        return gs.top_k_links(adj, TOP_K, sources=sources).scores

    def with_scipy():
        # Picking row by row needs no sorted product, and beats subtracting the adjacency from it.
        rows, best = matrix[sources.numpy()], []
        product, allowed = rows @ back, np.ones(adj.size(0), bool)
        for i, u in enumerate(sources.tolist()):
            own = rows.indices[rows.indptr[i] : rows.indptr[i + 1]]
            span = slice(product.indptr[i], product.indptr[i + 1])
            allowed[own] = allowed[u] = False
            keep = allowed[product.indices[span]]
            allowed[own] = allowed[u] = True
            ids, row = product.indices[span][keep], -product.data[span][keep]
            top = row.argpartition(TOP_K)[:TOP_K] if len(row) > TOP_K else np.arange(len(row))
            top = top[row[top].argsort()]
            best.append((ids[top], -row[top]))
        return np.concatenate([row for _, row in best])

    require(np.allclose(ours(), with_scipy(), rtol=1e-3), "top_k_links")
    return f"top_k_links, {SOURCES:,} sources", timed(ours), "scipy", timed(with_scipy)


def negatives(workload: Workload, adj) -> tuple:
    edge_index, n = gs.to_edge_index(adj)[0], adj.size(0)
    count = workload.batch_size if workload.name == "Cora" else NEGATIVES
    require(not gs.has_edges(adj, gs.sample_negatives(adj, count)).any(), "sample_negatives")
    ours = timed(lambda: gs.sample_negatives(adj, count))
    return "sample_negatives", ours, "PyG", timed(lambda: negative_sampling(edge_index, n, count))


def split(_: Workload, adj) -> tuple:
    edge_index, n = gs.to_edge_index(adj)[0], adj.size(0)
    # Like ours, it then draws negatives for the held-out parts only.
    transform, sizes = RandomLinkSplit(is_undirected=True, add_negative_train_samples=False), []

    def theirs():
        sizes.append(int(transform(Data(edge_index=edge_index, num_nodes=n))[2].edge_label.sum()))

    size = gs.split_links(edge_index, n).test.size(1)
    times = timed(lambda: gs.split_links(edge_index, n)), "PyG", timed(theirs)
    require(size == sizes[0], "split_links")
    return "split_links", *times


def subgraph(_: Workload, adj) -> tuple:
    rowptr, col, _ = adj.csr()

    def prepare():
        return (
            torch.from_numpy(np.random.default_rng().choice(adj.size(0), SEEDS, replace=False)),
        )

    def ours(seeds):
        return gs.sample_subgraph(adj, seeds, FANOUT)

    def theirs(seeds):
        return pyg_lib.sampler.neighbor_sample(rowptr, col, seeds, FANOUT)

    (seeds,) = prepare()
    require(abs(ours(seeds).adj.nnz() / len(theirs(seeds)[0]) - 1) < 0.05, "sample_subgraph")
    return "sample_subgraph", timed(ours, prepare), "pyg-lib", timed(theirs, prepare)
