"""Builds and reads `Data` objects without going through graphsparse."""

import torch
from torch_geometric.data import Data

from tests.containers import build, entries


def awkward_edges(num_nodes=30, num_edges=150):
    """Directed and unsorted, with repeats, reverses and self-loops. The last node is isolated."""
    edges = torch.randint(num_nodes - 1, (2, num_edges))
    loops = torch.tensor([[0, 3, 3], [0, 3, 3]])
    edges = torch.cat([edges, edges[:, :20], edges[:, :5], edges[:, 10:40].flip(0), loops], dim=1)
    return edges[:, torch.randperm(edges.size(1))]


def make(form, edges, num_nodes=30):
    """Each edge's attribute is (source, target, position), and its weight is position + 1."""
    if form in ("SparseTensor", "csr"):
        edges = edges[:, edges[1].argsort(stable=True)]
    position = torch.arange(edges.size(1))
    data = Data(x=torch.randn(num_nodes, 4), edge_attr=torch.cat([edges, position[None]]).t())
    if form == "edge_index":
        data.edge_index, data.edge_weight = edges, position + 1.0
    else:
        data.adj_t = build(form, edges[1], edges[0], (num_nodes, num_nodes), position + 1.0)
    return data


def read(data):
    """(edge_index, weights) as stored."""
    if "edge_index" in data:
        return data.edge_index, data.edge_weight
    row, col, values = entries(data.adj_t)
    return torch.stack([col, row]), values


def listed(pairs):
    return [tuple(pair) for pair in pairs.t().tolist()]


def mirrored(pairs):
    return set(listed(pairs)) | set(listed(pairs.flip(0)))


def positions(data, weighted=True):
    """Where the edges of `data` stood in the graph from `make`, having checked their alignment."""
    edges, weights = read(data)
    edges = data.n_id[edges] if "n_id" in data else edges
    assert torch.equal(data.edge_attr[:, :2].t(), edges)
    if weighted:
        assert torch.equal(weights, data.edge_attr[:, 2] + 1.0)
    return data.edge_attr[:, 2].tolist()


def copies_of(data, pairs):
    """The positions of all the edges of `data` that are in a set of pairs."""
    return [i for i, edge in enumerate(listed(read(data)[0])) if edge in pairs]
