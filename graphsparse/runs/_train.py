"""Runs the job that a config describes, and saves it to a run folder as it goes."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import torch

from .._evaluation.split import LinkSplit
from .._training.job import Job, RunRecord
from .._training.model_file import describe_model
from .._training.seeds import RandomStream
from ..distributed._ranks import Ranks
from ..io import EdgeList, read_edges
from ..io._errors import warn
from ._config import Config, DataConfig
from ._data import Data
from ._datasets import load_dataset
from ._models import build_trainer
from ._results import draw_curves, summarize
from ._run_folder import BEST, CURVES, LAST, RunFolder, kind_options
from ._split_file import read_split


@dataclass(frozen=True)
class Event:
    """What `train` tells its callback, on every rank.

    Attributes:
        stage: it has read the "edges", or their "features"; it is at the "start" of a run, after a
            "step" or an "epoch", or at the run's "end".
        edges: the whole table.
        features: their names. A data set's are numbers.
        run: counts from 1. This and the attributes below are set from the first "start" on.
        record: the run so far, with the keys of `Trainer.fit`'s result as attributes. At the start
            of a resumed run it already holds epochs.
        split: the run's links.
        steps: in an epoch.
        metric, select: the metric that is reported, and the one that chooses the epoch.
    """

    stage: Literal["edges", "features", "start", "step", "epoch", "end"]
    edges: EdgeList
    features: Sequence[str | int] = ()
    run: int = 0
    record: RunRecord | None = None
    split: LinkSplit | None = None
    steps: int = 0
    metric: str = ""
    select: str = ""


def train(
    config: Config,
    folder: str | os.PathLike[str],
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
        device: where to train.
        resume: continue the folder's job after its last finished epoch.
        overwrite: replace the folder's job.
        callback: called with each `Event`.

    Returns:
        The scores that the folder's `results.json` holds.
    """
    store, ranks = RunFolder(Path(folder)), Ranks.current(device)
    tell = callback or (lambda event: None)
    config = ranks.from_leader(lambda: store.check(config, resume, overwrite))
    earlier = ranks.from_leader(lambda: store.as_read() if resume else None)
    with ranks.one_first():
        data = _load(config.data, earlier, tell)
    runs = _Runs(config, data, store if ranks.is_leader else None, ranks.device, tell)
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


def _load(config: DataConfig, earlier: Any, tell: Callable[[Event], object]) -> Data:
    """A resumed job reads the kind of graph and the features that it had `earlier`."""
    if config.edges is None:
        data = load_dataset(config.name, config.root)
    else:
        options = config.edge_options() | (kind_options(earlier["kind"]) if earlier else {})
        data = Data(read_edges(config.edges, **options).without("weight", "relation"))
    tell(Event("edges", data.edges))
    if config.edges is not None and (doubt := data.edges.doubt_about_sides()) is not None:
        warn(doubt)
    if (time := data.edges.links.time) is not None and len(time) and time.min() == time.max():
        warn(f"{config.name}: all times are equal, so the held-out links are random ones")
    wanted = earlier["features"] if earlier else ()
    data = data.with_features(config.features, wanted, **config.feature_options.model_dump())
    width = 0 if data.x is None else data.x.size(1)
    tell(Event("features", data.edges, data.feature_names or range(width)))
    if config.split is None:
        return data
    return replace(data, fixed_split=read_split(config.split, data.edges, config))


@dataclass
class _Runs:
    """The runs of a job so far. Only the leader has a `folder`."""

    config: Config
    data: Data
    folder: RunFolder | None
    device: torch.device
    tell: Callable[[Event], object]

    def __post_init__(self) -> None:
        metric = self.config.metric or self.data.metric
        self.metric, self.select = metric or "auc", self.config.select or metric or "recall@10"
        self.fingerprint = self.data.fingerprint(self.config.data)
        self.records: list[RunRecord] = []

    def new_job(self, run: int) -> Job:
        config, seed = self.config, self.config.seed + run
        with RandomStream(torch.device("cpu"), seed).active():
            learner = build_trainer(config, self.data, seed, self.device)._learner
        proposed = config.candidates == "auto"
        return Job(learner, config.epochs, config.patience, self.metric, self.select, proposed)

    def finish(self, job: Job) -> None:
        self.records.append(job.record)
        start = Event(
            "start",
            self.data.edges,
            run=len(self.records),
            record=job.record,
            split=job.learner.task.split,
            steps=job.learner.steps_per_epoch,
            metric=self.metric,
            select=self.select,
        )

        def after_epoch() -> None:
            if self.folder is not None:
                self._save(job, self.folder)
            self.tell(replace(start, stage="epoch"))

        self.tell(start)
        job.run(lambda: self.tell(replace(start, stage="step")), after_epoch)
        self.tell(replace(start, stage="end"))

    def _save(self, job: Job, folder: RunFolder) -> None:
        """The best model goes first: a job killed between the two files repeats this epoch."""
        *earlier, latest = (merit for own in self.records for merit in own.select_by_epoch)
        if all(latest > merit for merit in earlier):
            model, edges = job.learner.model, self.data.edges
            best = {
                "config": self.config.model_dump(mode="json"),
                "num_nodes": edges.num_nodes,
                "names": edges.names if self.config.encoder.embedding or model.own_nodes else [],
                "num_sources": edges.num_sources,
                "kind": edges.kind,
                "features": list(self.data.feature_names),
                **{k: getattr(job.record, k) for k in ("seed", "best_epoch", "valid", "test")},
            }
            folder.save(BEST, describe_model(model) | best)
        runs = list(map(asdict, self.records))
        folder.save(LAST, {"fingerprint": self.fingerprint, "runs": runs, **job.state_dict()})
