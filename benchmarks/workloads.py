"""The graphs that the benchmarks run on, as torch CSR matrices of ones, symmetric or bipartite."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import torch
from torch import Tensor

import graphsparse as gs

SYNTHETIC = ("collab-like", "ppa-like")
NAMES = ("collab-like", "ogbl-ddi", "ppa-like", "BlogCatalog")


@dataclass(frozen=True)
class Workload:
    name: str
    adj: Tensor
    batch_size: int
    bipartite: bool = False

    @property
    def label(self) -> str:
        return f"{self.name} (synthetic)" if self.name.endswith("-like") else self.name

    def batch(self) -> Tensor:
        """A fresh draw of existing edges, `[2, batch_size]`."""
        # In NumPy, because a torch call would leave its threads spinning during the timing.
        rowptr, col = (x.cpu().numpy() for x in (self.adj.crow_indices(), self.adj.col_indices()))
        entries = np.random.randint(len(col), size=self.batch_size)
        pairs = np.stack([rowptr.searchsorted(entries, "right") - 1, col[entries]])
        return torch.from_numpy(pairs).to(self.adj.device)

    def sparse_tensor(self):
        """Without values, as link-prediction code holds it."""
        return gs.to_sparse_tensor(self.adj).set_value(None)


def load(name: str, data_dir: Path | None = None) -> Workload:
    """One of `NAMES`, "Cora" or "Gowalla". The real graphs are read from `data_dir`."""
    if name == "collab-like":
        return Workload(name, community_graph(235_868, 1_400_000, 40), 65_536)
    if name == "ppa-like":
        return Workload(name, community_graph(576_289, 26_000_000, 600), 16_384)
    if data_dir is None:
        raise ValueError(f"{name} is a real graph; pass the folder that holds it")
    if name == "ogbl-ddi":
        edges = pd.read_csv(data_dir / "ogb/ogbl_ddi/raw/edge.csv.gz", header=None).to_numpy().T
        return Workload(name, _symmetric(edges, 4267), 24_576)
    if name == "BlogCatalog":
        matrix = scipy.io.loadmat(data_dir / "graphs/BlogCatalog.mat")["net"]
        return Workload(name, _symmetric(np.stack(matrix.nonzero()), matrix.shape[0]), 16_384)
    if name == "Gowalla":
        edges = torch.from_numpy(np.load(data_dir / "benchmarks/gowalla.npz")["train"]).long()
        return Workload(name, gs.from_edge_index(edges, size=(29_858, 40_981)), 16_384, True)
    if name == "Cora":
        lists = pd.read_pickle(data_dir / "planetoid/Cora/raw/ind.cora.graph")
        edges = np.array([(u, v) for u, row in lists.items() for v in row]).T
        return Workload(name, _symmetric(edges, 2708), 1152)
    raise ValueError(f"unknown workload {name!r}")


def community_graph(num_nodes: int, num_draws: int, community: int, seed: int = 0) -> Tensor:
    """Both ends of an edge are drawn by log-normal weight, the second 70% of the time from the
    first's community. Ids are shuffled, and repeats and self-loops dropped."""
    return _symmetric(_draw_edges(num_nodes, num_draws, community, seed), num_nodes)


def _draw_edges(num_nodes: int, num_draws: int, community: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(0, 1, num_nodes)
    before, nodes = np.concatenate([[0], weights.cumsum()]), np.arange(num_nodes, dtype=np.int32)
    counts, start = rng.multinomial(num_draws, weights / before[-1]), nodes // community * community
    low, high = before[start], before[np.minimum(start + community, num_nodes)]
    second = before.searchsorted(
        rng.random(num_draws) * (high - low).repeat(counts) + low.repeat(counts), "right"
    )
    second = (second - 1).clip(max=num_nodes - 1)
    far = rng.random(num_draws) >= 0.7
    second[far] = rng.permutation(nodes.repeat(rng.multinomial(far.sum(), weights / before[-1])))
    ids = rng.permutation(nodes)
    return np.stack([ids.repeat(counts), ids[second]])


def _symmetric(edges: np.ndarray, num_nodes: int) -> Tensor:
    edge_index = torch.from_numpy(edges[:, edges[0] != edges[1]])
    return gs.from_edge_index(edge_index, num_nodes, undirected=True)
