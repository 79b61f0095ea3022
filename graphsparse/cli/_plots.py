"""The picture of evaluate: how precision falls as lists grow."""

import io
import warnings
from collections.abc import Mapping

from .._predictors.list_trial import ListScores
from ..scorers._named import NAMED
from ._terminal import printable

#: Among fewer of the best pairs, precision is mostly luck.
_SHORTEST = 10


def draw_precision(title: str, lists: Mapping[str, ListScores], form: str) -> bytes:
    """`form` is "png", "svg" or "pdf". What was learned gets a heavier line than a scorer."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter, ScalarFormatter

    figure = Figure(figsize=(11, 4.2), dpi=120, layout="constrained")
    figure.suptitle(printable(title), parse_math=False, usetex=False)
    own, overall = figure.subplots(1, 2)
    for i, (name, scores) in enumerate(lists.items()):
        width, dashes = 1.3 if name in NAMED else 2.6, "-" if i < 10 else "--"  # ten colours
        own.plot(range(1, len(scores.per_source) + 1), scores.per_source, dashes, linewidth=width)
        lengths = range(_SHORTEST, len(scores.overall) + 1)
        overall.plot(lengths, scores.overall[_SHORTEST - 1 :], dashes, linewidth=width)
    own.set(title="Each source that has a held-out link", xlabel="length of its list")
    own.xaxis.set_major_locator(MaxNLocator(integer=True))
    overall.set(title="All sources together", xlabel="number of best pairs", xscale="log")
    overall.xaxis.set_major_formatter(ScalarFormatter())
    for axes in own, overall:
        axes.set(ylabel="precision", ylim=(0, None))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
    names = map(printable, lists)
    legend = figure.legend(own.lines, [*names], loc="outside right center", frameon=False)
    for text in legend.get_texts():
        text.set(parse_math=False, usetex=False)
    with io.BytesIO() as picture, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # from a file's name
        figure.savefig(picture, format=form)
        return picture.getvalue()
