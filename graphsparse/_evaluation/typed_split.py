"""What a split needs when links have relations: reverses kept together, and fitting negatives.

A link's *key* is `(relation * rows + source) * columns + target`.
"""

from contextlib import suppress

import torch
from torch import Tensor

from .._sampling.negatives import draw_distinct


def links_of(keys: Tensor, shape: tuple[int, int]) -> Tensor:
    """The `[3, n]` sources, relations and targets of these keys."""
    m, n = max(shape[0], 1), max(shape[1], 1)
    return torch.stack([keys // n % m, keys // n // m, keys % n])


def with_reverses(
    keys: Tensor,
    times: Tensor | None,
    held_out: tuple[int, int],
    num_nodes: int,
    generator: torch.Generator | None,
) -> tuple[Tensor, ...]:
    """The training, validation and test keys, with each link in the part of its reverse.

    Given `times`, that is a reverse of the same time, since a later one is a later event.
    """
    source, relation, target = links_of(keys, (num_nodes, num_nodes))
    reverse = (relation * num_nodes + target) * num_nodes + source
    units, unit = keys.minimum(reverse).unique(return_inverse=True)
    unit = torch.randperm(len(units), generator=generator, device=keys.device)[unit]
    order = unit.argsort(stable=True)
    if times is not None:
        order = order[times[order].argsort(stable=True)]

    # Whether each place holds the reverse of the link before it. No cut may fall there.
    is_second = unit[order].diff(prepend=unit.new_tensor([-1])) == 0
    if times is not None:
        is_second[1:] &= times[order[1:]] == times[order[:-1]]

    parts, cut = [], len(order)
    for count in reversed(held_out):
        # By time, a cut that has moved must not move the next one off its change of time.
        cut = end = (len(order) if times is None else cut) - count
        if 0 < cut < len(order) and is_second[cut]:  # the two stay, and a lone link goes instead
            lone = (~is_second[: cut - 1] & ~is_second[1:cut]).nonzero().flatten()
            if times is None and len(lone):
                for column in order, is_second:
                    column[lone[-1] : cut + 1] = column[lone[-1] : cut + 1].roll(-1)
            else:
                end += 1
        order, held = order[:end], order[end:]
        parts.append(keys[held])
    return keys[order], parts[1], parts[0]


def negatives_by_relation(
    keys: Tensor,
    relations: Tensor,
    shape: tuple[int, int],
    undirected: bool,
    bipartite: bool,
    generator: torch.Generator | None,
) -> Tensor:
    """A distinct non-link for each of `relations`. `keys` are those of all links, sorted.

    Its ends are a source and a target of the relation's links, unless those allow too few.
    """
    negatives, cells = relations.repeat(3, 1), shape[0] * shape[1]
    everyone = [torch.arange(size, device=keys.device) for size in shape]
    ordered, order = relations.sort(stable=True)
    wanted, counts = ordered.unique_consecutive(return_counts=True)
    bounds = torch.searchsorted(keys, torch.stack([wanted, wanted + 1], 1) * cells).tolist()
    for (start, stop), places in zip(bounds, order.split(counts.tolist()), strict=False):
        own, pairs = keys[start:stop] % cells, None
        ends = links_of(own, shape)[::2]
        fitting = [ends.unique()] * 2 if undirected else [side.unique() for side in ends]
        for sources, targets in fitting, everyone:
            with suppress(ValueError):
                pairs = _non_links(
                    own, sources, targets, len(places), shape[1], bipartite, generator
                )
                break
        if pairs is None:
            raise ValueError(f"relation {int(relations[places[0]])} has too few non-links")
        negatives[::2, places] = torch.stack(pairs.aminmax(dim=0)) if undirected else pairs
    return negatives


def _non_links(
    linked: Tensor,
    sources: Tensor,
    targets: Tensor,
    count: int,
    num_columns: int,
    bipartite: bool,
    generator: torch.Generator | None,
) -> Tensor:
    """`[2, count]` pairs. Unless bipartite, none is a link or another of them in either order."""
    width = len(targets)

    def judge(_: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        u, v = sources[cells // width], targets[cells % width]
        allowed = _place(linked, u * num_columns + v) < 0
        if bipartite:
            return allowed, cells
        allowed &= (u != v) & (_place(linked, v * num_columns + u) < 0)
        row, col = _place(sources, v), _place(targets, u)
        return allowed, cells.minimum(row * width + col).where((row >= 0) & (col >= 0), cells)

    (cells,) = draw_distinct(
        linked[:1], count, len(sources) * width, 2 * count + 8, judge, generator
    )
    return torch.stack([sources[cells // width], targets[cells % width]])


def _place(ordered: Tensor, wanted: Tensor) -> Tensor:
    """The index of each wanted value, or -1."""
    at = torch.searchsorted(ordered, wanted).clamp_(max=len(ordered) - 1)
    return at.masked_fill_(ordered[at] != wanted, -1)
