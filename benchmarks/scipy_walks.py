"""The multi-hop operators in scipy, as fast as we could write them, on as many threads as ours.

Each takes the symmetric matrix `A`; a bipartite graph's holds its rows and then its columns.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.sparse as sp
import torch
from sparse_dot_topn import sp_matmul_topn

#: A dense block has this many columns, and a sparse product about this many entries.
WIDTH, ENTRIES = 64, 100_000_000


def in_threads(function, parts) -> list:
    """scipy's sparse loops release the GIL."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(function, parts))


def ranges(size: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, size, step)]


def shares(size: int) -> list[slice]:
    return ranges(size, -(-size // (4 * torch.get_num_threads())))


def normalised(A):
    scale = sp.diags_array(np.maximum(A.sum(1), 1) ** -0.5)
    return (scale @ A @ scale).tocsr()


def l3_by_rows(A, S, u, v):
    """Two sparse steps from the smaller end."""
    degree = np.diff(A.indptr)
    u, v = np.where(degree[u] < degree[v], [u, v], [v, u])

    def block(part):
        return (A[u[part]] @ S).multiply(A[v[part]]).sum(1)

    return np.concatenate(in_threads(block, ranges(len(u), 1024)))


def l3_by_blocks(A, S, u, v, dense=True):
    """Two steps from each distinct larger end, into a dense block that its pairs then read."""
    degree = np.diff(A.indptr)
    u, v = np.where(degree[u] > degree[v], [u, v], [v, u])
    (nodes, which), scores = np.unique(u, return_inverse=True), np.empty(len(u))

    def block(part):
        first = A[nodes[part]]
        second = (S @ first.T.toarray(order="C")).T if dense else (first @ S).toarray()
        pairs = np.flatnonzero((which >= part.start) & (which < part.stop))
        last = A[v[pairs]]
        lanes = (which[pairs] - part.start).repeat(np.diff(last.indptr))
        scores[pairs] = np.add.reduceat(second[lanes, last.indices], last.indptr[:-1])

    in_threads(block, ranges(len(nodes), WIDTH))
    return scores


def l3_top_dense(A, S, sources, k):
    def block(part):
        first = A[sources[part]].T.toarray(order="C")
        scores = A @ (S @ first)
        scores[first > 0] = scores[sources[part], np.arange(first.shape[1])] = 0
        best = np.partition(np.ascontiguousarray(scores.T), -k)[:, -k:]
        return -np.sort(-best)

    scores = np.concatenate(in_threads(block, ranges(len(sources), WIDTH))).ravel()
    return scores[scores > 0]


def l3_top_sparse(A, S, sources, k):
    """Neighbours are pushed below the threshold through one more block of the product."""
    first = A[sources]
    second = sp.vstack(in_threads(lambda part: first[part] @ S, shares(len(sources))))
    own = sp.eye_array(A.shape[0], dtype=A.dtype, format="csr")[sources]
    left = sp.hstack([second, sp.eye_array(len(sources), dtype=A.dtype) * -1e9], format="csr")
    right = sp.vstack([A, first + own], format="csr")
    operands, threads = map(sp.csr_matrix, (left, right)), torch.get_num_threads()
    return sp_matmul_topn(*operands, k, threshold=0, sort=True, n_threads=threads).data


def without(A, u, v):
    hidden = sp.csr_array((np.ones(2 * len(u), bool), (np.r_[u, v], np.r_[v, u])), A.shape)
    return (A - A.multiply(hidden)).tocsr()


def two_steps(A, u, v, ends: str, whole: bool):
    """Yields pairs with the rows of `A @ A` that their `ends` need, or with all its rows."""
    reach = np.minimum(A @ np.diff(A.indptr).astype(float), A.shape[0])
    needed = np.stack([u, v])[["uv".index(end) for end in ends]]
    count = 1 if whole else -(-int(reach[np.unique(needed)].sum()) // ENTRIES)
    for part in ranges(len(u), -(-len(u) // count)):
        nodes = np.arange(A.shape[0]) if whole else np.unique(needed[:, part])
        rows = in_threads(lambda some, nodes=nodes: A[nodes[some]] @ A, shares(len(nodes)))
        yield u[part], v[part], sp.vstack(rows, format="csr"), nodes.searchsorted


def distance_counts(A, u, v, whole=False):
    """From the sizes of the intersections of balls, by inclusion and exclusion."""
    itself = sp.eye_array(A.shape[0], dtype=bool, format="csr")
    near, counts = without(A, u, v).astype(bool) + itself, []

    def block(u, v, far, row):
        balls = [[itself[x], near[x], far[row(x)]] for x in (u, v)]
        within = np.full((len(u), 4, 4), A.shape[0])
        for i, ours in enumerate(balls[0]):
            within[:, i, 3], within[:, 3, i] = np.diff(ours.indptr), np.diff(balls[1][i].indptr)
            for j, theirs in enumerate(balls[1]):
                within[:, i, j] = np.diff(ours.multiply(theirs).indptr)
        shells = np.diff(np.diff(within, axis=1), axis=2)
        shells[:, 2, 2] = 0
        return shells

    for some_u, some_v, *square in two_steps(near, u, v, "uv", whole):
        parts = [(some_u[part], some_v[part], *square) for part in ranges(len(some_u), 512)]
        counts += in_threads(lambda part: block(*part), parts)
    return np.concatenate(counts)


def walk_overlap(A, u, v, whole=False):
    A, rows = without(A, u, v), []

    def block(u, v, square, row):
        return A[u].multiply(square[row(v)])

    for some_u, some_v, *square in two_steps(A, u, v, "v", whole):
        parts = [(some_u[part], some_v[part], *square) for part in ranges(len(some_u), 512)]
        rows += in_threads(lambda part: block(*part), parts)
    return sp.vstack(rows, format="csr")
