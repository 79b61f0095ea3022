"""A run folder's best model, applied to the graph that it learned on or to another."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from .._evaluation.split import LinkSplit
from .._graph.containers import Kind
from .._graph.convert import from_edge_index
from .._graph.edges import has_edges
from .._lists.pair_evaluation import usual_scorer
from .._predictors.predictor import LinkPredictor
from .._training.judge import SCORERS_BEST
from .._training.model import LinkModel
from .._training.reranker import Reranker
from .._training.seeds import RandomStream
from ..io import EdgeList, NodeNames, read_edges
from ..io._spelling import as_index
from ..nn import TwoHopPredictor
from ._config import Config, EdgeOptions
from ._config_file import validate
from ._data import Data
from ._models import build_model
from ._run_folder import BEST, FILES, RunFolder, kind_options, load_best
from ._split_file import read_split

_Path = str | os.PathLike[str]


class Run:
    """The best model of a training job, with what it takes to apply it. `Run.load` makes one.

    Args:
        path: a run folder, or its `best.pt`.
        allow_import: import the modules of the user's own that its config names, which runs code.

    Attributes:
        folder: the run folder.
        files: the paths that belong to the job.
        config: its settings.
        name: the predictor's, such as "two_hop".
        seed: that of the best run, which chose its split.
        kind: of the graph that it was trained on.
        feature_names: the features that it takes; empty if they have no names.
    """

    def __init__(self, path: _Path, allow_import: bool = False) -> None:
        path = Path(path)
        self._saved = saved = load_best(path)
        self.folder, best = (path.parent, path) if path.is_file() else (path, path / BEST)
        self.files = [best, *(self.folder / name for name in FILES)]
        self.config = validate(Config, saved["config"], f"{best}: ")
        if self.config.imports and not allow_import:
            raise ValueError(
                f"{best} is made of {' and '.join(self.config.imports)}, and importing runs code; "
                "if you trust that, set allow_import (--allow-import)"
            )
        self.name, self.seed = self.config.predictor.name, saved["seed"]
        self.kind: Kind = saved["kind"]
        self.feature_names: list[str] = saved["features"]
        self._model = self._model_for(self.kind)

    @classmethod
    def load(cls, path: _Path, allow_import: bool = False) -> Self:
        """Opens what `train` wrote, in this release or an earlier one.

        Args:
            path, allow_import: as for the constructor.

        Returns:
            The run.
        """
        return cls(path, allow_import)

    @property
    def held_out(self) -> dict[str, Any]:
        """The arguments with which `EdgeList.split(run.seed, ...)` gives the run's own split."""
        return self.config.data.held_out

    def edge_options(self, path: _Path) -> dict[str, Any]:
        """How to read an edge file for this model.

        Args:
            path: the file.

        Returns:
            Options of `read_edges`: the kind of graph and, for the file of training, all of them.
        """
        own = self.config.data
        keys = set(EdgeOptions.model_fields) if _same_file(path, own.edges) else set()
        return own.model_dump(include=keys, exclude_defaults=True) | kind_options(self.kind)

    def fixed_split(self, path: _Path, edges: EdgeList) -> LinkSplit | None:
        """The split file that the job was given.

        Args:
            path, edges: an edge file, and what was read from it.

        Returns:
            The split, if it was of this file and is still there; otherwise None.
        """
        own = self.config.data
        if own.split is None or not own.split.exists() or not _same_file(path, own.edges):
            return None
        return read_split(own.split, edges, own)

    def num_seen(
        self,
        edges: EdgeList,
        split: LinkSplit,
        features: Any = None,
        *,
        feature_options: dict[str, Any] | None = None,
    ) -> int | None:
        """Tells whether a split's test links are new to the model.

        Args:
            edges, split: a whole table, and a split of it.
            features, feature_options: as in `predictor`.

        Returns:
            How many of those links it was trained or selected on. None if the folder does not show
            that it had this very data.
        """
        own = self.config.data
        if (edges.kind == "bipartite") != (self.kind == "bipartite"):
            return None
        as_trained = replace(edges, links=replace(edges.links, kind=self.kind))
        if own.edge_options()["time"] == "none":
            as_trained = as_trained.without("time")
        with warnings.catch_warnings(action="ignore"):  # `predictor` gives them
            data = self._data(as_trained, features, feature_options)
        if own.split is not None:
            try:
                data = replace(data, fixed_split=read_split(own.split, as_trained, own))
            except (ValueError, OSError):
                return None
        if RunFolder(self.folder).fingerprint() != data.fingerprint(own):
            return None
        trained = data.split(own, self.seed)
        links, undirected = [trained.train, trained.valid], trained.undirected or split.undirected
        seen = from_edge_index(torch.cat(links, dim=1), trained.size, undirected=undirected)
        return int(has_edges(seen, split.test).sum())

    def predictor(
        self,
        edges: Any = None,
        features: Any = None,
        *,
        feature_options: dict[str, Any] | None = None,
        candidates: int | None = None,
        max_neighbors: int | None = None,
        device: str | torch.device = "cpu",
    ) -> LinkPredictor:
        """Applies the model to a graph, by its nodes' names.

        Args:
            edges: anything that `read_edges` takes; by default the job's whole edge file.
            features: anything that `encode_features` takes; by default the job's file.
            feature_options: those of `read_features`. The job's hold for its own file.
            candidates: the least number of pairs that it ranks for each source.
            max_neighbors: as for `LinkPredictor`, in finding candidates.
            device: where the model runs.

        Returns:
            A fitted predictor, whose scores are the model's probabilities.
        """
        if (edges := self.config.data.edges if edges is None else edges) is None:
            raise ValueError(f"{self.folder} was trained on a data set, so pass edges")
        if not isinstance(edges, EdgeList):
            options = self.edge_options(edges)
            options |= {"weight": False, "time": False}
            edges = read_edges(edges, **options)
        model = self._model if edges.kind == self.kind else self._model_for(edges.kind)
        x = self._data(edges, features, feature_options).x
        if (found := 0 if x is None else x.size(1)) != model.num_features:
            raise ValueError(
                f"the model in {self.folder} takes {model.num_features} features for each node, "
                f"got {found}; see features (--features)"
            )
        is_tied = self.config.encoder.embedding or model.own_nodes
        n_id = self._rows_of(edges.nodes) if is_tied else None
        scorer = usual_scorer(edges.kind) if self.config.candidates == "scorer" else None
        return LinkPredictor.from_function(
            Reranker(model, edges.without("weight").graph(device), x, n_id),
            edges,
            features=x,
            name=self.name,
            candidates=candidates or (SCORERS_BEST if scorer else 0),
            candidates_by=scorer,
            max_neighbors=max_neighbors,
        )

    def _model_for(self, kind: Kind) -> LinkModel:
        weights, size = self._saved["model"], self._saved["num_nodes"]
        if kind != self.kind and isinstance(self._model.predictor, TwoHopPredictor):
            raise ValueError(
                f"the model in {self.folder} is for {self.kind} graphs, but the edges are read as "
                f"{kind}"
            )
        with RandomStream(torch.device("cpu")).active():  # new modules draw their weights
            model = build_model(self.config, size, len(weights["feature_scale"]), kind)
        model.load_state_dict(weights)
        return model

    def _data(self, edges: EdgeList, features: Any, options: dict[str, Any] | None) -> Data:
        own, options = self.config.data, options or {}
        if features is None or _same_file(features, own.features):
            features, options = own.features, own.feature_options.model_dump() | options
        return Data(edges).with_features(features, self.feature_names, **options)

    def _rows_of(self, nodes: NodeNames) -> Tensor:
        """Each node's row of the embedding. A data set's nodes are named by their ids."""
        names = self._saved["names"] or range(self._saved["num_nodes"])
        first = self._saved["num_sources"] or 0
        known = NodeNames(
            tuple(map(as_index, [names[:first], names[first:]] if first else [names]))
        )
        rows = [known.find(side, end) for end, side in enumerate(nodes.sides)]
        if len(new := nodes.texts[np.concatenate(rows) < 0]):
            raise ValueError(
                "the model has an embedding, so it knows only the nodes it was trained on; "
                f"{len(new)} are new, such as {new[0]!r}"
            )
        return torch.from_numpy(np.concatenate([rows[0], *(own + first for own in rows[1:])]))


def _same_file(path: Any, other: Path | None) -> bool:
    is_path = isinstance(path, str | os.PathLike)
    return is_path and other is not None and Path(path).resolve() == other.resolve()
