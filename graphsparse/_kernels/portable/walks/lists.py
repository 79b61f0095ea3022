"""Each source's best targets, by sorting its column."""

from collections.abc import Callable

import torch
from torch import Tensor

from ...interface.walks import Network, Ranked, Ranking, Series
from ..draws import leading
from ..ranking import best_first
from ..spans import owners, pointers, spans_of
from .blocks import Block, blocks


def walk_ranks(
    net: Network,
    sources: Tensor,
    series: Series,
    ends: tuple[Tensor, Tensor | None],
    ranking: Ranking,
) -> Ranked:
    # A scale of zero, or terms that cancel, must not hide that a node is reached.
    unscaled = series._replace(rows=(-1,) * len(series.rows))

    def compute(block: Block, part: slice) -> tuple[Tensor, Tensor]:
        sums = block.series(series)
        reached = (sums if series.rows == unscaled.rows else block.series(unscaled)) > 0
        first, last = ends[0][part], 1 if ends[1] is None else ends[1][:, None]
        if ranking.over_union:
            return (sums / torch.maximum(first + last - sums, sums)).where(reached, 0), reached
        return sums * first * last, reached

    return _ranked(net, sources, ranking, compute)


def pagerank_ranks(
    net: Network, sources: Tensor, alpha: float, tol: float, ranking: Ranking
) -> Ranked:
    def compute(block: Block, _: slice) -> tuple[Tensor, Tensor]:
        scores = block.pagerank(alpha, tol)
        return scores, scores > 0

    return _ranked(net, sources, ranking, compute)


def distance_ranks(net: Network, sources: Tensor, limit: int, ranking: Ranking) -> Ranked:
    def compute(block: Block, _: slice) -> tuple[Tensor, Tensor]:
        steps = block.distances(limit)
        return 1 / steps.double(), steps > 0

    return _ranked(net, sources, ranking, compute)


def best_of(found: Ranked, k: int) -> Ranked:
    scores, row = found.scores.float(), owners(found.counts, len(found.targets))
    order = found.targets.argsort(stable=True)
    order = order[best_first(row[order], scores[order])]
    _, owner, offset = leading(kept := found.counts.clamp(max=k))
    best = order[pointers(found.counts)[owner] + offset]
    return Ranked(kept, found.targets[best], scores[best].double())


def _ranked(
    net: Network,
    sources: Tensor,
    ranking: Ranking,
    compute: Callable[[Block, slice], tuple[Tensor, Tensor]],
) -> Ranked:
    pieces = []
    for part in blocks(net, len(sources)):
        block = Block(net, sources[part])
        scores, allowed = compute(block, part)
        allowed = (allowed & (block.start == 0))[ranking.offset :].t()
        for pattern in ranking.blocked:
            col, start, length = spans_of(pattern, sources[part])
            _, row, offset = leading(length)
            allowed[row, col[start[row] + offset]] = False
        row, targets = allowed.nonzero().t()
        found = Ranked(allowed.sum(1), targets, scores[targets + ranking.offset, row])
        pieces.append(found if ranking.k is None else best_of(found, ranking.k))
    return Ranked(*map(torch.cat, zip(*pieces, strict=True)))
