"""A run folder's best model."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import graphsparse as gs

from .._graph.containers import Kind
from .._predictors.proposals import Proposals
from .._predictors.reranking import RerankedLister, Reranker
from .._training.data import LinkData
from ._config import Config, EdgeOptions
from ._config_file import validate
from ._models import build_model
from ._run_folder import BEST, FILES, load_best

#: A name, and whether it is on the target side of a bipartite graph.
_Node = tuple[str, bool]


class Run:
    """The best model of a run folder.

    Args:
        path: the folder, or its `best.pt`.
        trusted: import the code that it names.
    """

    def __init__(self, path: Path, trusted: bool = False) -> None:
        saved = load_best(path)
        self.folder, best = (path.parent, path) if path.is_file() else (path, path / BEST)
        self.files = [best, *(self.folder / name for name in FILES)]
        if "config" not in saved:
            raise ValueError(f"{best} is not of a run folder; open it with Trainer.load")
        self.config = validate(Config, saved["config"], f"{best}: ")
        if self.config.imports and not trusted:
            raise ValueError(
                f"{best} is made of {' and '.join(self.config.imports)}, and importing runs code; "
                "if you trust that, pass --allow-import"
            )
        self.kind: Kind = saved["kind"]
        #: That of the best run, which chose its split.
        self.seed: int = saved["seed"]
        num_features = len(saved["model"]["feature_scale"])
        self.model = build_model(self.config, saved["num_nodes"], num_features, self.kind)
        self.model.load_state_dict(saved["model"])
        #: Empty for a data set and for a model saved without names: features then go by position.
        self.features: list[str] = saved["features"]
        #: Who owns each row of the embedding. A data set's nodes are named by their ids.
        self.nodes: list[_Node] | None = None
        if self.config.encoder.embedding or self.model.own_nodes:
            names = saved["names"] or list(map(str, range(saved["num_nodes"])))
            self.nodes = _nodes(names, saved["num_sources"])

    def _data_settings(self, edges: Path, features: Path | None) -> dict[str, Any]:
        """What carries over from training: the kind of graph, and how to read the same files."""
        trained, keys = self.config.data, {"directed", "bipartite"}
        if _same_file(edges, trained.edges):
            keys |= set(EdgeOptions.model_fields)
        if features is None or _same_file(features, trained.features):
            keys.add("feature_options")
        settings = {**trained.model_dump(include=keys), "features": features or trained.features}
        return settings | ({"bipartite": True} if self.kind == "bipartite" else {})

    def _fixed_split(self, edges: Path) -> Path | None:
        """The one that it was trained on, if that was of this file and is still there."""
        trained = self.config.data
        is_there = trained.split is not None and trained.split.exists()
        return trained.split if is_there and _same_file(edges, trained.edges) else None

    def _lister(
        self,
        data: LinkData,
        graph: gs.Graph,
        k: int,
        rows: Tensor | slice = slice(None),
        **options: Any,
    ) -> RerankedLister:
        """The model on these rows of the edges, whose `graph` that is."""
        if isinstance(self.model.predictor, gs.nn.TwoHopPredictor) and data.kind != self.kind:
            raise ValueError(
                f"the model in {self.folder} is for {self.kind} graphs, but {data.title} is read "
                f"as {data.kind}"
            )
        reranker, proposals = self._reranker(data, graph.device, rows), None
        if self.config.candidates == "auto":
            proposals = Proposals(graph, data.x, options.get("max_neighbors"))
        return RerankedLister(graph, k, reranker, proposals=proposals, **options)

    def _reranker(self, data: LinkData, device: torch.device, rows: Tensor | slice) -> Reranker:
        if (found := 0 if data.x is None else data.x.size(1)) != self.model.num_features:
            raise ValueError(
                f"the model in {self.folder} takes {self.model.num_features} features for each "
                f"node, got {found}; see --features"
            )
        n_id = None if self.nodes is None else _rows_of(data, self.nodes)
        mutual = data.undirected or self.kind == "bipartite"
        adj = gs.from_edge_index(
            data.edge_index[:, rows].to(device), data.num_nodes, undirected=mutual
        )
        return Reranker(self.model, adj, data.x, n_id)


def _same_file(path: Path, other: Path | None) -> bool:
    return other is not None and path.resolve() == other.resolve()


def _nodes(names: list[str], num_sources: int | None) -> list[_Node]:
    return [(name, node >= (num_sources or len(names))) for node, name in enumerate(names)]


def _rows_of(data: LinkData, known: list[_Node]) -> Tensor:
    rows = {node: row for row, node in enumerate(known)}
    nodes = _nodes(data.names, data.num_sources)
    if new := [node[0] for node in nodes if node not in rows]:
        raise ValueError(
            f"the model has an embedding, so it knows only the nodes it was trained on; "
            f"{len(new)} are new, such as {new[0]!r}"
        )
    return torch.tensor([rows[node] for node in nodes])
