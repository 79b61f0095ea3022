"""Whole loaders over an epoch, against PyG's on pyg-lib: sampling, negatives and features."""

from collections.abc import Iterator

import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import LinkNeighborLoader, NeighborLoader
from torch_geometric.sampler import NeighborSampler
from torch_geometric.typing import WITH_PYG_LIB

import graphsparse as gs
from graphsparse.pyg import LinkLoader, NodeLoader, Sampler

from .measure import Result, timed
from .operators import require
from .workloads import Workload

FANOUT, FEATURES = [15, 10], 16
#: On a large graph an epoch is this many batches of 1,024. A small one is gone through whole.
BATCHES, SMALL = 8, 3000
TO_ITEMS = "user", "to", "item"


def compare(workload: Workload) -> Iterator[Result]:
    require(WITH_PYG_LIB, "PyG's use of pyg-lib")
    n, edges = len(workload.adj), gs.to_edge_index(workload.adj)[0]
    data, is_small = Data(x=torch.randn(n, FEATURES), edge_index=edges), n < SMALL
    target = 2 if not is_small else 1 if workload.name == "Cora" else None
    options = {"batch_size": 128 if is_small else 1024, "shuffle": True}
    count = edges.size(1) if is_small else BATCHES * 1024
    nodes, chosen = torch.randperm(n)[:count], torch.randperm(edges.size(1))[:count]
    on_pairs = options | {"edge_label_index": edges[:, chosen], "neg_sampling_ratio": 1.0}

    def race(name: str, data, sampling: dict, *runs: dict) -> Iterator[Result]:
        ours, theirs = (kind(data, FANOUT, **sampling) for kind in (Sampler, NeighborSampler))
        for run in runs:
            kinds = (
                (NodeLoader, NeighborLoader)
                if "input_nodes" in run
                else (LinkLoader, LinkNeighborLoader)
            )
            mine = kinds[0](data, FANOUT, neighbor_sampler=ours, **run)
            peer = kinds[1](data, FANOUT, neighbor_sampler=theirs, **run, **sampling)
            # The samples are random, and ours lack the targets; the tests compare exact ones.
            require(abs(epoch(mine) / epoch(peer) - 1) < 0.15, kinds[0].__name__ + name)
            times = [timed(epoch, lambda loader=loader: (loader,)) for loader in (mine, peer)]
            label = f"{kinds[0].__name__}{name}, an epoch"
            yield Result(label, workload.label, times[0], "PyG", times[1], target)

    yield from race("", data, {}, on_pairs, options | {"input_nodes": nodes})
    if workload.name != "collab-like":
        return
    data.time, data.weight = torch.randint(10**6, (edges.size(1),)), torch.rand(edges.size(1))
    in_time = on_pairs | {"edge_label_time": data.time[chosen]}
    yield from race(", timed", data, {"time_attr": "time"}, in_time)
    yield from race(", weighted", data, {"weight_attr": "weight"}, on_pairs)
    typed = as_bipartite(data)
    pairs = TO_ITEMS, on_pairs["edge_label_index"]
    yield from race(", HeteroData", typed, {}, on_pairs | {"edge_label_index": pairs})


def as_bipartite(data: Data) -> HeteroData:
    """Each node once as a user and once as an item."""
    typed = HeteroData()
    typed["user"].x, typed["item"].x = data.x, data.x.clone()
    typed[TO_ITEMS].edge_index = data.edge_index
    typed["item", "rev_to", "user"].edge_index = data.edge_index.flip(0)
    return typed


def epoch(loader) -> int:
    """How many edges the batches hold."""
    return sum(store["edge_index"].size(1) for batch in loader for store in batch.edge_stores)
