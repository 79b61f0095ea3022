"""Results for pairs, read off the columns of their ends."""

from collections.abc import Callable

import torch
from torch import Tensor

from ...interface import Rows
from ...interface.walks import Network, Series
from ..draws import generator_for, uniform_picks
from ..spans import pointers
from .blocks import Block, blocks


def walk_sums(
    net: Network, source: Tensor, target: Tensor, series: Series, cut: Tensor | None
) -> Tensor:
    def compute(block: Block, part: slice) -> Tensor:
        return block.series(series, None if cut is None else cut[:, part])

    return _at_targets(net, source, target, cut is not None, compute)


def pagerank(
    net: Network, source: Tensor, target: Tensor, alpha: float, tol: float, cut: Tensor | None
) -> Tensor:
    def compute(block: Block, part: slice) -> Tensor:
        return block.pagerank(alpha, tol, None if cut is None else cut[:, part])

    return _at_targets(net, source, target, cut is not None, compute)


def distances(net: Network, source: Tensor, target: Tensor, limit: int, cut: bool) -> Tensor:
    return _at_targets(net, source, target, cut, lambda block, _: block.distances(limit)).long()


def distance_counts(net: Network, source: Tensor, target: Tensor, hops: int, cut: bool) -> Tensor:
    counts = source.new_zeros(len(source), (hops + 1) ** 2)
    for part in blocks(net, len(source)):
        ends = _both_ends(net, source[part], target[part], cut)
        near, far = ((end.distances(hops) - 1) % (hops + 1) for end in ends)
        others = (ends[0].start + ends[1].start == 0).long()
        counts[part].scatter_add_(1, (near * (hops + 1) + far).t(), others.t())
    counts[:, -1] = 0
    return counts.view(-1, hops + 1, hops + 1)


def walk_overlap(
    net: Network,
    source: Tensor,
    target: Tensor,
    steps: tuple[int, int],
    cut: bool,
    cap: int,
    seed: int,
) -> Rows:
    pieces, generator = [], generator_for(seed, net.device)
    for part in blocks(net, len(source)):
        ends = _both_ends(net, source[part], target[part], cut)
        near, far = (_power(end, count) for end, count in zip(ends, steps, strict=True))
        product = (near * far).t()
        sizes, (row, col) = (product != 0).sum(1), product.nonzero().t()
        _, owner, offset = uniform_picks(sizes, min(cap, net.size), generator)
        kept, scale = pointers(sizes)[owner] + offset, (sizes.double() / max(cap, 1)).clamp_(min=1)
        pieces.append((sizes.clamp(max=cap), col[kept], product[row, col][kept] * scale[owner]))
    sizes, col, values = map(torch.cat, zip(*pieces, strict=True))
    return Rows(pointers(sizes), col, values.float())


def _power(block: Block, steps: int) -> Tensor:
    return block.start if steps == 0 else block.step(_power(block, steps - 1))


def _both_ends(net: Network, u: Tensor, v: Tensor, cut: bool) -> tuple[Block, Block]:
    return Block(net, u, v if cut else None), Block(net.reversed(), v, u if cut else None)


def _at_targets(
    net: Network,
    source: Tensor,
    target: Tensor,
    cut: bool,
    compute: Callable[[Block, slice], Tensor],
) -> Tensor:
    """Pairs with one source share its column, unless each has its own edge cut."""
    columns, column = source, torch.arange(len(source), device=net.device)
    if not cut:
        columns, column = source.unique(return_inverse=True)
    result = net.out.degree.new_empty(len(source))
    for part in blocks(net, len(columns)):
        table = compute(Block(net, columns[part], target[part] if cut else None), part)
        own = ((column >= part.start) & (column < part.stop)).nonzero()[:, 0]
        result[own] = table[target[own], column[own] - part.start].double()
    return result
