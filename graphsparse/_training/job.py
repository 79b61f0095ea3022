"""One run of training: its epochs, and the choice of the best on the validation links."""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from torch import Tensor

from .judge import Judge
from .learner import Learner
from .task import Task
from .typed_judge import TypedJudge

#: A metric's name, or a function of the logits of links and of their negatives. More is better.
Metric: TypeAlias = str | Callable[[Tensor, Tensor], Any]


@dataclass
class RunRecord:
    """The scores of one run so far. `valid` and both test fields are those of `best_epoch`.

    The test links' lists are made once, when the run ends.
    """

    seed: int
    best_epoch: int = 0
    valid: float = 0.0
    test: float = 0.0
    test_metrics: dict[str, float] = field(default_factory=dict)
    baselines: dict[str, dict[str, float]] = field(default_factory=dict)
    loss_by_epoch: list[float] = field(default_factory=list)
    valid_by_epoch: list[float] = field(default_factory=list)
    #: On the validation links, by the metric that selects.
    select_by_epoch: list[float] = field(default_factory=list)

    @property
    def epochs_done(self) -> int:
        return len(self.loss_by_epoch)


class Job:
    """Reports `metric`, and chooses the epoch by `select`. All ranks hold the same `record`.

    With `proposed`, the model lists from `LinkPredictor`'s candidates; else from a scorer's.
    """

    def __init__(
        self,
        learner: Learner,
        epochs: int,
        patience: int | None,
        metric: Metric,
        select: str | None,
        proposed: bool = True,
    ) -> None:
        self.learner, self._epochs, self._patience = learner, epochs, patience or epochs
        self._metric, self._select = metric, select or metric
        self._judge = TypedJudge(learner) if learner.task.is_typed else Judge(learner, proposed)
        named = [own for own in (metric, self._select) if not callable(own)] or ["auc"]
        reported = (name for own in named for name in self._judge.reported(own))
        self._reported = list(dict.fromkeys(reported))
        self.record = RunRecord(learner.seed)
        self.best_weights: dict[str, Tensor] | None = None

    def run(self, after_step: Callable[[], object], after_epoch: Callable[[], object]) -> None:
        """Takes the epochs that remain, and leaves the model with the best one's weights."""
        record = self.record
        self.learner.copy_leaders_model()
        record.baselines = record.baselines or self._judge.baselines(self._reported)
        while record.epochs_done < min(self._epochs, record.best_epoch + self._patience):
            self._run_epoch(after_step)
            after_epoch()
        if self.best_weights is not None:
            self.learner.model.load_state_dict(self.best_weights)
            record.test_metrics |= self._judge.test_lists(self._reported)
            record.test = record.test_metrics[_name(self._metric)]

    def state_dict(self) -> dict[str, Any]:
        """With the record, all that the job needs to go on from the end of an epoch."""
        optimizer = copy.deepcopy(self.learner.optimizer.state_dict())
        return {"model": self._weights(), "run_weights": self.best_weights, "optimizer": optimizer}

    def resume(self, record: RunRecord, state: Mapping[str, Any]) -> None:
        self.record, self.best_weights = record, state["run_weights"]
        self.learner.model.load_state_dict(state["model"])
        self.learner.optimizer.load_state_dict(state["optimizer"])

    def _run_epoch(self, after_step: Callable[[], object]) -> None:
        record, task, split = self.record, self.learner.task, self.learner.task.split
        epoch = record.epochs_done + 1
        loss = self.learner.train_epoch(epoch, self._epochs, after_step)
        named = [own for own in (self._metric, self._select) if not callable(own)]
        found = self._judge.validation(named)
        found |= self._by_function(split.valid, split.valid_neg, task)
        valid, criterion = found[_name(self._metric)], found[_name(self._select)]
        if all(criterion > earlier for earlier in record.select_by_epoch):
            record.test_metrics = self._judge.test_pairs(self._reported)
            record.test_metrics |= self._by_function(split.test, split.test_neg, task.at_test)
            record.best_epoch, record.valid, self.best_weights = epoch, valid, self._weights()
            record.test = record.test_metrics.get(_name(self._metric), 0.0)
        record.loss_by_epoch.append(loss)
        record.valid_by_epoch.append(valid)
        record.select_by_epoch.append(criterion)

    def _by_function(self, links: Tensor, negatives: Tensor, task: Task) -> dict[str, float]:
        if not callable(self._metric):
            return {}
        value = float(self._metric(*self.learner.score(links, negatives, task=task)))
        if math.isnan(value):
            raise ValueError(f"the metric {_name(self._metric)} gave NaN")
        return {_name(self._metric): value}

    def _weights(self) -> dict[str, Tensor]:
        weights = self.learner.model.state_dict()
        return {name: tensor.to("cpu", copy=True) for name, tensor in weights.items()}


def _name(metric: Metric) -> str:
    """A function is always named "metric", so that it cannot be taken for one of ours."""
    return "metric" if callable(metric) else metric
