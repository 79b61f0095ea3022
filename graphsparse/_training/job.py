"""A training job: several runs, each selected on validation and saved after every epoch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..cli._config import Config
from ..cli._data import Graph, load_graph
from ..cli._report import draw_curves, show_results, summarize
from ..cli._run_folder import BEST, CURVES, LAST, RunFolder
from ..cli._terminal import Terminal
from .ranks import Ranks
from .scoring import measure, measure_heuristics, reported_metrics
from .trainer import Trainer


def train(
    config: Config,
    output: Path,
    ranks: Ranks,
    terminal: Terminal,
    *,
    resume: bool = False,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Fills the run folder `output`, and returns the content of its results.json."""
    folder = RunFolder(output)
    ranks.from_leader(lambda: folder.check(config, resume, overwrite))
    with ranks.one_first():
        graph = load_graph(config.data, terminal)
    # What the data or the model can object to comes out before the folder is touched.
    trainer = Trainer(config, graph, config.seed, ranks)
    metrics = reported_metrics(config.metric or graph.metric, trainer.split)
    fingerprint = graph.fingerprint()
    saved = ranks.from_leader(lambda: folder.open(config, fingerprint, resume))

    job = _Job(
        config, graph, folder, terminal, metrics, fingerprint, saved["runs"] if saved else []
    )
    terminal.say(
        f"Training {config.predictor.kind} on {ranks.device.type}"
        + (f" in {ranks.size} processes" if ranks.size > 1 else "")
        + f": {trainer.split.train.size(1):,} training, {trainer.split.valid.size(1):,} validation "
        f"and {trainer.split.test.size(1):,} test edges"
    )
    for run in range(max(len(job.runs) - 1, 0), config.runs):
        if run > 0:
            trainer = Trainer(config, graph, config.seed + run, ranks)
        if saved and run < len(job.runs):
            trainer.model.load_state_dict(saved["model"])
            trainer.optimizer.load_state_dict(saved["optimizer"])
            terminal.say(
                f"Resuming run {run + 1} after epoch {len(job.runs[run]['loss_by_epoch'])}"
            )
        else:
            job.begin_run(trainer)
        job.finish_run(trainer)

    results = summarize(config, metrics[0], job.runs)
    if ranks.is_leader:
        folder.write(CURVES, draw_curves(results))
        folder.save_results(results)
    show_results(results, terminal)
    return results


@dataclass(frozen=True)
class _Job:
    config: Config
    graph: Graph
    folder: RunFolder
    terminal: Terminal
    #: The first one selects the model.
    metrics: list[str]
    fingerprint: str
    #: A record for each run so far, as results.json shows it. All ranks hold the same.
    runs: list[dict[str, Any]]

    def begin_run(self, trainer: Trainer) -> None:
        split = trainer.split
        baselines = measure_heuristics(trainer.adj, split.test, split.test_neg, self.metrics)
        self.runs.append(
            {
                "seed": trainer.seed,
                "best_epoch": 0,
                "valid": -1.0,
                "test": 0.0,
                "test_metrics": {},
                "baselines": baselines,
                "loss_by_epoch": [],
                "valid_by_epoch": [],
            }
        )

    def finish_run(self, trainer: Trainer) -> None:
        record, epochs, metric = self.runs[-1], self.config.epochs, self.metrics[0]
        done, steps = len(record["loss_by_epoch"]), len(trainer.batches(0))
        title = f"run {len(self.runs)}/{self.config.runs}"
        with self.terminal.progress() as progress:
            task = progress.add_task(title, total=epochs * steps, completed=done * steps)
            for epoch in range(done + 1, epochs + 1):
                loss = trainer.train_epoch(epoch, lambda: progress.advance(task))
                valid = measure(
                    metric, *trainer.score(trainer.split.valid, trainer.split.valid_neg)
                )
                self._record_epoch(trainer, loss, valid)
                status = (
                    f"{title}, epoch {epoch}/{epochs}: loss {loss:.4f}, valid {metric} {valid:.2%}"
                )
                progress.update(task, description=status)
                if not self.terminal.is_live and epoch % max(epochs // 10, 1) == 0:
                    self.terminal.say(status)
        self.terminal.say(
            f"{title}: best at epoch {record['best_epoch']}, with {metric} {record['valid']:.2%} "
            f"in validation and {record['test']:.2%} in test"
        )

    def _record_epoch(self, trainer: Trainer, loss: float, valid: float) -> None:
        record, best_of_all = self.runs[-1], valid > max(run["valid"] for run in self.runs)
        record["loss_by_epoch"].append(loss)
        record["valid_by_epoch"].append(valid)
        if valid > record["valid"]:
            scores = trainer.score(trainer.split.test, trainer.split.test_neg)
            test = {metric: measure(metric, *scores) for metric in self.metrics}
            epoch = len(record["loss_by_epoch"])
            record.update(
                best_epoch=epoch, valid=valid, test=test[self.metrics[0]], test_metrics=test
            )
        if not trainer.ranks.is_leader:
            return
        # The best model goes first: a job killed between the two files repeats this epoch.
        model = {name: tensor.cpu() for name, tensor in trainer.model.state_dict().items()}
        if best_of_all:
            self.folder.save(
                BEST,
                {
                    "config": self.config.model_dump(mode="json"),
                    "num_nodes": self.graph.num_nodes,
                    "names": self.graph.names if self.config.encoder.embedding else [],
                    "num_sources": self.graph.num_sources,
                    "model": model,
                    **{key: record[key] for key in ("seed", "best_epoch", "valid", "test")},
                },
            )
        progress = {"fingerprint": self.fingerprint, "runs": self.runs, "model": model}
        self.folder.save(LAST, {**progress, "optimizer": trainer.optimizer.state_dict()})
