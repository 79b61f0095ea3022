"""Whole loaders over an epoch, against PyG's on pyg-lib: sampling, negatives and features."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import LinkNeighborLoader, NeighborLoader
from torch_geometric.typing import WITH_PYG_LIB

import graphsparse as gs
from graphsparse.pyg import LinkLoader, NodeLoader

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

    for run in on_pairs, options | {"input_nodes": nodes}:
        yield race("", workload.label, target, data, **run)
    if workload.name != "collab-like":
        return
    data.time, data.weight = torch.randint(10**6, (edges.size(1),)), torch.rand(edges.size(1))
    in_time = {"time_attr": "time", "edge_label_time": data.time[chosen]}
    yield race(", timed", workload.label, 2, data, **on_pairs, **in_time)
    yield race(", weighted", workload.label, 2, data, **on_pairs, weight_attr="weight")
    on_pairs["edge_label_index"] = TO_ITEMS, on_pairs["edge_label_index"]
    yield race(", HeteroData", workload.label, 2, as_bipartite(data), **on_pairs)


def compare_times_and_types(data_dir: Path) -> Iterator[Result]:
    """On real events, and on a knowledge graph with two edge types for each relation."""
    options = {"batch_size": 1024, "shuffle": True, "neg_sampling_ratio": 1.0}
    wiki = np.load(data_dir / "benchmarks/wiki.npz")
    edges, times = (torch.from_numpy(wiki[key]).long() for key in ("edges", "time"))
    edges[1] += edges[0].max() + 1
    x, chosen = torch.randn(edges.max() + 1, FEATURES), torch.randperm(len(times))[: BATCHES * 1024]
    data = Data(x, torch.cat([edges, edges.flip(0)], dim=1), time=times.repeat(2))
    events = options | {"edge_label_index": edges[:, chosen], "edge_label_time": times[chosen] - 1}
    yield race(", timed", "Wikipedia edits", 2, data, **events, time_attr="time")
    events |= {"batch_size": 200, "temporal_strategy": "last"}
    yield race(", latest, in 200s", "Wikipedia edits", 2, data, **events, time_attr="time")

    table = pd.read_csv(data_dir / "typed/FB15k-237/train.tsv.gz", sep="\t", header=None)
    ids, names = pd.factorize(pd.concat([table[0], table[2]]))
    edges, data = torch.from_numpy(ids).view(2, -1), HeteroData()
    data["entity"].x = torch.randn(len(names), FEATURES)
    for r, rows in enumerate(sorted(table.groupby(1).indices.values(), key=len, reverse=True)):
        data["entity", f"r{r}", "entity"].edge_index = edges[:, rows]
        data["entity", f"rev_r{r}", "entity"].edge_index = edges[:, rows].flip(0)
    largest = data.edge_types[0]
    pairs = largest, data[largest].edge_index[:, : BATCHES * 1024]
    yield race(", 474 edge types", "FB15k-237", 2.5, data, **options, edge_label_index=pairs)


def race(name: str, graph: str, target: float | None, data, **options) -> Result:
    is_of_nodes = "input_nodes" in options
    kinds = (NodeLoader, NeighborLoader) if is_of_nodes else (LinkLoader, LinkNeighborLoader)
    mine, peer = (kind(data, FANOUT, **options) for kind in kinds)
    # The samples are random, and ours lack the targets; the tests compare exact ones.
    require(abs(epoch(mine) / epoch(peer) - 1) < 0.15, kinds[0].__name__ + name)
    ours, theirs = (timed(epoch, lambda loader=loader: (loader,)) for loader in (mine, peer))
    return Result(f"{kinds[0].__name__}{name}, an epoch", graph, ours, "PyG", theirs, target)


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
