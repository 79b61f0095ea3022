"""A trained model, applied to a graph that may differ from the one it learned on."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .._training.model import LinkModel
from .._training.trainer import SCORING_BATCH, derive_seed
from ..cli._config import Config, EdgeOptions
from ..cli._config_file import validate
from ..cli._data import Graph
from ..cli._run_folder import BEST, RunFolder

#: A name, and whether it is on the target side of a bipartite graph.
_Node = tuple[str, bool]


class SavedModel:
    """The best model of a run folder."""

    def __init__(self, folder: Path) -> None:
        saved = RunFolder(folder).load(BEST)
        self.folder = folder
        self.config = validate(Config, saved["config"], f"{folder / BEST}: ")
        self.num_features = len(saved["model"]["feature_scale"])
        self.model = LinkModel(self.config, saved["num_nodes"], self.num_features).eval()
        self.model.load_state_dict(saved["model"])
        #: Who owns each row of the embedding. A data set's nodes are named by their ids.
        self.nodes: list[_Node] | None = None
        if self.config.encoder.embedding:
            names = saved["names"] or list(map(str, range(saved["num_nodes"])))
            self.nodes = _nodes(names, saved.get("num_sources"))

    def data_settings(self, edges: Path, features: Path | None) -> dict[str, Any]:
        """What carries over from training: the kind of graph, and how to read the same files."""
        trained, keys = self.config.data, {"directed", "bipartite"}
        if _same_file(edges, trained.edges):
            keys |= set(EdgeOptions.model_fields)
        if features is None or _same_file(features, trained.features):
            keys.add("feature_options")
        return {**trained.model_dump(include=keys), "features": features or trained.features}


class Reranker:
    """Scores pairs of one graph.

    A float32 product depends in its last bits on the number of threads. The model therefore runs
    in float64 and its logits are rounded, so that every launch ranks and prints alike.
    """

    @torch.no_grad()
    def __init__(self, saved: SavedModel, graph: Graph, adj: Tensor) -> None:
        if (found := 0 if graph.x is None else graph.x.size(1)) != saved.num_features:
            raise ValueError(
                f"the model in {saved.folder} takes {saved.num_features} features for each node, "
                f"got {found}; see --features"
            )
        self._model, self._adj = saved.model.to(adj.device, torch.float64), adj
        n_id = None if saved.nodes is None else _rows_of(graph, saved.nodes).to(adj.device)
        self._h = self._model.encode(self._model.prepare(graph.x), adj, n_id)

    @torch.no_grad()
    def logits(self, pairs: Tensor, key: int) -> Tensor:
        """float32 `[B]`. `key` seeds the sampling of NCNC's capped sets."""
        torch.manual_seed(derive_seed(key))
        chunks = pairs.split(SCORING_BATCH, dim=1)
        return torch.cat([self._model.predictor(self._h, self._adj, c) for c in chunks]).float()


def _same_file(path: Path, other: Path | None) -> bool:
    return other is not None and path.resolve() == other.resolve()


def _nodes(names: list[str], num_sources: int | None) -> list[_Node]:
    return [(name, node >= (num_sources or len(names))) for node, name in enumerate(names)]


def _rows_of(graph: Graph, known: list[_Node]) -> Tensor:
    rows = {node: row for row, node in enumerate(known)}
    nodes = _nodes(graph.names, graph.num_sources)
    if new := [node[0] for node in nodes if node not in rows]:
        raise ValueError(
            f"the model has an embedding, so it knows only the nodes it was trained on; "
            f"{len(new)} are new, such as {new[0]!r}"
        )
    return torch.tensor([rows[node] for node in nodes])
