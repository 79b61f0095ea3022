"""A finished job as figures, as a table and as a picture."""

import io
import statistics
import warnings
from typing import Any

from .._training.scoring import LIST_METRICS
from ._config import Config
from ._terminal import Terminal, printable

_Results = dict[str, Any]
#: A model is compared with the scorers by this, besides its metric.
_LISTS = next(iter(LIST_METRICS))


def summarize(config: Config, metric: str, select: str, runs: list[dict[str, Any]]) -> _Results:
    scorers = {
        name: [run["baselines"].get(name, {}) for run in runs] for name in runs[0]["baselines"]
    }
    return {
        "data": config.data.name,
        "predictor": config.predictor.name,
        "metric": metric,
        "select": select,
        **_spread("test", [run["test"] for run in runs]),
        **_spread("valid", [run["valid"] for run in runs]),
        "test_metrics": _means([run["test_metrics"] for run in runs]),
        "baselines": {
            name: _spread("test", [own[metric] for own in scores]) | _means(scores)
            for name, scores in scorers.items()
            if metric in scores[0]
        },
        "runs": runs,
    }


def show_results(results: _Results, terminal: Terminal) -> None:
    runs, model = results["runs"], results["predictor"]
    wanted = dict.fromkeys([results["metric"], results["select"], _LISTS, "precision@100"])
    metrics = [name for name in wanted if name in results["test_metrics"]]
    rows = [[model, *(_cell([run["test_metrics"] for run in runs], m) for m in metrics)]]
    for name in runs[0]["baselines"]:
        rows.append([name, *(_cell([run["baselines"][name] for run in runs], m) for m in metrics)])
    title = f"Held-out test links of {results['data']}" + f", {len(runs)} runs" * (len(runs) > 1)
    header = ["method", *(f"{name} %" for name in metrics)]
    terminal.table(title, header, rows, numeric=range(1, len(header)))
    for metric in metrics:
        name, score = _best_scorer(results, metric)
        if metric != "precision@100" and score > (own := results["test_metrics"][metric]):
            terminal.warn(
                f"{name}, which needs no training, beats the model by {metric}: {score:.2%} "
                f"against {own:.2%}"
            )


def draw_curves(results: _Results) -> bytes:
    """A PNG of each run's loss and validation score, with a dot at the selected epoch, and of the
    test scores of the model and the scorers."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    figure = Figure(figsize=(13, 3.6), dpi=120, layout="constrained")
    title = f"{results['predictor']} on {printable(results['data'])}"
    figure.suptitle(title, parse_math=False, usetex=False)
    loss, valid, test = figure.subplots(1, 3)
    for run in results["runs"]:
        epochs = range(1, len(run["loss_by_epoch"]) + 1)
        loss.plot(epochs, run["loss_by_epoch"], marker="." if len(epochs) < 3 else "")
        best, label = [run["best_epoch"] - 1], f"seed {run['seed']}"
        valid.plot(epochs, run["select_by_epoch"], "-o", markevery=best, label=label)
    for axes, label in ((loss, "training loss"), (valid, f"validation {results['select']}")):
        axes.set(xlabel="epoch", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
    if len(results["runs"]) <= 10:
        valid.legend(loc="lower right", fontsize="small")

    metric = _LISTS if _LISTS in results["test_metrics"] else results["metric"]
    bars = sorted(
        [(results["test_metrics"][metric], results["predictor"], "C0")]
        + [(score, name, "0.7") for name, score in _scorers(results, metric).items()]
    )
    scores, names, colors = zip(*bars, strict=True)
    test.bar_label(test.barh(names, scores, color=colors), fmt="{:.1%}", padding=2, size="small")
    test.set(xlabel=f"test {metric}", xmargin=0.2)
    for axis in valid.yaxis, test.xaxis:
        axis.set_major_formatter(PercentFormatter(1))
    with io.BytesIO() as picture, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # from a file's name in the title
        figure.savefig(picture, format="png")
        return picture.getvalue()


def _scorers(results: _Results, metric: str) -> dict[str, float]:
    """The mean of each scorer that all runs have measured by this metric."""
    runs = [run["baselines"] for run in results["runs"]]
    means = {name: _means([run.get(name, {}) for run in runs]) for name in runs[0]}
    return {name: own[metric] for name, own in means.items() if metric in own}


def _best_scorer(results: _Results, metric: str) -> tuple[str, float]:
    return max(_scorers(results, metric).items(), key=lambda item: item[1], default=("", 0.0))


def _cell(runs: list[dict[str, float]], metric: str) -> str:
    if not all(metric in run for run in runs):
        return ""
    mean, deviation = _spread("", [100 * run[metric] for run in runs]).values()
    return f"{mean:.2f}" + f" ± {deviation:.2f}" * (len(runs) > 1)


def _means(runs: list[dict[str, float]]) -> dict[str, float]:
    """A run that began in the first format lacks the list metrics."""
    shared = [metric for metric in runs[0] if all(metric in run for run in runs)]
    return {metric: statistics.fmean(run[metric] for run in runs) for metric in shared}


def _spread(part: str, values: list[float]) -> dict[str, float]:
    deviation = statistics.stdev(values) if len(values) > 1 else 0.0
    return {f"{part}_mean": statistics.fmean(values), f"{part}_std": deviation}
