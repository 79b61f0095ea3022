"""How good a learner's model is on the held-out links of its split."""

import re
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from .._lists.list_evaluation import MOST_SOURCES, K, judge_lists, sample_sources
from .._lists.lister import Lister
from .._lists.pair_evaluation import (
    baselines,
    cutoff,
    judge_pairs,
    measure,
    usual_metrics,
    usual_scorer,
)
from .._models.function import FunctionModel
from .._models.model import Model
from .._models.scorer import ScorerModel
from ..metrics import ndcg_at_k, recall_at_k
from ..scorers._named import NAMED
from ..scorers._operations import Candidates
from .learner import Learner
from .reranker import Reranker
from .task import Task

METRIC_PATTERN = r"^(auc|ap|mrr|hits@[1-9][0-9]*|recall@10|ndcg@10)$"
METRIC_NAMES = "recall@10, ndcg@10, auc, ap, mrr or hits@K"
LIST_METRICS = {"recall@10": partial(recall_at_k, k=K), "ndcg@10": partial(ndcg_at_k, k=K)}
#: After each epoch, the lists of at most this many sources are judged.
_SOURCES = 2000
#: A model that ranks a scorer's best gets this many.
SCORERS_BEST = 100


def checked_metric(metric: str) -> str:
    if not isinstance(metric, str) or not re.fullmatch(METRIC_PATTERN, metric):
        raise ValueError(f"metric must be {METRIC_NAMES}, got {metric!r}")
    return metric


def on_negatives(
    learner: Learner, metrics: Sequence[str], pos: Tensor, neg: Tensor, task: Task
) -> dict[str, float]:
    """Metrics that compare the logits of held-out links with those of their negatives."""
    scores = learner.score(pos, neg, task=task) if metrics else ()
    return {name: measure(name, *scores) for name in metrics}


def _of_pairs(metrics: Sequence[str]) -> list[str]:
    return [name for name in metrics if name not in LIST_METRICS]


class Judge:
    """With `proposed`, the model lists from `LinkPredictor`'s candidates; else from a scorer's."""

    def __init__(self, learner: Learner, proposed: bool = True) -> None:
        self._learner, self._proposed = learner, proposed
        self._task, self._split = learner.task, learner.task.split

    def reported(self, metric: str) -> list[str]:
        """`metric`, then the usual ones for which the split has enough negatives."""
        fewest = min(self._split.valid_neg.size(-1), self._split.test_neg.size(-1))
        if cutoff(checked_metric(metric)) > fewest:
            raise ValueError(
                f"{metric} is always 1 with only {fewest} negatives; set another metric"
            )
        return list(dict.fromkeys([metric, *usual_metrics(self._split.test_neg.size(-1))]))

    def validation(self, metrics: Sequence[str]) -> dict[str, float]:
        pairs = self._split.valid, self._split.valid_neg
        found = on_negatives(self._learner, _of_pairs(metrics), *pairs, self._task)
        if on_lists := [name for name in metrics if name in LIST_METRICS]:
            held, candidates = self._validation_lists
            lists = Candidates(candidates, *self._learner.score(candidates))
            found |= {name: LIST_METRICS[name](lists, held) for name in on_lists}
        return found

    def test_pairs(self, metrics: Sequence[str]) -> dict[str, float]:
        pairs = self._split.test, self._split.test_neg
        return on_negatives(self._learner, _of_pairs(metrics), *pairs, self._task.at_test)

    def test_lists(self, metrics: Sequence[str]) -> dict[str, float]:
        """The figures of `evaluate --model`, but for the order of ties."""
        return self._on_lists(self.model(self._task.at_test))

    def baselines(self, metrics: Sequence[str]) -> dict[str, dict[str, float]]:
        """On the test links. `l3` and `rp3beta` are always among them, if only by their lists."""
        pos, neg = (part.numpy(force=True) for part in (self._split.test, self._split.test_neg))
        usual, found = baselines(self._task.graph.kind), {}
        for name in dict.fromkeys([*usual, "l3", "rp3beta"]):
            lister = Lister(self._task.at_test.snapshot, ScorerModel(NAMED[name]))
            found[name] = judge_pairs(lister, pos, neg, _of_pairs(metrics)) if name in usual else {}
            found[name] |= self._on_lists(lister.model)
        return found

    def model(self, task: Task) -> Model:
        """With its present weights."""
        score = Reranker(self._learner.model, task, task.x)
        if self._proposed:
            return FunctionModel(score)
        return FunctionModel(score, SCORERS_BEST, NAMED[usual_scorer(task.graph.kind)])

    def _on_lists(self, model: Model) -> dict[str, float]:
        """Validation links are passed over, as neither hit nor miss."""
        valid, test = (part.numpy(force=True) for part in (self._split.valid, self._split.test))
        sources = sample_sources(test, self._task.graph.shape[0], MOST_SOURCES, self._learner.seed)
        excluded = np.hstack([valid, self._task.non_links])
        return judge_lists(
            Lister(self._task.at_test.snapshot, model, excluded), test, sources
        ).metrics

    @cached_property
    def _validation_lists(self) -> tuple[Tensor, Tensor]:
        """The validation links of some sources, and those sources' candidates."""
        held = self._split.valid.cpu()
        held = torch.cat([held, held.flip(0)], dim=1) if self._split.undirected else held
        sources, generator = held[0].unique(), torch.Generator().manual_seed(self._learner.seed)
        sources = sources[torch.randperm(len(sources), generator=generator)[:_SOURCES]]
        return held[:, torch.isin(held[0], sources)], self._task.candidates(sources, K)
