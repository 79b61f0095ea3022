"""A finished job as figures, as a table and as a picture."""

import io
import statistics
import warnings
from typing import Any

from .._training.scoring import HEURISTICS
from ._config import Config
from ._terminal import Terminal, printable


def summarize(config: Config, metric: str, runs: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "data": config.data.name,
        "predictor": config.predictor.kind,
        "metric": metric,
        **_spread("test", [run["test"] for run in runs]),
        **_spread("valid", [run["valid"] for run in runs]),
        "baselines": {
            method: _spread("test", [run["baselines"][method][metric] for run in runs])
            for method in HEURISTICS
        },
        "runs": runs,
    }


def show_results(results: dict[str, Any], terminal: Terminal) -> None:
    count = len(results["runs"])
    rows = [
        (
            name,
            f"{100 * score['test_mean']:.2f}" + f" ± {100 * score['test_std']:.2f}" * (count > 1),
        )
        for name, score in {results["predictor"]: results, **results["baselines"]}.items()
    ]
    title = f"Held-out test links of {results['data']}" + f", {count} runs" * (count > 1)
    terminal.table(title, ("method", f"{results['metric']} %"), rows, numeric=range(1, 2))


def draw_curves(results: dict[str, Any]) -> bytes:
    """A PNG of each run's loss and validation score, with a dot at the selected epoch."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(9, 3.6), dpi=120, layout="constrained")
    title = f"{results['predictor']} on {printable(results['data'])}"
    figure.suptitle(title, parse_math=False, usetex=False)
    loss, valid = figure.subplots(1, 2)
    for run in results["runs"]:
        epochs = range(1, len(run["loss_by_epoch"]) + 1)
        loss.plot(epochs, run["loss_by_epoch"], marker="." if len(epochs) < 3 else "")
        best = [run["best_epoch"] - 1]
        valid.plot(epochs, run["valid_by_epoch"], "-o", markevery=best, label=f"seed {run['seed']}")
    for axes, label in ((loss, "training loss"), (valid, f"validation {results['metric']}")):
        axes.set(xlabel="epoch", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
    if len(results["runs"]) <= 10:
        valid.legend(loc="lower right", fontsize="small")
    with io.BytesIO() as picture, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # from a file's name in the title
        figure.savefig(picture, format="png")
        return picture.getvalue()


def _spread(part: str, values: list[float]) -> dict[str, float]:
    deviation = statistics.stdev(values) if len(values) > 1 else 0.0
    return {f"{part}_mean": statistics.fmean(values), f"{part}_std": deviation}
