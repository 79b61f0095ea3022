"""A trained model, applied to a graph that may differ from the one it learned on."""

import copy
from functools import cached_property

import torch
from torch import Tensor

import graphsparse as gs

from .._training.model import SCORING_BATCH, LinkModel
from .._training.scoring import usual_method
from .._training.seeds import RandomStream
from .lists import Recommender
from .observed import best_of_each
from .proposals import Proposals

#: How many of a scorer's best a model re-ranks, by default.
_CANDIDATES = 100


class Reranker:
    """Scores pairs of one graph with `model`.

    A float32 product depends in its last bits on the number of threads. A model of our own modules
    therefore runs as a copy in float64 and its logits are rounded, so that every launch ranks and
    prints alike. Others may bear neither, and are only put in evaluation mode.

    Args:
        x: raw node features.
        n_id: each node's row of the model's embedding, if the graph is not the training one.
    """

    @torch.no_grad()
    def __init__(
        self, model: LinkModel, adj: Tensor, x: Tensor | None = None, n_id: Tensor | None = None
    ) -> None:
        model = copy.deepcopy(model).double() if model.is_ours else model
        self._model, self._adj = model.eval().to(adj.device), adj
        n_id = None if n_id is None else n_id.to(adj.device)
        with RandomStream(adj.device).active():
            self._h = self._model.encode(self._model.prepare(x), adj, n_id)

    @torch.no_grad()
    def logits(self, pairs: Tensor, key: int = 0) -> Tensor:
        """float32 `[B]`. `key` seeds what the model samples, such as NCNC's capped sets."""
        chunks = pairs.split(SCORING_BATCH, dim=1)
        with RandomStream(self._adj.device, key).active():
            return torch.cat([self._model.score(self._h, self._adj, c) for c in chunks]).float()


class RerankedLister(Recommender):
    """The model's choice among the `proposals`, or without them among a scorer's best
    `candidates`. A link's score is the model's probability."""

    def __init__(
        self,
        graph: gs.Graph,
        top_k: int,
        reranker: Reranker,
        *,
        proposals: Proposals | None = None,
        candidates: int | None = None,
        sources: Tensor | None = None,
        max_neighbors: int | None = None,
    ) -> None:
        super().__init__(
            graph,
            top_k,
            method=usual_method(graph),
            sources=sources,
            max_neighbors=max_neighbors,
            candidates=candidates or (_CANDIDATES if proposals is None else 0),
        )
        self._reranker, self._proposals = reranker, proposals

    def lists(self, sources: Tensor, k: int, key: int) -> gs.Candidates:
        pairs = self._choices(sources, k, key).to(self.graph.device)
        logits = self._reranker.logits(pairs, key)
        owners = pairs[0].unique_consecutive(return_inverse=True)[1].numpy(force=True)
        best = best_of_each(owners, logits.numpy(force=True), min(k, max(self.shape))).tolist()
        return gs.Candidates(pairs[:, best], logits[best].double().sigmoid())

    def scores(self, pairs: Tensor, key: int) -> Tensor:
        return self._reranker.logits(pairs.to(self.graph.device), key).double().sigmoid()

    def _choices(self, sources: Tensor, k: int, key: int) -> Tensor:
        if self._proposals is None:
            return super().lists(sources, k, key).pairs
        if sources[0] < self.shape[0]:
            return self._proposals.of(sources, self._depth(k)) + torch.tensor([[0], [self.offset]])
        pairs = self._turned.of(sources - self.offset, self._depth(k))
        return pairs + torch.tensor([[self.offset], [0]])

    @cached_property
    def _turned(self) -> Proposals:
        """For the columns of a bipartite graph."""
        return Proposals(self._reversed, None, self.max_neighbors)
