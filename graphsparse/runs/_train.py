"""Runs the job that a config describes, and saves it to a run folder as it goes."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import torch

from .._training.data import LinkData
from .._training.job import Job, RunRecord
from .._training.model_file import describe_model
from .._training.seeds import RandomStream
from ..distributed._ranks import Ranks
from ._config import Config
from ._models import build_trainer
from ._results import draw_curves, summarize
from ._run_folder import BEST, CURVES, LAST, RunFolder

Stage = Literal["start", "step", "epoch", "end"]


@dataclass(frozen=True)
class Event:
    """What `train` tells its callback, on every rank.

    Attributes:
        stage: the "start" of a run, a finished "step" or "epoch", or the run's "end".
        run: counts from 1.
        record: the run so far, with the keys of `Trainer.fit`'s result as attributes. At the start
            of a resumed run it already holds epochs.
        split: the run's links.
        steps: in an epoch.
        metric, select: the metric that is reported, and the one that chooses the epoch.
    """

    stage: Stage
    run: int
    record: RunRecord
    split: Any
    steps: int
    metric: str
    select: str


def train(
    config: Config,
    folder: str | os.PathLike[str],
    load: Callable[[Config], LinkData],
    *,
    device: str | torch.device = "cpu",
    resume: bool = False,
    overwrite: bool = False,
    callback: Callable[[Event], object] | None = None,
) -> dict[str, Any]:
    """Trains a `Trainer` for each of the config's runs, and fills a run folder.

    If a process group is initialised, its ranks share the work, and only rank 0 uses the folder.

    Args:
        config: from `load_config`. The modules that it names are imported.
        folder: must be new or empty, unless `resume` or `overwrite` is set.
        load: reads the data.
        device: where to train.
        resume: continue the folder's job after its last finished epoch.
        overwrite: replace the folder's job.
        callback: called with each `Event`.

    Returns:
        What the folder's `results.json` holds.
    """
    store, ranks = RunFolder(Path(folder)), Ranks.current(device)
    config = ranks.from_leader(lambda: store.check(config, resume, overwrite))
    with ranks.one_first():
        data = load(config)
    runs = _Runs(config, data, store if ranks.is_leader else None, ranks.device, callback)
    # What the data or the model can object to comes out before the folder is touched.
    job = runs.new_job(0)
    with ExitStack() as stack:
        claim = store.claim(config, runs.fingerprint, resume, overwrite)
        progress = ranks.from_leader(lambda: stack.enter_context(claim)) or {"runs": []}
        runs.records = [RunRecord(**record) for record in progress["runs"]]
        for run in range(max(len(runs.records) - 1, 0), config.runs):
            if run > 0:
                del job  # or two runs' graphs would be in memory at once
                job = runs.new_job(run)
            if run < len(runs.records):
                job.resume(runs.records.pop(), progress)
            runs.finish(job)
        results = summarize(config, runs.metric, runs.select, list(map(asdict, runs.records)))
        if ranks.is_leader:
            store.write(CURVES, draw_curves(results))
            store.save_results(results)
    return results


@dataclass
class _Runs:
    """The runs of a job so far. Only the leader has a `folder`."""

    config: Config
    data: LinkData
    folder: RunFolder | None
    device: torch.device
    callback: Callable[[Event], object] | None
    records: list[RunRecord] = field(default_factory=list)

    def __post_init__(self) -> None:
        config, usual = self.config, self.data.metric
        self.metric = config.metric or usual
        self.select = (
            config.select or config.metric or ("recall@10" if config.data.edges else usual)
        )
        self.fingerprint = self.data.fingerprint(config.data.split is not None)

    def new_job(self, run: int) -> Job:
        config, seed = self.config, self.config.seed + run
        with RandomStream(torch.device("cpu"), seed).active():
            learner = build_trainer(config, self.data, seed, self.device)._learner
        proposed = config.candidates == "auto"
        return Job(learner, config.epochs, config.patience, self.metric, self.select, proposed)

    def finish(self, job: Job) -> None:
        self.records.append(job.record)
        run, split, steps = len(self.records), job.learner.task.split, job.learner.steps_per_epoch

        def tell(stage: Stage) -> None:
            if stage == "epoch" and self.folder is not None:
                self._save(job, self.folder)
            if self.callback is not None:
                self.callback(Event(stage, run, job.record, split, steps, self.metric, self.select))

        tell("start")
        job.run(lambda: tell("step"), lambda: tell("epoch"))
        tell("end")

    def _save(self, job: Job, folder: RunFolder) -> None:
        """The best model goes first: a job killed between the two files repeats this epoch."""
        *earlier, latest = (merit for own in self.records for merit in own.select_by_epoch)
        if all(latest > merit for merit in earlier):
            model, data = job.learner.model, self.data
            best = {
                "config": self.config.model_dump(mode="json"),
                "num_nodes": data.num_nodes,
                "names": data.names if self.config.encoder.embedding or model.own_nodes else [],
                "num_sources": data.num_sources,
                "kind": data.kind,
                "features": data.feature_names,
                **{k: getattr(job.record, k) for k in ("seed", "best_epoch", "valid", "test")},
            }
            folder.save(BEST, describe_model(model) | best)
        runs = list(map(asdict, self.records))
        folder.save(LAST, {"fingerprint": self.fingerprint, "runs": runs, **job.state_dict()})
