"""A finished job as figures and as a picture."""

import io
import statistics
import warnings
from typing import Any

from ._config import Config

Results = dict[str, Any]


def summarize(config: Config, metric: str, select: str, runs: list[dict[str, Any]]) -> Results:
    return {
        "data": config.data.name,
        "predictor": config.predictor.name,
        "metric": metric,
        "select": select,
        **_spread("test", [run["test"] for run in runs]),
        **_spread("valid", [run["valid"] for run in runs]),
        "test_metrics": _means([run["test_metrics"] for run in runs]),
        "baselines": {
            name: _spread("test", [run["baselines"][name][metric] for run in runs]) | means
            for name, means in _scorers(runs).items()
            if metric in means
        },
        "runs": runs,
    }


def draw_curves(results: Results) -> bytes:
    """A PNG of each run's loss and validation score, with a dot at the selected epoch, and of the
    test scores of the model and the scorers."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    figure = Figure(figsize=(13, 3.6), dpi=120, layout="constrained")
    # A file's name may hold bytes that are no text.
    title = f"{results['predictor']} on {results['data']}".encode(errors="replace").decode()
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

    metric = "recall@10" if "recall@10" in results["test_metrics"] else results["metric"]
    bars = [(results["test_metrics"][metric], results["predictor"], "C0")]
    bars += [
        (own[metric], k, "0.7") for k, own in _scorers(results["runs"]).items() if metric in own
    ]
    scores, names, colors = zip(*sorted(bars), strict=True)
    test.bar_label(test.barh(names, scores, color=colors), fmt="{:.1%}", padding=2, size="small")
    test.set(xlabel=f"test {metric}", xmargin=0.2)
    for axis in valid.yaxis, test.xaxis:
        axis.set_major_formatter(PercentFormatter(1))
    with io.BytesIO() as picture, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # from a file's name in the title
        figure.savefig(picture, format="png")
        return picture.getvalue()


def _scorers(runs: list[dict[str, Any]]) -> dict[str, dict[str, float]]:
    names = runs[0]["baselines"]
    return {name: _means([run["baselines"][name] for run in runs]) for name in names}


def _means(runs: list[dict[str, float]]) -> dict[str, float]:
    """Of the metrics that every run has."""
    shared = [metric for metric in runs[0] if all(metric in run for run in runs)]
    return {metric: statistics.fmean(run[metric] for run in runs) for metric in shared}


def _spread(part: str, values: list[float]) -> dict[str, float]:
    deviation = statistics.stdev(values) if len(values) > 1 else 0.0
    return {f"{part}_mean": statistics.fmean(values), f"{part}_std": deviation}
