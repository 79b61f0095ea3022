"""A picture of how precision falls as lists grow."""

import io
import os
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..scorers._named import NAMED
from .list_evaluation import ListResult

#: Among fewer of the best pairs, precision is mostly luck.
_SHORTEST = 10
LONGEST = 1000


def picture_format(path: str | os.PathLike[str]) -> str:
    if (ending := Path(path).suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise ValueError(f"plot= must end in .png, .svg or .pdf, got {path}")
    return ending[1:]


def draw_precision(title: str, lists: Mapping[str, ListResult], form: str) -> bytes:
    """`form` is "png", "svg" or "pdf". What was learned gets a heavier line than a scorer."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter, ScalarFormatter

    figure = Figure(figsize=(11, 4.2), dpi=120, layout="constrained")
    figure.suptitle(title, parse_math=False, usetex=False)
    own, overall = figure.subplots(1, 2)
    for i, (name, result) in enumerate(lists.items()):
        width, dashes = 1.3 if name in NAMED else 2.6, "-" if i < 10 else "--"  # ten colours
        by_rank = np.bincount(result.hits.rank, minlength=min(result.k, LONGEST))
        hits = by_rank / len(result.hits.wanted)
        for axes, right, start in (own, hits, 0), (overall, result.overall, _SHORTEST - 1):
            lengths = np.arange(1, len(right) + 1)
            axes.plot(lengths[start:], (right.cumsum() / lengths)[start:], dashes, linewidth=width)
    own.set(title="Each source that has a held-out link", xlabel="length of its list")
    own.xaxis.set_major_locator(MaxNLocator(integer=True))
    overall.set(title="All sources together", xlabel="number of best pairs", xscale="log")
    overall.xaxis.set_major_formatter(ScalarFormatter())
    for axes in own, overall:
        axes.set(ylabel="precision", ylim=(0, None))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
    legend = figure.legend(own.lines, [*lists], loc="outside right center", frameon=False)
    for text in legend.get_texts():
        text.set(parse_math=False, usetex=False)
    with io.BytesIO() as picture, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # from a file's name
        figure.savefig(picture, format=form)
        return picture.getvalue()
