"""A trained model as a function of pairs, on a graph that may differ from the one it learned on."""

import copy
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._graph.graph import Graph
from .model import SCORING_BATCH, LinkModel
from .seeds import RandomStream
from .task import Task, joined, matrix_of, square


class Reranker:
    """Called with pairs `[2, B]` whose sides are numbered from 0, it gives their probabilities.

    A float32 product depends in its last bits on the number of threads. A model of our own modules
    therefore runs as a copy in float64 and its logits are rounded, so that every launch ranks and
    prints alike. Others may bear neither, and are only put in evaluation mode.

    Args:
        x: raw node features.
        n_id: each node's row of the model's embedding, if the graph is not the training one.
    """

    @torch.no_grad()
    def __init__(
        self, model: LinkModel, graph: Graph | Task, x: Any, n_id: Tensor | None = None
    ) -> None:
        model = copy.deepcopy(model).double() if model.is_ours else model
        self._seen = graph.seen if isinstance(graph, Task) else square(graph)
        self._joined = graph.joined if isinstance(graph, Task) else partial(joined, graph)
        self._device = device = matrix_of(self._seen).device
        self._model, n_id = model.eval().to(device), None if n_id is None else n_id.to(device)
        with RandomStream(device).active():
            self._h = self._model.encode(self._model.prepare(x), self._seen, n_id)

    @torch.no_grad()
    def __call__(self, pairs: Tensor) -> Tensor:
        chunks = self._joined(pairs.to(self._device)).split(SCORING_BATCH, dim=1)
        with RandomStream(self._device, 0).active():  # for NCNC, which samples its sets
            logits = torch.cat([self._model.score(self._h, self._seen, chunk) for chunk in chunks])
        return logits.float().double().sigmoid()
