"""The steps around a batch's sample."""

import torch
from torch import Tensor

from ...interface import Pattern
from ...interface.sampling import Linked
from ..lookup import distinct, find, relabel


def gather(values: Tensor, index: Tensor, dim: int) -> Tensor:
    return values.index_select(dim, index)


def number(ids: Tensor) -> tuple[Tensor, Tensor]:
    return ids.unique(return_inverse=True)


def locate(pattern: Pattern, pairs: Tensor, forwards: bool, backwards: bool) -> Tensor:
    col, row = torch.cat([pairs] * forwards + [pairs.flip(0)] * backwards, dim=1)
    positions = find(pattern, row, col)
    return distinct(positions[positions >= 0])


def unlinked(linked: Linked, words: Tensor, count: int, front: Tensor | None) -> Tensor | None:
    pattern, transposed, undirected, bipartite, others = linked
    space, n = pattern.shape[0] * pattern.shape[1], pattern.shape[not transposed]
    keys = words % space
    u, v = keys // n, keys % n
    is_free = (u != v) | bipartite
    for a, b in [(u, v), (v, u)][: 1 + undirected]:
        is_free &= (find(pattern, b, a) if transposed else find(pattern, a, b)) < 0
        if others is not None:
            is_free &= ~torch.isin(a * n + b, others)
    first = relabel(keys[:0], torch.minimum(keys, v * n + u) if undirected else keys, space)[1]
    pairs = torch.stack([u, v])[:, first[is_free[first]][:count]]
    if pairs.size(1) < count:
        return None
    return pairs if front is None else torch.cat([front, pairs], dim=1)
