"""The train command: shows a job's events as lines, and its results as a table."""

import statistics
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from rich.progress import Progress, TaskID

from .. import runs
from ..distributed import join_ranks
from ..runs._split_file import read_split
from ._data import load_data, relaying
from ._terminal import Terminal


def run_train(config: Any, output: Path, device: str, *, resume: bool, overwrite: bool) -> None:
    with join_ranks(device) as ranks:
        terminal = Terminal(quiet=not ranks.is_leader)
        where = ranks.device.type + (f" in {ranks.size} processes" if ranks.size > 1 else "")
        with relaying(terminal), terminal.progress() as progress:
            results = runs.train(
                config,
                output,
                partial(_load, terminal),
                device=ranks.device,
                resume=resume,
                overwrite=overwrite,
                callback=_Display(config, where, terminal, progress).show,
            )
        _show_results(results, terminal)
        terminal.say(f"Wrote {output}")


def _load(terminal: Terminal, config: Any) -> Any:
    data = load_data(config.data, terminal, across=None)
    if config.data.split is None:
        return data
    return replace(data, official_split=read_split(config.data.split, data, config.data.repeats))


@dataclass
class _Display:
    """A progress bar on a terminal, and some ten lines for each run in a log."""

    config: Any
    where: str
    terminal: Terminal
    progress: Progress
    task: TaskID | None = None

    def show(self, event: runs.Event) -> None:
        record, epochs, say = event.record, self.config.epochs, self.terminal.say
        title, done = f"run {event.run}/{self.config.runs}", record.epochs_done
        if self.task is None:
            self.task, split = self.progress.add_task(""), event.split
            say(
                f"Training {self.config.predictor.name} on {self.where}: "
                f"{split.train.size(1):,} training, {split.valid.size(1):,} validation and "
                f"{split.test.size(1):,} test edges"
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
    """None, unless every run has one."""
    return [own[metric] for own in by_run] if all(metric in own for own in by_run) else []


def _cell(values: list[float]) -> str:
    if len(values) > 1:
        return f"{100 * statistics.fmean(values):.2f} ± {100 * statistics.stdev(values):.2f}"
    return f"{100 * values[0]:.2f}" if values else ""
