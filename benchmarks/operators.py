"""The core operators, SparseTensor in and out, against NCN's utils.py, scipy and torch_sparse."""

from collections.abc import Iterator
from types import ModuleType

import numpy as np
import torch
from torch_sparse import SparseTensor

import graphsparse as gs

from .floor import read_and_write
from .measure import Result, timed
from .workloads import Workload

REFERENCE = "NCN utils.py"
#: Speed-ups to reach on collab-like, ogbl-ddi and ppa-like. Cora's is 1; others have none.
TARGETS = {
    "common_neighbors, warm": (15, 100, 20),
    "common_neighbors, fresh graph": (8, 50, 8),
    "neighbor_overlap": (8, 10, 8),
    "neighbor_overlap, max_residual=16": (10, 30, 10),
    "sample_neighbors, 16, reweighted": (10, 10, 10),
    "remove_edges": (8, 8, 30),
}


def require(agree: bool, what: str) -> None:
    if not agree:
        raise RuntimeError(f"the results of {what} differ")


def parts(result) -> tuple:
    return result if isinstance(result, tuple) else (result,)


def same_entries(ours, theirs) -> bool:
    pairs = zip(parts(ours), parts(theirs), strict=True)
    return all(all(map(torch.equal, a.csr()[:2], b.csr()[:2])) for a, b in pairs)


def same_row_sums(ours, theirs) -> bool:
    """All that two random samples have in common."""
    pairs = zip(parts(ours), parts(theirs), strict=True)
    return all(torch.allclose(a.sum(1), b.sum(1), rtol=1e-4) for a, b in pairs)


def array_bytes(result) -> list[int]:
    return [x.nbytes for part in parts(result) for x in part.csr() if x is not None]


def compare(workload: Workload, reference: ModuleType | None) -> Iterator[Result]:
    adj = workload.sparse_tensor()

    def result(name, ours, peer, theirs, floor=None):
        targets = dict(zip(("collab-like", "ogbl-ddi", "ppa-like"), TARGETS[name], strict=True))
        target = (targets | {"Cora": 1}).get(workload.name)
        return Result(name, workload.label, ours, peer, theirs, target, floor)

    def warm():
        return adj, workload.batch()

    def fresh():
        pairs = workload.batch()
        return gs.remove_edges(adj, pairs), pairs

    def floor_of(ours, prepare):
        sizes = array_bytes(ours(*prepare()))

        def floor(_, pairs):
            return read_and_write(adj, pairs.numpy().ravel(), sizes)

        floor(*warm())
        return timed(floor, warm)

    def overlap(**options):
        return lambda graph, pairs: reference.adjoverlap(graph, graph, pairs, **options)

    def capped(graph, pairs):
        return gs.neighbor_overlap(graph, pairs, max_residual=16)

    cases = [
        ("common_neighbors, warm", gs.common_neighbors, overlap(), warm, same_entries),
        ("common_neighbors, fresh graph", gs.common_neighbors, overlap(), fresh, same_entries),
        ("neighbor_overlap", gs.neighbor_overlap, overlap(calresadj=True), warm, same_entries),
        (
            "neighbor_overlap, max_residual=16",
            capped,
            overlap(calresadj=True, ressampledeg=16),
            warm,
            same_row_sums,
        ),
    ]
    for name, ours, theirs, prepare, agree in cases if reference else []:
        args = prepare()
        require(agree(ours(*args), theirs(*args)), name)
        del args
        yield result(
            name, timed(ours, prepare), REFERENCE, timed(theirs, prepare), floor_of(ours, prepare)
        )

    matrix = gs.to_scipy(adj).astype(bool)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)

    def with_scipy(_, pairs):
        return matrix[pairs[0].numpy()].multiply(matrix[pairs[1].numpy()])

    args = warm()
    require(
        same_entries(gs.common_neighbors(*args), gs.to_sparse_tensor(with_scipy(*args))), "scipy"
    )
    times = timed(gs.common_neighbors, warm), "scipy", timed(with_scipy, warm)
    yield Result(
        "common_neighbors, warm", workload.label, *times, 3, floor_of(gs.common_neighbors, warm)
    )

    def sample():
        return gs.sample_neighbors(adj, 16, reweight=True)

    def sample_floor():
        return read_and_write(adj, every_row, sizes, most=16)

    name, every_row, sizes = (
        "sample_neighbors, 16, reweighted",
        np.arange(adj.size(0)),
        array_bytes(sample()),
    )
    sample_floor()
    if reference:
        require(same_row_sums(sample(), reference.sparsesample_reweight(adj, 16)), name)
        theirs = timed(lambda: reference.sparsesample_reweight(adj, 16))
        yield result(name, timed(sample), REFERENCE, theirs, timed(sample_floor))

    yield result("remove_edges", *removal(workload, adj))


def removal(workload: Workload, adj: SparseTensor) -> tuple:
    """Against masking the batch out of the edge list and rebuilding, as NCN's loop does."""
    row, col, _ = adj.coo()
    edges = torch.stack([row, col])[:, row < col]

    def prepare():
        ids = torch.from_numpy(np.random.randint(edges.size(1), size=workload.batch_size))
        return ids, torch.from_numpy(edges.numpy()[:, ids.numpy()].copy())

    def ours(_, pairs):
        return gs.remove_edges(adj, pairs)

    def rebuild(ids, _):
        keep = torch.ones(edges.size(1), dtype=torch.bool).index_fill_(0, ids, False)
        return SparseTensor.from_edge_index(edges[:, keep], sparse_sizes=adj.sizes()).to_symmetric()

    def floor():
        return read_and_write(adj, every_row, sizes)

    args = prepare()
    require(same_entries(ours(*args), rebuild(*args)), "remove_edges")
    every_row, sizes = np.arange(adj.size(0)), array_bytes(ours(*args))
    floor()
    return timed(ours, prepare), "torch_sparse rebuild", timed(rebuild, prepare), timed(floor)
