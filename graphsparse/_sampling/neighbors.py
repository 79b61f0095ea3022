"""Sampling each row's neighbours."""

from typing import cast

import torch
from torch import Tensor

from .._graph import patterns
from .._graph.arguments import UNLIMITED, as_count, as_rows, draw_seed
from .._graph.containers import Adjacency
from .._graph.eager import eager
from .._graph.link_rows import as_before, link_rows
from .._graph.links import pattern_of, pointers
from .._graph.view import View, trust, view
from .._kernels import Draw, Pattern, Rows

__all__ = ["sample_neighbors"]

#: Draws with replacement are made one by one, so a stray huge count would never return.
_MAX_DRAWS = 2**31
#: Rows as of a time are copied about this many entries at a time.
_GROUP = 1 << 22


@eager
def sample_neighbors(
    adj: Adjacency,
    num_neighbors: int,
    *,
    rows: Tensor | None = None,
    before: Tensor | None = None,
    replace: bool = False,
    weighted: bool | None = None,
    reweight: bool = False,
    generator: torch.Generator | None = None,
) -> Adjacency:
    """A random `num_neighbors` entries of each row, with their column ids, values and gradients.

    Uniform sampling costs time in proportion to the result; weighted sampling reads the rows.

    Args:
        adj: `[M, N]`.
        num_neighbors: without replacement, shorter rows stay whole, and -1 takes all.
        rows: `[B]` rows to sample, in order; a repeated row is sampled anew.
        before: a time for each row, which then has only the events strictly before it. That reads
            the rows, and their values carry no gradient.
        replace: every non-empty row gets `num_neighbors` draws, and an entry holds its value times
            the number of its draws.
        weighted: draw by value, as `torch.multinomial` does. Zero weights are never kept; negative,
            infinite and NaN ones raise. By default, only on a weighted `Graph`.
        reweight: scale the values so that the expected result is `adj`, entry by entry. The scale
            carries no gradient.
        generator: the source of randomness.

    Returns:
        An adjacency of the shape of `adj`, or `[B, N]` with `rows`.

    >>> sample_neighbors(torch.ones(1, 10).to_sparse(), 4, reweight=True).values()
    tensor([2.5000, 2.5000, 2.5000, 2.5000])
    """
    graph = view(adj)
    count = as_draws(num_neighbors, "num_neighbors", replace)
    if rows is not None:
        rows = as_rows(rows, "rows", graph.shape[0], graph.device)
    weighted = graph.weighted if weighted is None else weighted
    if (times := as_before(graph, before, graph.shape[0] if rows is None else len(rows))) is None:
        return graph.wrap(_sample(graph, rows, count, replace, weighted, reweight, generator))

    rows = torch.arange(graph.shape[0], device=graph.device) if rows is None else rows
    weighted = weighted and graph.weighted
    index, samples = link_rows(graph, merged=True, loops=True), []
    rows = index.rows_of(rows, 0, graph.backend.find)
    done = patterns.degrees(index.pattern, rows).cumsum(0) // _GROUP
    sizes = done.unique_consecutive(return_counts=True)[1].tolist() or [0]
    for part, own in zip(rows.split(sizes), times.split(sizes), strict=True):
        rowptr, col, weights = graph.backend.follow(index, part, own)
        weights = None if weights is None else weights.to(cast(Tensor, graph.values()).dtype)
        early = graph.wrap(Rows(rowptr, col.sub_(graph.split), weights))
        trust(early, pattern_of(rowptr, col, graph.shape[1]))
        samples.append(_sample(view(early), None, count, replace, weighted, reweight, generator))
    rowptrs, cols, values = zip(*samples, strict=True)
    rowptr = pointers(torch.cat([ptr.diff() for ptr in rowptrs]))
    return graph.wrap(
        Rows(rowptr, torch.cat(cols), None if values[0] is None else torch.cat(values))
    )


def _sample(
    graph: View,
    chosen: Tensor | None,
    count: int,
    replace: bool,
    weighted: bool,
    reweight: bool,
    generator: torch.Generator | None,
) -> Rows:
    """From the chosen rows, or all."""
    rows = torch.arange(graph.shape[0], device=graph.device) if chosen is None else chosen
    no_values = graph.values(rows[:0])  # tells whether there are any, and their dtype
    has_values = no_values is not None
    pattern, values, weights = graph.pattern, None, None
    if weighted and has_values:
        pattern, values, weights = _positive_part(graph, chosen)
        rows = torch.arange(len(rows), device=graph.device)
    replace = replace and count != UNLIMITED
    draw = Draw(count, replace, reweight=reweight, weights=weights, positions=has_values)
    if replace or reweight:
        draw = draw._replace(factor_dtype=factor_dtype(no_values))
    sample, positions = graph.backend.sample(pattern, rows, draw, draw_seed(generator))
    if positions is not None:
        values = graph.values(positions) if values is None else values.index_select(0, positions)
    return sample._replace(values=scaled(values, sample.values, reweight))


def as_draws(value: int, name: str, replace: bool) -> int:
    count = as_count(value, name, minimum=-1)
    if replace and count > _MAX_DRAWS:
        raise ValueError(f"{name} must be at most 2**31 with replacement, got {value}")
    return UNLIMITED if count == -1 else count


def factor_dtype(values: Tensor | None) -> torch.dtype:
    """float32 where that is all the precision that the scaled values will have."""
    dtype = torch.get_default_dtype() if values is None else values.dtype
    return torch.float32 if dtype.is_floating_point and dtype.itemsize <= 4 else torch.float64


def scaled(values: Tensor | None, factors: Tensor | None, reweight: bool) -> Tensor | None:
    """`values * factors`, where None stands for ones. Counts of draws keep integers whole."""
    if values is None or factors is None:
        return factors if values is None else values
    dtype = values.dtype
    if not (dtype.is_floating_point or dtype.is_complex):
        dtype = torch.get_default_dtype() if reweight else torch.int64
        factors = factors if reweight else factors.long()
    return (values * factors.view(-1, *[1] * (values.dim() - 1))).to(dtype)


def check_weight_kind(values: Tensor) -> None:
    if values.dim() != 1 or values.is_complex():
        raise ValueError(
            "weighted sampling needs one real number in each entry, "
            f"got {values.dtype} values of shape {list(values.shape)}"
        )


def bad_weight(
    pattern: Pattern, weights: Tensor, at: int, rows: Tensor | None = None
) -> ValueError:
    """The error for the weight at a position. `rows` are the ids of the pattern's rows."""
    row = int(torch.searchsorted(pattern.rowptr, at, right=True)) - 1
    return ValueError(
        "weighted sampling needs finite weights that are not negative, but "
        f"adj[{row if rows is None else int(rows[row])}, {int(pattern.col[at])}] "
        f"is {float(weights[at]):g}"
    )


def checked_weights(pattern: Pattern, values: Tensor, rows: Tensor | None = None) -> Tensor:
    """A float64 copy of the values, which are fit to draw by."""
    check_weight_kind(values)
    weights = values.detach().to(torch.float64, copy=True).contiguous()
    lowest, highest = weights.aminmax() if len(weights) else (1, 1)
    if not (lowest >= 0 and highest < torch.inf):
        at = int((~((weights >= 0) & weights.isfinite())).nonzero()[0])
        raise bad_weight(pattern, weights, at, rows)
    return weights


def _positive_part(graph: View, rows: Tensor | None) -> tuple[Pattern, Tensor, Tensor]:
    """The given rows' entries of positive weight: their pattern, values and float64 weights."""
    pattern, backend, positions = graph.pattern, graph.backend, None
    if rows is not None:
        taken, positions = backend.sample(pattern, rows, Draw(UNLIMITED), 0)
        shape = len(rows), graph.shape[1]
        pattern = Pattern(taken.rowptr, taken.col.to(pattern.col.dtype), shape)
    values = cast(Tensor, graph.values(positions))
    weights = checked_weights(pattern, values, rows)
    if len(weights) and weights.min() == 0:
        positive = weights > 0
        pattern = backend.delete(pattern, (~positive).nonzero().flatten(), None)[0]
        values, weights = values[positive], weights[positive]
    return pattern, values, weights
