"""A trained model, applied to a graph that may differ from the one it learned on."""

import copy

import torch
from torch import Tensor

from .._training.model import LinkModel
from .._training.seeds import RandomStream
from .._training.trainer import SCORING_BATCH


class Reranker:
    """Scores pairs of one graph with a copy of `model`.

    A float32 product depends in its last bits on the number of threads. The model therefore runs
    in float64 and its logits are rounded, so that every launch ranks and prints alike.

    Args:
        x: raw node features.
        n_id: each node's row of the model's embedding, if the graph is not the training one.
    """

    @torch.no_grad()
    def __init__(
        self, model: LinkModel, adj: Tensor, x: Tensor | None = None, n_id: Tensor | None = None
    ) -> None:
        self._model, self._adj = copy.deepcopy(model).eval().to(adj.device, torch.float64), adj
        n_id = None if n_id is None else n_id.to(adj.device)
        with RandomStream(adj.device).active():
            self._h = self._model.encode(self._model.prepare(x), adj, n_id)

    @torch.no_grad()
    def logits(self, pairs: Tensor, key: int = 0) -> Tensor:
        """float32 `[B]`. `key` seeds what the model samples, such as NCNC's capped sets."""
        chunks = pairs.split(SCORING_BATCH, dim=1)
        with RandomStream(self._adj.device, key).active():
            return torch.cat([self._model.predictor(self._h, self._adj, c) for c in chunks]).float()
