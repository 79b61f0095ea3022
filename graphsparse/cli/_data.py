"""Loads a user's file, a Planetoid graph or an OGB data set into one form."""

import hashlib
import re
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

import graphsparse as gs

from ._config import DataConfig, EdgeOptions, TableOptions
from ._terminal import Terminal, counted

_PLANETOID = {"cora": "Cora", "citeseer": "CiteSeer", "pubmed": "PubMed"}
#: How the readers' messages speak of an option.
_OPTION = re.compile(r"\bthe (\w+)(?: and (\w+))? options?\b")


@dataclass(frozen=True, eq=False)
class Graph:
    """Edges without self-loops, perhaps repeated, and what else the source holds."""

    edge_index: Tensor
    num_nodes: int
    undirected: bool = True
    #: Empty for a data set, whose nodes have only ids.
    names: list[str] = field(default_factory=list)
    x: Tensor | None = None
    time: Tensor | None = None
    metric: str = "auc"
    #: Negatives are `[2, M]`, shared by all links, or `[2, B, M]`, for each link its own.
    official_split: gs.LinkSplit | None = None
    #: If read as bipartite, the size of the source side, whose names the other side may repeat.
    num_sources: int | None = None

    def adjacency(self, edges: Tensor) -> Tensor:
        return gs.from_edge_index(edges, self.num_nodes, undirected=self.undirected)

    def split(self, config: DataConfig, seed: int) -> gs.LinkSplit:
        if self.official_split is not None:
            return self.official_split
        if config.by_time and self.time is None:
            raise ValueError(f"{config.name} has no time column to split by; set --time")
        generator = torch.Generator().manual_seed(seed)
        try:
            split = gs.split_links(
                self.edge_index,
                self.num_nodes,
                valid=config.valid,
                test=config.test,
                undirected=self.undirected,
                time=self.time if config.by_time else None,
                generator=generator,
            )
        except ValueError as error:
            raise ValueError(f"cannot hold out edges of {config.name}: {error}") from None
        sizes = [part.size(1) for part in (split.train, split.valid, split.test)]
        if 0 in sizes:
            raise ValueError(
                f"{config.name} has {counted(sum(sizes), 'edge')}, too few to hold out "
                f"{config.valid:.0%} for validation and {config.test:.0%} for testing"
            )
        return self._with_equal_negatives(split, generator)

    def _with_equal_negatives(
        self, split: gs.LinkSplit, generator: torch.Generator
    ) -> gs.LinkSplit:
        """Gives validation as many negatives as the test has, where the graph has them.

        Hits@K and MRR depend on that number. With fewer, validation is an easier task, which
        levels off early and so selects a model that is not yet trained.
        """
        taken = self.adjacency(torch.cat([self.edge_index, split.valid_neg, split.test_neg], dim=1))
        free = self.num_nodes * (self.num_nodes - 1) - len(taken.values())
        count = min(split.test_neg.size(1) - split.valid_neg.size(1), free // (1 + self.undirected))
        extra = gs.sample_negatives(
            taken, max(count, 0), undirected=self.undirected, generator=generator
        )
        return replace(split, valid_neg=torch.cat([split.valid_neg, extra], dim=1))

    def fingerprint(self) -> str:
        """Tells whether an interrupted job still has the data it began with."""
        digest = hashlib.sha256()
        for tensor in (self.edge_index, self.x, self.time):
            if tensor is not None:
                digest.update(tensor.contiguous().numpy().data)
        return digest.hexdigest()


def load_graph(config: DataConfig, terminal: Terminal) -> Graph:
    """Loads the data and says what it holds."""
    if config.edges is not None:
        return _from_file(config.edges, config, terminal)
    with redirect_stdout(sys.stderr):  # the loaders print their progress
        graph = _from_ogb(config) if config.is_ogb else _from_planetoid(config)
    edges = len(graph.adjacency(graph.edge_index).values()) // 2
    terminal.say(
        f"{config.name}: {graph.num_nodes:,} nodes, {edges:,} {'training ' * config.is_ogb}edges, "
        f"{'no' if graph.x is None else format(graph.x.size(1), ',')} features"
    )
    return graph


def _from_file(path: Path, config: DataConfig, terminal: Terminal) -> Graph:
    try:
        edges = gs.io.read_edges(path, **config.edge_options())
    except ValueError as error:
        raise ValueError(_OPTION.sub(_as_flags, str(error))) from None
    source, target = edges.columns["source"], edges.columns["target"]
    terminal.say(
        f"{path.name}: {counted(edges.num_nodes, 'node')}, "
        f"{counted(edges.num_edges, 'directed ' * edges.directed + 'edge')}; dropped "
        f"{counted(edges.num_repeats, 'repeat')} and {counted(edges.num_self_loops, 'self-loop')}"
    )
    terminal.say(
        f"Links run between columns {source!r} and {target!r}, without weights"
        + (f"; times are in column {edges.columns['time']!r}" if "time" in edges.columns else "")
    )
    if edges.num_edges == 0:
        raise ValueError(f"{path}: every row joins a node to itself, so there are no edges")
    if edges.disjoint or edges.num_sources is not None:
        sign = "the two columns have no name in common" if edges.disjoint else "read as bipartite"
        terminal.warn(
            f"{path.name}: {sign}. The two sides of a bipartite graph share no neighbours, so "
            "common neighbours say nothing about links between them"
        )
    x = None
    if config.features is not None:
        x = _read_features(config.features, edges.names, config.feature_options)
        terminal.say(f"{config.features.name}: {counted(x.size(1), 'feature')}")
    kept = edges.edge_index[0] != edges.edge_index[1]
    time = None if edges.time is None else edges.time[kept]
    return Graph(
        edges.edge_index[:, kept],
        edges.num_nodes,
        not edges.directed,
        edges.names,
        x,
        time,
        num_sources=edges.num_sources,
    )


def _as_flags(mention: re.Match[str]) -> str:
    if mention[1] in ("header", "dayfirst"):
        return f"--{mention[1]} or --no-{mention[1]}"
    return (
        " and ".join(f"--{name}" for name in mention.groups() if name in EdgeOptions.model_fields)
        or mention[0]
    )


def _read_features(path: Path, names: list[str], options: TableOptions) -> Tensor:
    try:
        return gs.io.read_features(path, names, **options.model_dump())
    except ValueError as error:
        if not _OPTION.search(str(error)):
            raise
        raise ValueError(f"{error} (for this file: --feature-option NAME=VALUE)") from None


def _from_planetoid(config: DataConfig) -> Graph:
    from torch_geometric.datasets import Planetoid

    data = Planetoid(str(config.root), _PLANETOID[config.name])[0]
    return Graph(_without_loops(data.edge_index), data.num_nodes, x=data.x, metric="hits@100")


def _from_ogb(config: DataConfig) -> Graph:
    # With `outdated` at hand, importing ogb asks PyPI for its latest version.
    sys.modules.setdefault("outdated", None)  # type: ignore[arg-type]
    try:
        from ogb.linkproppred import PygLinkPropPredDataset
    except ImportError as error:
        raise ValueError(f"{config.name} needs ogb ({error}); run `pip install ogb`") from None

    # On leaving, torch forgets all that the block names, even what others had allowed before.
    missing = _types_in_ogb_files() - set(torch.serialization.get_safe_globals())
    with torch.serialization.safe_globals(list(missing)):
        dataset = PygLinkPropPredDataset(config.name, str(config.root))
        data, parts = dataset[0], dataset.get_edge_split()
    size, x = int(data.num_nodes), None if data.x is None else data.x.float()
    # Some data sets repeat a pair, and each is one training target.
    train = torch.stack(_without_loops(_ogb_links(parts["train"])).aminmax(dim=0))
    train = gs.to_edge_index(gs.from_edge_index(train, size))[0]
    held_out = [
        read(parts[part]) for read in (_ogb_links, _ogb_negatives) for part in ("valid", "test")
    ]
    split = gs.LinkSplit(train, held_out[0], held_out[1], held_out[2], held_out[3], size, True)
    return Graph(train, size, x=x, metric=dataset.eval_metric, official_split=split)


def _types_in_ogb_files() -> set[Any]:
    """ogb calls `torch.load` on NumPy arrays and PyG graphs, which it refuses by default."""
    from torch_geometric.data.data import Data, DataEdgeAttr, DataTensorAttr
    from torch_geometric.data.storage import GlobalStorage

    rebuild = np.empty(0).__reduce__()[0]
    dtypes = [type(np.dtype(name)) for name in ("int32", "int64", "float32", "float64")]
    numpy = [rebuild, (rebuild, "numpy.core.multiarray._reconstruct"), np.ndarray, np.dtype]
    return {*numpy, *dtypes, Data, DataEdgeAttr, DataTensorAttr, GlobalStorage}


def _ogb_links(part: dict[str, Tensor]) -> Tensor:
    if "edge" in part:
        return part["edge"].t()
    return torch.stack([part["source_node"], part["target_node"]])


def _ogb_negatives(part: dict[str, Tensor]) -> Tensor:
    if "edge_neg" in part:
        return part["edge_neg"].t()
    return with_sources(part["source_node"], part["target_node_neg"])


def with_sources(sources: Tensor, targets: Tensor) -> Tensor:
    """Pairs `[2, B, M]` from sources `[B]` and targets `[B, M]`."""
    return torch.stack([sources[:, None].expand_as(targets), targets])


def _without_loops(edges: Tensor) -> Tensor:
    return edges[:, edges[0] != edges[1]]
