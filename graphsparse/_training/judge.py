"""How good a learner's model is on the held-out links of its split."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

import graphsparse as gs

from .._predictors.list_trial import K, judge_lists, tried_sources
from .._predictors.lists import Lister, Recommender
from .._predictors.reranking import RerankedLister, Reranker
from .learner import Learner
from .scoring import (
    LIST_METRICS,
    Comparison,
    measure,
    measure_heuristics,
    rival_scorers,
    usual_scorers,
)

#: After each epoch, the lists of at most this many sources are judged.
_SOURCES = 2000


class Judge:
    """With `proposed`, the model lists from `LinkPredictor`'s candidates; else from a scorer's."""

    def __init__(self, learner: Learner, proposed: bool = True) -> None:
        self._learner, self._proposed = learner, proposed
        self._task, self._split = learner.task, learner.task.split

    def validation(self, metrics: Sequence[str]) -> dict[str, float]:
        found, held = {}, self._split.valid.cpu()
        if on_pairs := [name for name in metrics if name not in LIST_METRICS]:
            scores = self._learner.score(held, self._split.valid_neg)
            found = {name: measure(name, *scores) for name in on_pairs}
        if on_lists := [name for name in metrics if name in LIST_METRICS]:
            held, candidates = self._validation_lists
            lists = gs.Candidates(candidates, *self._learner.score(candidates))
            found |= {name: LIST_METRICS[name](lists, held) for name in on_lists}
        return found

    def test_pairs(self, metrics: Sequence[str]) -> dict[str, float]:
        scores = self._learner.score(self._split.test, self._split.test_neg)
        return {name: measure(name, *scores) for name in metrics if name not in LIST_METRICS}

    def test_lists(self) -> dict[str, float]:
        """The figures of `evaluate --model`."""
        return judge_lists(self.lister(K, self._tried), self._on_cpu).metrics

    def baselines(self, metrics: Sequence[str]) -> Comparison:
        """On the test links. The scorers of three steps are judged by their lists alone."""
        graph, split = self._task.graph, self._split
        on_pairs = [name for name in metrics if name not in LIST_METRICS]
        found = measure_heuristics(
            graph, split.test, split.test_neg, on_pairs, usual_scorers(graph.kind)
        )
        for name in rival_scorers(graph.kind):
            lister = Recommender(graph, K, method=name, sources=self._tried)
            found[name] = found.get(name, {}) | judge_lists(lister, self._on_cpu).metrics
        return found

    def lister(self, k: int, sources: Tensor | None) -> Lister:
        task = self._task
        reranker = Reranker(self._learner.model, task.adj, task.x)
        proposals = task.proposals if self._proposed else None
        return RerankedLister(task.graph, k, reranker, sources=sources, proposals=proposals)

    @cached_property
    def _tried(self) -> Tensor:
        return tried_sources(self._on_cpu, self._task.graph.shape[0], self._learner.seed)

    @cached_property
    def _on_cpu(self) -> gs.LinkSplit:
        parts = vars(self._split).items()
        moved: dict[str, Any] = {name: x.cpu() for name, x in parts if isinstance(x, Tensor)}
        return replace(self._split, **moved)

    @cached_property
    def _validation_lists(self) -> tuple[Tensor, Tensor]:
        """The validation links of some sources, and those sources' candidates."""
        held = self._on_cpu.valid
        held = torch.cat([held, held.flip(0)], dim=1) if self._split.undirected else held
        sources, generator = held[0].unique(), torch.Generator().manual_seed(self._learner.seed)
        sources = sources[torch.randperm(len(sources), generator=generator)[:_SOURCES]]
        return held[:, torch.isin(held[0], sources)], self._task.proposals.of(sources, K)
