"""The train command: shows a job's events as lines, and its results as a table."""

import statistics
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.progress import Progress, TaskID

from .. import LinkSplit, runs
from ..distributed import join_ranks
from ._data import describe, describe_features, relaying
from ._terminal import Terminal, counted


def run_train(config: Any, output: Path, device: str, *, resume: bool, overwrite: bool) -> None:
    with join_ranks(device) as ranks:
        terminal = Terminal(quiet=not ranks.is_leader)
        where = ranks.device.type + (f" in {ranks.size} processes" if ranks.size > 1 else "")
        with terminal.progress() as progress, relaying(terminal), ExitStack() as contexts:
            show = _Display(config, where, terminal, progress, contexts).show
            results = runs.train(
                config,
                output,
                device=ranks.device,
                resume=resume,
                overwrite=overwrite,
                callback=show,
            )
        _show_results(results, terminal)
        terminal.say(f"Wrote {output}")


@dataclass
class _Display:
    """A progress bar on a terminal, and some ten lines for each run in a log."""

    config: Any
    where: str
    terminal: Terminal
    progress: Progress
    contexts: ExitStack
    task: TaskID | None = None

    def show(self, event: runs.Event) -> None:
        data, edges, features = self.config.data, event.edges, event.features
        if event.record is not None and event.split is not None:
            self._show_run(event, event.record, event.split)
        elif event.stage == "edges" and data.edges is not None:
            describe(edges, data.name, self.terminal)
            self.contexts.enter_context(relaying(self.terminal, "--feature-option"))
        elif event.stage == "features" and data.edges is None:
            self.terminal.say(
                f"{data.name}: {counted(edges.num_nodes, 'node')}, "
                f"{counted(edges.num_edges, 'training edge' if data.is_ogb else 'edge')}, "
                f"{counted(len(features), 'feature')}"
            )
        elif features:
            describe_features(features, data.features, self.terminal)

    def _show_run(self, event: runs.Event, record: Any, split: LinkSplit) -> None:
        epochs, say = self.config.epochs, self.terminal.say
        title, done = f"run {event.run}/{self.config.runs}", record.epochs_done
        if self.task is None:
            self.task = self.progress.add_task("")
            is_timed = (
                event.edges.links.time is not None
                and self.config.data.by_time is not False
                and not self.config.data.split
            )
            say(
                f"Training {self.config.predictor.name} on {self.where}: "
                f"{split.train.size(1):,} training, {split.valid.size(1):,} validation and "
                f"{split.test.size(1):,} test edges{', split by time' if is_timed else ''}"
            )
        match event.stage:
            case "start":
                if done:
                    say(f"Resuming run {event.run} after epoch {done}")
                total, completed = epochs * event.steps, done * event.steps
                self.progress.reset(self.task, total=total, completed=completed, description=title)
            case "step":
                self.progress.advance(self.task)
            case "epoch":
                status = (
                    f"{title}, epoch {done}/{epochs}: loss {record.loss_by_epoch[-1]:.4f}, "
                    f"valid {event.select} {record.select_by_epoch[-1]:.2%}"
                )
                self.progress.update(self.task, description=status)
                if not self.terminal.is_live and done % max(epochs // 10, 1) == 0:
                    say(status)
            case "end":
                say(
                    f"{title}: best at epoch {record.best_epoch}, with {event.metric} "
                    f"{record.valid:.2%} in validation and {record.test:.2%} in test"
                )


def _show_results(results: dict[str, Any], terminal: Terminal) -> None:
    records = results["runs"]
    wanted = dict.fromkeys([results["metric"], results["select"], "recall@10", "precision@100"])
    metrics = [name for name in wanted if name in results["test_metrics"]]
    scorers = {
        name: [own["baselines"][name] for own in records] for name in records[0]["baselines"]
    }
    methods = [(results["predictor"], [own["test_metrics"] for own in records]), *scorers.items()]
    title = f"Held-out test links of {results['data']}"
    terminal.table(
        f"{title}, {len(records)} runs" if len(records) > 1 else title,
        ["method", *(f"{name} %" for name in metrics)],
        [[name, *(_cell(_values(own, metric)) for metric in metrics)] for name, own in methods],
        numeric=range(1, len(metrics) + 1),
    )
    for metric in metrics:
        means = {k: statistics.fmean(_values(own, metric) or [0]) for k, own in scorers.items()}
        best, model = max(means, key=means.__getitem__), results["test_metrics"][metric]
        if metric != "precision@100" and means[best] > model:
            terminal.warn(
                f"{best}, which needs no training, beats the model by {metric}: "
                f"{means[best]:.2%} against {model:.2%}"
            )


def _values(by_run: list[dict[str, float]], metric: str) -> list[float]:
    """Empty, unless every run has one."""
    return [own[metric] for own in by_run] if all(metric in own for own in by_run) else []


def _cell(values: list[float]) -> str:
    if len(values) > 1:
        return f"{100 * statistics.fmean(values):.2f} ± {100 * statistics.stdev(values):.2f}"
    return f"{100 * values[0]:.2f}" if values else ""
