"""Scores from a pair's common neighbours and its two degrees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Self, cast

import torch
from torch import Tensor

from .._graph import patterns
from .._graph.arguments import UNLIMITED
from .._graph.autograd import row_ids
from .._graph.links import segment_sums
from .._graph.network import between_rows, degrees_less, network, of_degrees, own_weights
from .._kernels import Pattern, backend_for
from .._kernels.interface.relations import Batch
from .._kernels.interface.walks import Network, Ranked, Ranking, Series, Steps
from ._scorer import Query, Scorer, finite
from ._sharded import from_shards

#: A formula sees about this many candidates at a time.
_GROUP = 1 << 19


def total_alone(total: Tensor, d_u: Tensor, d_v: Tensor) -> Tensor:
    """The formula that kernels rank by without calling it."""
    return total


def over_union(total: Tensor, d_u: Tensor, d_v: Tensor) -> Tensor:
    """Jaccard's, which kernels know too. Products of weights can exceed their sums, and the maximum
    then holds the score at 1."""
    return total / torch.maximum(d_u + d_v - total, total)


@dataclass(frozen=True, repr=False)
class Local(Scorer):
    """A formula of your own over common neighbours.

    `total` is the sum of `A[u, w] * A[w, v] * weight(d_w)` over the common neighbours w. On a
    directed Graph those lie on a path u -> w -> v, `d_v` is the in-degree, and the others are
    out-degrees. A bare adjacency compares the rows u and v, and `d_w` counts the column w.
    Whatever comes out infinite or NaN, as a division by zero does, counts as 0.

    Args:
        formula: `formula(total, d_u, d_v)`, element by element on float64 tensors.
        weight: `weight(d_w)`, likewise; by default 1.

    >>> import graphsparse as gs
    >>> sorensen = Local(lambda total, d_u, d_v: 2 * total / (d_u + d_v))
    >>> adj = gs.from_edge_index(torch.tensor([[0, 1, 0], [2, 2, 3]]), 4, undirected=True)
    >>> gs.link_scores(adj, torch.tensor([[0], [1]]), sorensen)
    tensor([0.6667])
    """

    formula: Callable[[Tensor, Tensor, Tensor], Tensor]
    weight: Callable[[Tensor], Tensor] | None = None

    #: A user's function may close over something that changes, so its results are not kept.
    _is_pure: ClassVar[bool] = False
    _reads_total: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for name, function in ("formula", self.formula), ("weight", self.weight or abs):
            if not callable(function):
                raise TypeError(f"{name} must be a function of tensors, got {function!r}")

    def __repr__(self) -> str:
        """Without addresses: a PyG dataset compares the `repr` of its transforms between runs."""
        functions = filter(None, (self.formula, self.weight))
        return f"Local({', '.join(getattr(f, '__name__', type(f).__name__) for f in functions)})"

    def _crosses_sides(self) -> bool:
        return False

    def _score(self, query: Query, source: Tensor, target: Tensor) -> Tensor:
        return self._score_all([self], query, source, target)[0]

    @classmethod
    def _score_all(
        cls, scorers: Sequence[Self], query: Query, source: Tensor, target: Tensor
    ) -> list[Tensor]:
        by_weight = {scorer.weight: scorer for scorer in scorers if scorer._reads_total}
        if query.graph.is_remote:
            parts = from_shards
        elif query.before is not None:
            parts = _from_events
        elif query.graph.kind == "directed" or query.graph.weighted or query.patched:
            parts = _from_walks
        else:
            parts = _from_sets
        totals, degrees = parts(by_weight, query, source, target)
        ends = () if all(s.formula is total_alone for s in scorers) else degrees()
        unread = None if all(s._reads_total for s in scorers) else torch.zeros_like(ends[0])
        return [s._apply(totals[s.weight] if s._reads_total else unread, *ends) for s in scorers]

    def _rank(self, query: Query, sources: Tensor, ranking: Ranking) -> Ranked:
        graph = query.graph
        by_rows = graph.kind is None and not graph.pattern.cached(patterns.is_symmetric)
        net = between_rows(graph.pattern) if by_rows else query.patched or network(graph)
        series, ones = self._series(net, query), net.out.degree.new_ones(len(sources))
        if self.formula is total_alone or len(sources) == 0:
            return graph.backend.walk_ranks(net, sources, series, (ones, None), ranking)
        if self.formula is over_union:
            degrees = net.out.degree[sources], net.into.degree
            ranking = ranking._replace(over_union=True)
            return graph.backend.walk_ranks(net, sources, series, degrees, ranking)

        # Any other formula needs all of a source's candidates, so sources go in groups.
        pieces, reach = [], net.out.whole.cached(_two_step_reach)[sources].cumsum(0)
        bounds = torch.arange(0, int(reach[-1]) + 1, _GROUP, device=reach.device)
        cuts = torch.searchsorted(reach, bounds)
        for start, stop in pairwise([*cuts.unique().tolist(), len(sources)]):
            ends, everything = (ones[start:stop], None), ranking._replace(k=None)
            found = graph.backend.walk_ranks(net, sources[start:stop], series, ends, everything)
            d_u = net.out.degree[sources[start:stop]].repeat_interleave(found.counts)
            scores = self._apply(found.scores, d_u, net.into.degree.index_select(0, found.targets))
            pieces.append(graph.backend.best_of(found._replace(scores=scores), ranking.k or 0))
        return Ranked(*map(torch.cat, zip(*pieces, strict=True)))

    def _series(self, net: Network, query: Query) -> Series:
        if self.weight is None:
            none = net.out.degree.new_empty(0, net.size)
            return Series((0.0, 1.0), none, (-1,), False, query.cap, query.seed)
        weights = of_degrees(net.out, self._weigh, self._is_pure)
        signed = not self._is_pure and bool(weights.signbit().any())
        return Series((0.0, 1.0), weights[None], (0,), signed, query.cap, query.seed)

    def _weigh(self, degrees: Tensor) -> Tensor:
        return _evaluated(self.weight, "weight", degrees)

    def _apply(self, total: Any, *degrees: Tensor) -> Tensor:
        if self.formula is total_alone:
            return total
        if self._is_pure:
            return finite(self.formula(total, *degrees))
        return _evaluated(self.formula, "formula", total, *degrees)


class BuiltIn(Local):
    _is_pure = True


class OfDegrees(BuiltIn):
    _reads_total = False


@torch.no_grad()
def _evaluated(function: Any, name: str, *arguments: Tensor) -> Tensor:
    """On copies, since a function may work in place."""
    result = function(*(argument.clone() for argument in arguments))
    if not isinstance(result, Tensor) or result.shape != arguments[0].shape:
        got = f"shape {list(result.shape)}" if isinstance(result, Tensor) else type(result).__name__
        raise TypeError(f"{name} must return a tensor of its arguments' shape, got {got}")
    return finite(result.double()).contiguous()


_Parts = tuple[dict[Any, Tensor], Callable[[], tuple[Tensor, ...]]]


def _from_walks(by_weight: dict[Any, Any], query: Query, source: Tensor, target: Tensor) -> _Parts:
    """The total for each weight, and a way to get the two degrees.

    A pair's own edge is on no walk of two steps, so leaving it out changes the degrees alone.
    """
    net, walk_sums = query.network, query.graph.backend.walk_sums
    totals = {
        weight: walk_sums(net, source, target, scorer._series(net, query), None)
        for weight, scorer in by_weight.items()
    }

    def degrees() -> tuple[Tensor, ...]:
        lost = own_weights(net, source, target)[0] if query.leave_one_out else None
        return degrees_less(net.out, source, lost), degrees_less(net.into, target, lost)

    return totals, degrees


def _from_sets(by_weight: dict[Any, Any], query: Query, source: Tensor, target: Tensor) -> _Parts:
    """As `_from_walks`, by intersecting rows: one reading of them serves all weights."""
    graph, rows = query.graph, (source, target)
    undirected = graph.undirected(query.undirected)
    pattern = whole = patterns.loop_free(graph.pattern)
    hidden = whole.rowptr[:0]
    if query.exclude is not None:
        hidden = patterns.locate(whole, *graph.lost_pairs(query.exclude, undirected), undirected)
        pattern, index = patterns.visible_rows(whole, torch.cat(rows), hidden)
        rows = index[: len(source)], index[len(source) :]

    totals, weighted = {}, [scorer for weight, scorer in by_weight.items() if weight is not None]
    if by_weight:
        weights = _column_weights(weighted, whole, hidden)
        sums = graph.backend.common_sums(pattern, *rows, weights)
        totals = dict(zip([None, *(scorer.weight for scorer in weighted)], sums, strict=True))

    def degrees() -> tuple[Tensor, ...]:
        d_u, d_v = (patterns.degrees(pattern, ids).double() for ids in rows)
        if query.leave_one_out:
            d_u -= (graph.backend.find(pattern, rows[0], target) >= 0).double()
            d_v -= (graph.backend.find(pattern, rows[1], source) >= 0).double() * undirected
        return d_u, d_v

    return totals, degrees


def _from_events(by_weight: dict[Any, Any], query: Query, source: Tensor, target: Tensor) -> _Parts:
    """As `_from_walks`, with each pair's sets, weights and degrees as of its own time."""
    index, backend, before = query.by_time, query.graph.backend, cast(Tensor, query.before)

    def rows(nodes: Tensor, step: int) -> Tensor:
        return index.rows_of(nodes, step, backend.find)

    def weights(u: Tensor, v: Tensor, times: Tensor) -> Tensor:
        return query.sums_before(Batch(u, v, times), (0.0, 0.0))

    totals, ends = {}, (rows(source, 0), rows(target, index.flip))
    if by_weight:
        batch, caps = Batch(*ends, before), (UNLIMITED, None, None)
        ((rowptr, w, _),) = backend.overlap_before(
            index.pattern, cast(Tensor, index.times), batch, caps, 0
        )
        pair = row_ids(rowptr, len(w))
        terms, times = torch.ones_like(w, dtype=torch.float64), before[pair]
        if index.weights is not None or query.exclude is not None:  # a hidden link weighs 0
            terms = weights(source[pair], w, times) * weights(w, target[pair], times)
        d_w = backend.row_sums(index, rows(w, 0), times) if any(by_weight) else terms
        for weight, scorer in by_weight.items():
            totals[weight] = segment_sums(
                terms if weight is None else terms * scorer._weigh(d_w), rowptr
            )

    def degrees() -> tuple[Tensor, ...]:
        lost = weights(source, target, before) if query.leave_one_out else 0
        return tuple((backend.row_sums(index, own, before) - lost).clamp_(min=0) for own in ends)

    return totals, degrees


@dataclass(frozen=True)
class _ColumnWeights:
    scorers: tuple[Local, ...]

    def __call__(self, pattern: Pattern) -> Tensor:
        return self.of(pattern.cached(_column_counts))

    def of(self, counts: Tensor) -> Tensor:
        return torch.stack([scorer._weigh(counts) for scorer in self.scorers])


def _column_weights(scorers: list[Local], pattern: Pattern, hidden: Tensor) -> Tensor:
    if not scorers:
        return torch.empty(0, 0, dtype=torch.float64, device=pattern.device)
    table = _ColumnWeights(tuple(scorers))
    weights = pattern.cached(table) if all(s._is_pure for s in scorers) else table(pattern)
    if len(hidden) == 0:
        return weights
    columns, lost = pattern.col[hidden].long().unique(return_counts=True)
    return weights.index_copy(1, columns, table.of(pattern.cached(_column_counts)[columns] - lost))


def _column_counts(pattern: Pattern) -> Tensor:
    return torch.bincount(pattern.col, minlength=pattern.shape[1]).double()


def _two_step_reach(steps: Steps) -> Tensor:
    """At most how many nodes are two steps from each node."""
    pattern = steps.pattern
    degrees = pattern.rowptr.diff().double()[:, None]
    walks = backend_for(pattern.device).spmm(pattern, None, degrees, False)[:, 0]
    return walks.clamp(max=pattern.shape[0]).long()
