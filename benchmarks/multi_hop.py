"""Walk scores, distance counts and two-hop overlap, against scipy, sparse_dot_topn and PyG."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.sparse as sp
import torch
from torch_geometric import EdgeIndex
from torch_geometric.utils import get_ppr

import graphsparse as gs

from . import scipy_walks as peers
from .measure import Result, Timing, timed
from .operators import require
from .workloads import Workload

TOP_K, SOURCES, PAGERANK_SOURCES, ALPHA, TOL = 20, 1024, 128, 0.15, 1e-5
#: A formulation is not run if it would touch more entries than this, nor a square be formed.
MOST_WORK, MOST_SQUARE = 3e10, 6e8


class Case:
    """A workload as we take it, and as the one symmetric matrix that the peers need."""

    def __init__(self, workload: Workload) -> None:
        self.workload, matrix = workload, gs.to_scipy(workload.adj).astype(np.float32)
        self.offset = matrix.shape[0] * workload.bipartite
        kind = "bipartite" if workload.bipartite else "undirected"
        self.graph = gs.Graph(workload.sparse_tensor(), kind)
        if workload.bipartite:
            matrix = sp.block_array([[None, matrix], [matrix.T, None]], format="csr")
        indices = (x.astype(np.int32) for x in (matrix.indices, matrix.indptr))
        self.A = sp.csr_array((matrix.data, *indices), matrix.shape)
        self.S = peers.normalised(self.A)

    def batch(self) -> tuple:
        return (self.workload.batch(),)

    def ends(self, pairs) -> tuple:
        return pairs[0].numpy(), pairs[1].numpy() + self.offset

    def sources(self, count: int):
        linked = np.flatnonzero(np.diff(self.A.indptr)[: self.graph.shape[0]])
        return torch.from_numpy(np.random.default_rng(0).choice(linked, count, replace=False))


def compare(workload: Workload) -> Iterator[Result]:
    case = Case(workload)
    for benchmark in l3_pairs, l3_top, two_hops, pagerank_top:
        for name, *times in benchmark(case):
            yield Result(name, workload.label, *times)


def checked(call, agrees, what: str, prepare=tuple, args=()) -> Timing:
    """A slow peer's one call serves both to check it and to time it."""
    start = time.perf_counter()
    result = call(*args)
    seconds = time.perf_counter() - start
    require(agrees(result), what)
    del result
    return Timing(*[seconds] * 3) if seconds > 2 else timed(call, prepare)


def l3_pairs(case: Case) -> Iterator[tuple]:
    def ours(pairs):
        return gs.link_scores(case.graph, pairs, "l3")

    def theirs(formulation, pairs):
        return formulation(case.A, case.S, *case.ends(pairs))

    args = case.batch()
    agrees, distinct = partial(np.allclose, ours(*args), rtol=1e-3), len(args[0].unique())
    work = {
        peers.l3_by_rows: 0,
        peers.l3_by_blocks: distinct * case.A.nnz,
        partial(peers.l3_by_blocks, dense=False): 3 * distinct * case.A.shape[0],
    }
    times = [
        checked(partial(theirs, formulation), agrees, "L3", case.batch, args)
        for formulation, entries in work.items()
        if entries < MOST_WORK
    ]
    yield "L3 of pairs", timed(ours, case.batch), "scipy", min(times)


def l3_top(case: Case) -> Iterator[tuple]:
    sources = case.sources(SOURCES)

    def ours():
        return gs.top_k_links(case.graph, TOP_K, method="l3", sources=sources).scores

    agrees, job = partial(np.allclose, ours(), rtol=1e-3), (case.A, case.S, sources.numpy(), TOP_K)
    formulations = peers.l3_top_dense, peers.l3_top_sparse
    best = min(checked(partial(f, *job), agrees, "L3 lists") for f in formulations)
    yield f"L3 top-{TOP_K}, {SOURCES:,} sources", timed(ours), "scipy or sparse_dot_topn", best


def two_hops(case: Case) -> Iterator[tuple]:
    def counts(pairs):
        return gs.distance_counts(case.graph, pairs, exclude=pairs)

    def overlap(pairs):
        return gs.walk_overlap(case.graph, pairs, exclude=pairs)

    def same_rows(ours, theirs):
        return (gs.to_scipy(ours) != theirs[:, case.offset :]).nnz == 0

    def theirs(function, whole, pairs):
        return function(case.A, *case.ends(pairs), whole)

    square = np.minimum(case.A @ np.diff(case.A.indptr).astype(float), case.A.shape[0]).sum()
    for ours, function, same in (
        (counts, peers.distance_counts, np.array_equal),
        (overlap, peers.walk_overlap, same_rows),
    ):
        args, name = case.batch(), f"{function.__name__}, batch hidden"
        agrees, mine = partial(same, ours(*args)), timed(ours, case.batch)
        for whole, peer in (False, "scipy on the batch's rows"), (True, "scipy's A @ A"):
            if not whole or square < MOST_SQUARE:
                call = partial(theirs, function, whole)
                yield name, mine, peer, checked(call, agrees, name, case.batch, args)


def pagerank_top(case: Case) -> Iterator[tuple]:
    """PyG only computes the vectors: choosing their best is left out of its time."""
    sources, scorer = case.sources(PAGERANK_SOURCES), gs.scorers.PageRank(ALPHA, TOL)
    size, entries = case.A.shape, torch.from_numpy(np.stack(case.A.nonzero())).long()
    edges = EdgeIndex(entries, sparse_size=size, sort_order="row").fill_cache_(no_transpose=True)

    def ours():
        return gs.top_k_links(case.graph, TOP_K, method=scorer, sources=sources)

    def theirs(some=sources):
        return get_ppr(edges, ALPHA, TOL, some, size[0])

    def agrees(result):
        pairs, scores = ours()
        u, v = case.ends(pairs)
        table = sp.csr_array((result[1].numpy(), tuple(result[0].numpy())), size)
        return (abs(table[u.copy(), v] - scores.numpy()) <= TOL * np.diff(case.A.indptr)[v]).all()

    theirs(sources[:1])  # compiles it
    name, peer = f"PageRank top-{TOP_K}, {len(sources)} sources", checked(theirs, agrees, "PPR")
    yield name, timed(ours), "PyG's get_ppr", peer
