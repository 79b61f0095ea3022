"""The model that a config describes, new or with the weights that a run folder holds."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

import graphsparse as gs

from .._predictors.reranking import Reranker
from .._training.data import LinkData
from .._training.model import LinkModel
from ._config import Config, EdgeOptions, PredictorConfig
from ._config_file import validate
from ._run_folder import BEST, FILES, load_best

#: A name, and whether it is on the target side of a bipartite graph.
_Node = tuple[str, bool]


def build_model(config: Config, num_nodes: int, num_features: int) -> LinkModel:
    width, settings = config.hidden_channels, config.encoder
    options = settings.model_dump(exclude={"degrees", "embedding", "lr"})
    encoders: dict[str, nn.Module] = {}
    if num_features:
        encoders["features"] = gs.nn.NCNEncoder(num_features, width, **options)
    if settings.embedding:
        encoders["embedding"] = gs.nn.NCNEncoder(None, width, num_nodes=num_nodes, **options)
    if settings.degrees or (settings.degrees is None and not encoders):
        encoders["degrees"] = gs.nn.DegreeEncoder(width)
    if not encoders:
        raise ValueError(
            f"{config.data.name} has no features, so set encoder.degrees or encoder.embedding"
        )
    return LinkModel(encoders, _build_predictor(width, config.predictor), num_features)


def _build_predictor(width: int, config: PredictorConfig) -> nn.Module:
    options = config.model_dump(exclude={"kind", "lr", "completion"})
    if config.kind == "product":
        return gs.nn.ProductPredictor(width, dropout=config.dropout, deep_head=config.deep_head)
    if config.kind == "ncn":
        return gs.nn.NCNPredictor(width, **options)
    if config.kind == "ncnc":
        return gs.nn.NCNCPredictor(width, **options, **config.completion.model_dump())
    raise ValueError(f"predictor.kind must be ncn, ncnc or product, got {config.kind!r}")


class SavedModel:
    """The best model of a run folder."""

    def __init__(self, path: Path) -> None:
        saved = load_best(path)
        self.folder, best = (path.parent, path) if path.is_file() else (path, path / BEST)
        self.files = [best, *(self.folder / name for name in FILES)]
        self.config = validate(Config, saved["config"], f"{best}: ")
        #: That of the best run, which chose its split.
        self.seed: int = saved["seed"]
        num_features = len(saved["model"]["feature_scale"])
        self.model = build_model(self.config, saved["num_nodes"], num_features)
        self.model.load_state_dict(saved["model"])
        #: Empty for a data set and for a model saved without names: features then go by position.
        self.features: list[str] = saved.get("features", [])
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

    def reranker(
        self, data: LinkData, device: torch.device, rows: Tensor | slice = slice(None)
    ) -> Reranker:
        """The model on these rows of the edges."""
        if (found := 0 if data.x is None else data.x.size(1)) != self.model.num_features:
            raise ValueError(
                f"the model in {self.folder} takes {self.model.num_features} features for each "
                f"node, got {found}; see --features"
            )
        n_id = None if self.nodes is None else _rows_of(data, self.nodes)
        adj = data.adjacency(data.edge_index[:, rows].to(device))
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
