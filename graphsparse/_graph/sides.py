"""Notices a graph that is bipartite, whatever its owner has said of it."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

#: Every forest has two sides. With fewer edges than this, that says nothing about its nodes.
_SMALL_FOREST = 20


def has_two_sides(edge_index: Tensor, num_nodes: int) -> bool:
    """Whether two colours suffice for the nodes, and not just because the graph is a small forest.

    Directions, repeats and self-loops play no part. Costs one sort of the edges.
    """
    u, v = edge_index[:, edge_index[0] != edge_index[1]].cpu().numpy()
    # Each node has two copies, and each edge changes copies, so only an odd cycle joins the two.
    ends = np.concatenate([u, v]), np.concatenate([v, u]) + num_nodes
    doubled = coo_array((np.ones(2 * len(u), bool), ends), shape=(2 * num_nodes,) * 2).tocsr()
    count, component = connected_components(doubled, directed=False)
    if (component[:num_nodes] == component[num_nodes:]).any():
        return False
    num_edges = doubled.nnz // 2
    return num_edges >= _SMALL_FOREST or num_edges > num_nodes - count // 2
