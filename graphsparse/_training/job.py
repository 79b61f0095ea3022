"""A training job: several runs, each of which selects its epoch on validation links."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from torch import Tensor

from .ranks import ALONE
from .scoring import measure, measure_heuristics, reported_metrics
from .seeds import RandomStream
from .trainer import Trainer


@dataclass
class RunRecord:
    """The scores of one run so far. `valid` and both test fields are those of `best_epoch`."""

    seed: int
    best_epoch: int = 0
    valid: float = -1.0
    test: float = 0.0
    test_metrics: dict[str, float] = field(default_factory=dict)
    baselines: dict[str, dict[str, float]] = field(default_factory=dict)
    loss_by_epoch: list[float] = field(default_factory=list)
    valid_by_epoch: list[float] = field(default_factory=list)

    @property
    def epochs_done(self) -> int:
        return len(self.loss_by_epoch)


@dataclass(frozen=True)
class JobEvent:
    """What a job tells its callback, on every rank. `run` counts from 1."""

    run: int
    record: RunRecord


@dataclass(frozen=True)
class RunStarted(JobEvent):
    """A resumed run's record already holds epochs."""

    steps_per_epoch: int


class StepFinished(JobEvent):
    pass


@dataclass(frozen=True)
class EpochFinished(JobEvent):
    """The moment to save `Job.state_dict()`."""

    best_of_all_runs: bool


class RunFinished(JobEvent):
    pass


class Job:
    """Trains `runs` models, with consecutive seeds, for `epochs` each.

    Args:
        make_trainer: gives a trainer with a new model for a seed. What it draws from torch's
            generator on the CPU, as in initialising the model, follows from that seed.
        metric: selects the epoch. "auc", "ap", "mrr" or "hits@K".

    Attributes:
        records: one for each run so far. All ranks hold the same.
        best_weights: of the best epoch of all runs; None if that preceded `load_state_dict`.
    """

    def __init__(
        self,
        make_trainer: Callable[[int], Trainer],
        *,
        epochs: int,
        metric: str = "auc",
        runs: int = 1,
        seed: int = 0,
    ) -> None:
        self._make_trainer = make_trainer
        self.epochs, self.runs, self.seed = epochs, runs, seed
        # At once, so that whatever the data or the model objects to comes out before `run`.
        self.trainer = self._new_trainer(seed)
        self.metric, self._metrics = metric, reported_metrics(metric, self.trainer.split)
        self.records: list[RunRecord] = []
        self.best_weights: dict[str, Tensor] | None = None

    def run(self, callback: Callable[[JobEvent], object] = lambda event: None) -> list[RunRecord]:
        """Does what remains of the job, and returns `records`."""
        for run in range(max(len(self.records), 1), self.runs + 1):
            if run > len(self.records):
                self._begin_run()
            record = self.records[-1]
            callback(RunStarted(run, record, self.trainer.steps_per_epoch))
            while record.epochs_done < self.epochs:
                self._run_epoch(run, record, callback)
            callback(RunFinished(run, record))
        return self.records

    def state_dict(self) -> dict[str, Any]:
        """A copy of all that the job needs to go on from the end of an epoch."""
        return {
            "runs": [asdict(record) for record in self.records],
            "model": self._weights(),
            "optimizer": copy.deepcopy(self.trainer.optimizer.state_dict()),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.records = [RunRecord(**copy.deepcopy(record)) for record in state["runs"]]
        if len(self.records) > 1:
            self.trainer = self._new_trainer(self.seed + len(self.records) - 1)
        self.trainer.model.load_state_dict(state["model"])
        self.trainer.optimizer.load_state_dict(state["optimizer"])

    def _new_trainer(self, seed: int) -> Trainer:
        with RandomStream(ALONE.device, seed).active():
            return self._make_trainer(seed)

    def _begin_run(self) -> None:
        seed = self.seed + len(self.records)
        if self.records:
            del self.trainer  # or two runs' graphs and models would be in memory at once
            self.trainer = self._new_trainer(seed)
        adj, split = self.trainer.adj, self.trainer.split
        baselines = measure_heuristics(adj, split.test, split.test_neg, self._metrics)
        self.records.append(RunRecord(seed, baselines=baselines))

    def _run_epoch(
        self, run: int, record: RunRecord, callback: Callable[[JobEvent], object]
    ) -> None:
        trainer, split, epoch = self.trainer, self.trainer.split, record.epochs_done + 1
        loss = trainer.train_epoch(epoch, lambda: callback(StepFinished(run, record)))
        valid = measure(self.metric, *trainer.score(split.valid, split.valid_neg))
        best_of_all_runs = valid > max(other.valid for other in self.records)
        record.loss_by_epoch.append(loss)
        record.valid_by_epoch.append(valid)
        if valid > record.valid:
            scores = trainer.score(split.test, split.test_neg)
            record.test_metrics = {metric: measure(metric, *scores) for metric in self._metrics}
            record.best_epoch, record.valid = epoch, valid
            record.test = record.test_metrics[self.metric]
        if best_of_all_runs:
            self.best_weights = self._weights()
        callback(EpochFinished(run, record, best_of_all_runs))

    def _weights(self) -> dict[str, Tensor]:
        weights = self.trainer.model.state_dict()
        return {name: tensor.to("cpu", copy=True) for name, tensor in weights.items()}
