"""A training job: several runs, each of which selects its epoch on validation links."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from torch import Tensor

from .judge import Judge
from .learner import Learner
from .ranks import ALONE
from .scoring import reported_metrics
from .seeds import RandomStream

_Weights = dict[str, Tensor]


@dataclass
class RunRecord:
    """The scores of one run so far. `valid` and both test fields are those of `best_epoch`.

    The test links' lists are made once, when the run ends.
    """

    seed: int
    best_epoch: int = 0
    valid: float = -1.0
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
        make_learner: gives a learner with a new model for a seed. What it draws from torch's
            generator on the CPU, as in initialising the model, follows from that seed.
        metric: what `valid` and `test` hold.
        select: the metric that chooses the epoch; by default that one.
        proposed: as for `Judge`.

    Attributes:
        records: one for each run so far. All ranks hold the same.
        run_weights: of the best epoch of the latest run. A state of the first format lacks them.
    """

    def __init__(
        self,
        make_learner: Callable[[int], Learner],
        *,
        epochs: int,
        metric: str = "auc",
        select: str | None = None,
        runs: int = 1,
        seed: int = 0,
        proposed: bool = True,
    ) -> None:
        self._make_learner, self._proposed = make_learner, proposed
        self.epochs, self.runs, self.seed = epochs, runs, seed
        # At once, so that whatever the data or the model objects to comes out before `run`.
        self._start(seed)
        self.metric, self.select = metric, select or metric
        self._metrics = reported_metrics(metric, self.learner.task.split)
        self._metrics = list(
            dict.fromkeys(self._metrics + reported_metrics(self.select, self.learner.task.split))
        )
        self.records: list[RunRecord] = []
        self.run_weights: _Weights | None = None

    def run(self, callback: Callable[[JobEvent], object] = lambda event: None) -> list[RunRecord]:
        """Does what remains of the job, and returns `records`."""
        for run in range(max(len(self.records), 1), self.runs + 1):
            if run > len(self.records):
                self._begin_run()
            record = self.records[-1]
            callback(RunStarted(run, record, self.learner.steps_per_epoch))
            while record.epochs_done < self.epochs:
                self._run_epoch(run, record, callback)
            if self.run_weights is not None:
                self.learner.model.load_state_dict(self.run_weights)
                record.test_metrics |= self.judge.test_lists()
                record.test = record.test_metrics[self.metric]
            callback(RunFinished(run, record))
        return self.records

    def state_dict(self) -> dict[str, Any]:
        """A copy of all that the job needs to go on from the end of an epoch."""
        return {
            "runs": [asdict(record) for record in self.records],
            "model": self._weights(),
            "run_weights": self.run_weights,
            "optimizer": copy.deepcopy(self.learner.optimizer.state_dict()),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.records = [
            RunRecord(**copy.deepcopy({"select_by_epoch": [*record["valid_by_epoch"]], **record}))
            for record in state["runs"]
        ]
        if len(self.records) > 1:
            self._start(self.seed + len(self.records) - 1)
        self.run_weights = state.get("run_weights")
        self.learner.model.load_state_dict(state["model"])
        self.learner.optimizer.load_state_dict(state["optimizer"])

    def _start(self, seed: int) -> None:
        with RandomStream(ALONE.device, seed).active():
            self.learner = self._make_learner(seed)
        self.judge = Judge(self.learner, self._proposed)

    def _begin_run(self) -> None:
        seed = self.seed + len(self.records)
        if self.records:
            del self.learner, self.judge  # or two runs' graphs would be in memory at once
            self._start(seed)
        self.records.append(RunRecord(seed, baselines=self.judge.baselines(self._metrics)))

    def _run_epoch(
        self, run: int, record: RunRecord, callback: Callable[[JobEvent], object]
    ) -> None:
        epoch = record.epochs_done + 1
        loss = self.learner.train_epoch(epoch, lambda: callback(StepFinished(run, record)))
        found = self.judge.validation([self.metric, self.select])
        valid, merit = found[self.metric], found[self.select]
        best_of_all_runs = all(merit > x for own in self.records for x in own.select_by_epoch)
        if merit > max(record.select_by_epoch, default=-1):
            record.test_metrics = self.judge.test_pairs(self._metrics)
            record.best_epoch, record.valid, self.run_weights = epoch, valid, self._weights()
            record.test = record.test_metrics.get(self.metric, 0.0)
        record.loss_by_epoch.append(loss)
        record.valid_by_epoch.append(valid)
        record.select_by_epoch.append(merit)
        callback(EpochFinished(run, record, best_of_all_runs))

    def _weights(self) -> _Weights:
        weights = self.learner.model.state_dict()
        return {name: tensor.to("cpu", copy=True) for name, tensor in weights.items()}
