"""The train command: runs the job that a config describes, showing and saving it as it goes."""

from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import torch
from rich.progress import Progress, TaskID

from .._training.data import LinkData
from .._training.job import EpochFinished, Job, JobEvent, RunFinished, RunStarted, StepFinished
from .._training.learner import Learner, Regimen, has_bfloat16
from .._training.negatives import Negatives
from .._training.ranks import Ranks
from .._training.task import Task
from ..nn import SpectralEncoder
from ._config import Config
from ._data import load_data, relaying, split_data
from ._imports import build_sampler
from ._models import build_model
from ._report import draw_curves, show_results, summarize
from ._run_folder import BEST, CURVES, LAST, RunFolder
from ._split_file import read_split
from ._terminal import Terminal


def train(
    config: Config,
    output: Path,
    ranks: Ranks,
    terminal: Terminal,
    *,
    resume: bool = False,
    overwrite: bool = False,
) -> None:
    """Fills the run folder `output`."""
    folder = RunFolder(output)
    ranks.from_leader(lambda: folder.check(config, resume, overwrite))
    with ranks.one_first():
        data = load_data(config.data, terminal, across=None if config.version > 1 else False)
    if config.data.split is not None:
        data = replace(data, official_split=read_split(config.data.split, data, terminal))
    fingerprint = data.fingerprint(config.data.split is not None)
    if config.bfloat16 and not has_bfloat16(ranks.device):
        terminal.warn(f"this {ranks.device.type} device has no bfloat16, so training uses float32")
    # What the data or the model can object to comes out before the folder is touched.
    with relaying(terminal):
        job = Job(
            partial(build_learner, config, data, ranks),
            epochs=config.epochs,
            metric=config.metric or data.metric,
            select=config.select,
            runs=config.runs,
            seed=config.seed,
            proposed=config.version > 1,
        )
    with ExitStack() as stack:
        claim = folder.claim(config, fingerprint, resume, overwrite)
        if saved := ranks.from_leader(lambda: stack.enter_context(claim)):
            job.load_state_dict(saved)
        terminal.say(_plan(config, job.learner))
        checkpoints = _Checkpoints(folder, job, config, data, fingerprint)
        with terminal.progress() as progress:
            display = _Display(job, terminal, progress, progress.add_task(""))

            def report(event: JobEvent) -> None:
                if isinstance(event, EpochFinished) and ranks.is_leader:
                    checkpoints.save(event)
                display.show(event)

            records = job.run(report)
        results = summarize(config, job.metric, job.select, [asdict(record) for record in records])
        if ranks.is_leader:
            folder.write(CURVES, draw_curves(results))
            folder.save_results(results)
    show_results(results, terminal)


def build_learner(config: Config, data: LinkData, ranks: Ranks, seed: int) -> Learner:
    task = Task(split_data(data, config.data, seed), data.x, ranks.device)
    model = build_model(config, data.num_nodes, 0 if data.x is None else data.x.size(1), data.kind)
    if data.x is not None and config.data.features is not None:
        model.fit_feature_scale(data.x)
    for encoder in model.encoders.values():
        if isinstance(encoder, SpectralEncoder):
            encoder.fit(task.adj if encoder.num_nodes else model.prepare(data.x))
    model.to(ranks.device)
    groups = [
        {"params": model.encoders.parameters(), "lr": config.encoder.lr},
        {"params": model.predictor.parameters(), "lr": config.predictor.lr},
    ]
    own = config.negatives
    negatives = build_sampler(own) if own.module else Negatives(task, own.uniform, own.hard, seed)
    regimen = Regimen(
        config.batch_size,
        config.neighbors,
        own.missing,
        config.epochs if config.lr_decay else None,
        config.bfloat16 and has_bfloat16(ranks.device),
    )
    optimizer = torch.optim.Adam(groups, fused=True)
    return Learner(model, optimizer, task, negatives, regimen, seed, ranks)


def _plan(config: Config, learner: Learner) -> str:
    ranks, split = learner.ranks, learner.task.split
    return (
        f"Training {config.predictor.name} on {ranks.device.type}"
        + (f" in {ranks.size} processes" if ranks.size > 1 else "")
        + f": {split.train.size(1):,} training, {split.valid.size(1):,} validation "
        f"and {split.test.size(1):,} test edges"
    )


@dataclass(frozen=True)
class _Checkpoints:
    folder: RunFolder
    job: Job
    config: Config
    data: LinkData
    fingerprint: str

    def save(self, event: EpochFinished) -> None:
        # The best model goes first: a job killed between the two files repeats this epoch.
        if event.best_of_all_runs:
            record = asdict(event.record)
            is_tied = self.config.encoder.embedding or self.job.learner.model.own_nodes
            best = {
                "config": self.config.model_dump(mode="json"),
                "num_nodes": self.data.num_nodes,
                "names": self.data.names if is_tied else [],
                "num_sources": self.data.num_sources,
                "kind": self.data.kind if self.config.version > 1 else "undirected",
                "features": self.data.feature_names,
                "model": self.job.run_weights,
                **{key: record[key] for key in ("seed", "best_epoch", "valid", "test")},
            }
            self.folder.save(BEST, best)
        self.folder.save(LAST, {"fingerprint": self.fingerprint, **self.job.state_dict()})


@dataclass(frozen=True)
class _Display:
    """A progress bar on a terminal, and some ten lines for each run in a log."""

    job: Job
    terminal: Terminal
    progress: Progress
    task: TaskID

    def show(self, event: JobEvent) -> None:
        record, epochs, metric = event.record, self.job.epochs, self.job.metric
        title, done = f"run {event.run}/{self.job.runs}", record.epochs_done
        match event:
            case RunStarted(steps_per_epoch=steps):
                if done:
                    self.terminal.say(f"Resuming run {event.run} after epoch {done}")
                self.progress.reset(
                    self.task, total=epochs * steps, completed=done * steps, description=title
                )
            case StepFinished():
                self.progress.advance(self.task)
            case EpochFinished():
                status = (
                    f"{title}, epoch {done}/{epochs}: loss {record.loss_by_epoch[-1]:.4f}, "
                    f"valid {self.job.select} {record.select_by_epoch[-1]:.2%}"
                )
                self.progress.update(self.task, description=status)
                if not self.terminal.is_live and done % max(epochs // 10, 1) == 0:
                    self.terminal.say(status)
            case RunFinished():
                self.terminal.say(
                    f"{title}: best at epoch {record.best_epoch}, with {metric} "
                    f"{record.valid:.2%} in validation and {record.test:.2%} in test"
                )
