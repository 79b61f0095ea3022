"""Against the fastest libraries that do one of our jobs: python-graphblas and similaripy."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse
import torch

import graphsparse as gs

from .link_data import SOURCES, TOP_K, scipy_operands
from .measure import Result, timed
from .operators import require
from .workloads import Workload


def compare(workload: Workload) -> Iterator[Result]:
    adj = workload.sparse_tensor()
    for benchmark in counts, top_k:
        name, *times = benchmark(workload, adj)
        yield Result(name, workload.label, *times)


def counts(workload: Workload, adj) -> tuple:
    """The peer's product is masked by the batch, so it computes only those entries."""
    import graphblas as gb

    matrix, size = gb.io.from_scipy_sparse(scipy_operands(adj)[0]), adj.size(0)

    def ours(pairs):
        return gs.link_scores(adj, pairs, "common_neighbors")

    def theirs(pairs):
        mask = gb.Matrix.from_coo(*pairs.numpy(), True, nrows=size, ncols=size)
        return gb.semiring.plus_pair[gb.dtypes.INT32](matrix @ matrix.T).new(mask=mask.S).wait()

    pairs = workload.batch()
    found = gb.io.to_scipy_sparse(theirs(pairs))[tuple(pairs.numpy().copy())]
    require(np.array_equal(ours(pairs), found), "common-neighbour counts")
    mine, peer = (timed(f, lambda: (workload.batch(),)) for f in (ours, theirs))
    return "common-neighbour counts", mine, "python-graphblas", peer


def top_k(_: Workload, adj) -> tuple:
    import similaripy

    matrix, weights = scipy_operands(adj)
    matrix = scipy.sparse.csr_matrix(matrix)
    back = (scipy.sparse.diags(weights.astype(np.float32)) @ matrix).tocsr()
    known = matrix + scipy.sparse.eye(adj.size(0), dtype=np.float32, format="csr")
    sources = torch.randperm(adj.size(0))[:SOURCES]

    def ours():
        return gs.top_k_links(adj, TOP_K, sources=sources).scores

    def theirs():
        own = {"target_rows": sources.numpy(), "filter_cols": known, "verbose": False}
        return similaripy.dot_product(
            matrix, back, TOP_K, num_threads=torch.get_num_threads(), **own
        )

    found = theirs().data
    require(np.allclose(np.sort(ours()), np.sort(found[found > 0]), rtol=1e-3), "top_k_links")
    return f"top_k_links, {SOURCES:,} sources", timed(ours), "similaripy", timed(theirs)
