"""Normalise an adjacency to D^-1/2 A D^-1/2. The same lines serve COO, CSR and SparseTensor."""

import torch

import graphsparse as gs
from graphsparse import coo


def normalize(adj):
    root_degree = coo.dense_sum(gs.to_coo(adj), 1).sqrt()
    # Only stored entries are divided, so the zero degree of an isolated node does no harm.
    adj = coo.broadcast_div(adj, root_degree[:, None])
    return coo.broadcast_div(adj, root_degree[None, :])


# A star with four leaves, and node 5 on its own.
edge_index = torch.tensor([[0, 0, 0, 0], [1, 2, 3, 4]])
adj = gs.from_edge_index(edge_index, 6, undirected=True)

for name, convert in [
    ("SparseTensor", gs.to_sparse_tensor),
    ("COO", gs.to_coo),
    ("CSR", gs.to_csr),
]:
    try:
        graph = convert(adj)
    except ImportError:
        print(f"{name}: skipped, it needs torch_sparse")
    else:
        print(f"{name}: row 0 is {normalize(graph).to_dense()[0].tolist()}")
