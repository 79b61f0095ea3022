"""A `HeteroData` of users, items and tags, and a way to compare batches of any data."""

from collections import Counter

import torch
from torch_geometric.data import HeteroData

RATES, RATED = ("user", "rates", "item"), ("item", "rev_rates", "user")
KNOWS, MARKS = ("user", "knows", "user"), ("tag", "marks", "item")


def shop(reverse=RATED):
    """Ratings repeat, and their reverses are stored in another order. Nothing sends to a tag."""
    data = HeteroData()
    data["user"].x, data["item"].x = torch.randn(20, 3), torch.randn(14, 2)
    data["tag"].num_nodes = 5
    for key, count in (RATES, 70), (KNOWS, 40), (MARKS, 15):
        ends = [torch.randint(data[side].num_nodes, (count,)) for side in key[::2]]
        data[key].edge_index, data[key].weight = torch.stack(ends), torch.rand(count) + 0.1
        data[key].time = torch.randint(50, (count,))
    order = torch.randperm(70)
    data[reverse].edge_index = data[RATES].edge_index.flip(0)[:, order]
    data[reverse].time, data[reverse].weight = data[RATES].time[order], data[RATES].weight[order]
    return data


def nodes_of(store):
    """Each node as (its seed or pair, if the batch is disjoint; its id in the whole graph)."""
    groups = store.batch.tolist() if "batch" in store else [0] * len(store.n_id)
    return list(zip(groups, store.n_id.tolist(), strict=True))


def content(batch, pair=None):
    """A batch's nodes and edges by store, whatever their order; or just those of one pair."""
    nodes = {store._key: nodes_of(store) for store in batch.node_stores}
    found = {
        ("nodes", key): Counter(x for x in listed if pair in (None, x[0]))
        for key, listed in nodes.items()
    }
    for store in batch.edge_stores:
        sources, targets = (nodes[store._key and store._key[side]] for side in (0, 2))
        found["edges", store._key] = Counter(
            (sources[u], targets[v])
            for u, v in store.edge_index.t().tolist()
            if pair in (None, sources[u][0])
        )
    return found


def without_edges(data, key, gone):
    """A copy of the data less the edges of a mask, made with PyG's own functions."""
    return data.edge_subgraph(~gone if key is None else {key: ~gone}).contiguous()


def is_among(edge_index, pairs):
    return (edge_index[:, :, None] == pairs[:, None]).all(dim=0).any(dim=1)
