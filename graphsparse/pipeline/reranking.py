"""A trained model, applied to a graph that may differ from the one it learned on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .config import Config
from .config_file import validate
from .data import Graph
from .model import LinkModel
from .run_folder import BEST, RunFolder
from .trainer import SCORING_BATCH, derive_seed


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
        self.names: list[str] | None = None
        if self.config.encoder.embedding:
            self.names = saved["names"] or list(map(str, range(saved["num_nodes"])))

    def data_settings(self, features: Path | None) -> dict[str, Any]:
        """What carries over from training: direction, and the features unless others are given."""
        if features is not None:
            return {"directed": self.config.data.directed, "features": features}
        return self.config.data.model_dump(include={"directed", "features", "feature_options"})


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
        n_id = None if saved.names is None else _rows_of(graph.names, saved.names).to(adj.device)
        self._h = self._model.encode(self._model.prepare(graph.x), adj, n_id)

    @torch.no_grad()
    def logits(self, pairs: Tensor, key: int) -> Tensor:
        """float32 `[B]`. `key` seeds the sampling of NCNC's capped sets."""
        torch.manual_seed(derive_seed(key))
        chunks = pairs.split(SCORING_BATCH, dim=1)
        return torch.cat([self._model.predictor(self._h, self._adj, c) for c in chunks]).float()


def _rows_of(names: Sequence[str], known: list[str]) -> Tensor:
    rows = {name: row for row, name in enumerate(known)}
    if new := [name for name in names if name not in rows]:
        raise ValueError(
            f"the model has an embedding, so it knows only the nodes it was trained on; "
            f"{len(new)} are new, such as {new[0]!r}"
        )
    return torch.tensor([rows[name] for name in names])
