"""Splitting a graph's edges into training, validation and test links."""

import math
import os
from dataclasses import dataclass, fields
from numbers import Integral, Real

import torch
from torch import Tensor

from .._graph import patterns
from .._graph.arguments import (
    UNLIMITED,
    Size,
    as_edge_times,
    as_pairs_or_links,
    as_shape,
    check_mirrorable,
    generator_on,
)
from .._graph.eager import eager
from .._kernels import backend_for
from .._sampling.negatives import Rules, uniform_pairs
from .._storage.versioned import Format
from .time_cuts import sizes_between_times
from .typed_split import links_of, negatives_by_relation, with_reverses

__all__ = ["LinkSplit", "split_links"]

#: Version 2 may hold relations.
_FORMAT = Format("graphsparse.LinkSplit", 2, "a saved LinkSplit")


@dataclass(frozen=True, eq=False)
class LinkSplit:
    """Three disjoint sets of edges and two of non-edges. Print it for a summary.

    An undirected split lists each pair once, smaller id first; `from_edge_index(split.train,
    split.size, undirected=split.undirected)` is the graph that passes messages.

    Attributes:
        train, valid, test: `[2, n]` edges, or `[3, n]` links with relations.
        valid_neg, test_neg: non-edges of the same form, to rank the held-out edges against.
        size: the number of nodes, or `(m, n)` for a bipartite graph.
        undirected: whether (u, v) and (v, u) are one pair.
    """

    train: Tensor
    valid: Tensor
    test: Tensor
    valid_neg: Tensor
    test_neg: Tensor
    size: Size
    undirected: bool

    def __str__(self) -> str:
        if isinstance(self.size, tuple):
            kind = f"bipartite graph of {self.size[0]:,} x {self.size[1]:,} nodes"
        else:
            kind = f"{'undirected' if self.undirected else 'directed'} graph of {self.size:,} nodes"
        held_out = [
            f"  {name:<5} {pos.size(1):>11,} edges  targets only, against {neg.size(1):,} negatives"
            for name, pos, neg in (
                ("valid", self.valid, self.valid_neg),
                ("test", self.test, self.test_neg),
            )
        ]
        train = (
            f"  train {self.train.size(1):>11,} edges  pass messages, and are the training targets"
        )
        return "\n".join([f"Link split: {kind}", train, *held_out])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a versioned file that `torch.load(weights_only=True)` reads. Atomic.

        Args:
            path: the file to write or replace.
        """
        # A clone, because torch saves a view's whole storage.
        parts = {k: v.cpu().clone() if isinstance(v, Tensor) else v for k, v in vars(self).items()}
        _FORMAT.save(path, parts)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "LinkSplit":
        """Reads what `save` wrote, in this release or an earlier one.

        Args:
            path: the file.

        Returns:
            The split, on the CPU.
        """
        saved = _FORMAT.load(path)
        return cls(**{field.name: saved[field.name] for field in fields(cls)})


@eager
def split_links(
    edge_index: Tensor,
    size: Size,
    *,
    valid: float = 0.1,
    test: float = 0.2,
    undirected: bool | None = None,
    time: Tensor | None = None,
    split_reverses: bool = False,
    split_ties: bool = False,
    generator: torch.Generator | None = None,
) -> LinkSplit:
    """Splits the distinct pairs of `edge_index`, so that no repeat or reverse straddles two parts.

    Each held-out edge gets one negative; those are distinct across both parts and avoid every
    edge. Self-loops are not links to predict, so they all go to `train`. Costs one sort.

    Args:
        edge_index: `[2, E]`, or `[3, E]` (source, relation, target). Each relation of a pair is
            then a link of its own, and a negative joins a source and a target of its relation.
        size: the number of nodes, or `(m, n)` for a bipartite graph.
        valid, test: a float is a fraction of the pairs, rounded down; an int is their number.
        undirected: (u, v) and (v, u) are one pair. By default they are, unless there are relations
            or `size` is `(m, n)`.
        time: `[E]`. The oldest pairs train and the newest test. A pair's time is its earliest. Cuts
            move to the nearest change of time, so the sizes can differ from those asked for.
            Training shares a time with a held-out part only if a part would otherwise be empty;
            validation and test do, if one of them would otherwise lose over half its pairs.
        split_reverses: with directed relations, let (u, r, v) and (v, r, u) fall into different
            parts. A symmetric relation then gives its held-out links away.
        split_ties: with `time`, keep the sizes, and let pairs of one time fall at random on both
            sides of a cut. Simultaneous links then give each other away.
        generator: draws the parts and the negatives.

    Returns:
        The three parts and the negatives.

    >>> print(split_links(torch.stack([torch.arange(10), torch.arange(1, 11)]), 11))
    Link split: undirected graph of 11 nodes
      train           7 edges  pass messages, and are the training targets
      valid           1 edges  targets only, against 1 negatives
      test            2 edges  targets only, against 2 negatives
    """
    shape, bipartite = as_shape(size), isinstance(size, tuple | list)
    row, relation, col = as_pairs_or_links(edge_index, "edge_index", shape, "size is {}")
    undirected = relation is None and not bipartite if undirected is None else bool(undirected)
    check_mirrorable(shape, undirected, bipartite)
    generator, backend, (m, n) = generator_on(generator, row.device), backend_for(row.device), shape
    if undirected:
        row, col = torch.minimum(row, col), torch.maximum(row, col)
    keys, bound = row * n + col, m * n
    if relation is not None and len(relation):
        keys, bound = keys + relation * bound, bound * (int(relation.max()) + 1)
        if bound >= UNLIMITED:
            raise ValueError("size and the relations allow over 2**62 links; number them from 0")
    distinct = backend.distinct(keys)

    if time is None:
        keys = distinct[torch.randperm(len(distinct), generator=generator, device=row.device)]
    else:
        time = as_edge_times(time, "time", row)
        order = torch.randperm(len(time), generator=generator, device=row.device)
        order = order[time[order].argsort(stable=True)]
        order = order[backend.relabel(keys[:0], keys[order], bound)[1]]
        keys, time = keys[order], time[order]
    is_loop = (keys % max(m * n, 1) % (n + 1) == 0) & (not bipartite)
    loops, keys, time = keys[is_loop], keys[~is_loop], None if time is None else time[~is_loop]

    held_out = _how_many(valid, "valid", len(keys)), _how_many(test, "test", len(keys))
    if sum(held_out) > len(keys) or sum(x for x in (valid, test) if isinstance(x, float)) > 1:
        raise ValueError(f"valid={valid} and test={test} exceed the {len(keys)} pairs to split")
    if time is not None and not split_ties:
        held_out = sizes_between_times(time, *held_out)
    if relation is None or undirected or bipartite or split_reverses:
        train, *rest = keys.split([len(keys) - sum(held_out), *held_out])
    else:
        train, *rest = with_reverses(keys, time, held_out, n, generator)
    parts = [links_of(part, shape) for part in (torch.cat([loops, train]), *rest)]
    try:
        if relation is None:
            parts = [part[::2].contiguous() for part in parts]
            negatives = _negatives(distinct, sum(held_out), shape, undirected, bipartite, generator)
        else:
            wanted = torch.cat([parts[1][1], parts[2][1]])
            negatives = negatives_by_relation(
                distinct, wanted, shape, undirected, bipartite, generator
            )
    except ValueError as error:
        raise ValueError(f"each held-out edge needs a negative: {error}") from None
    valid_neg, test_neg = (part.clone() for part in negatives.split(list(map(len, rest)), dim=1))
    size = shape if bipartite else n
    return LinkSplit(parts[0], parts[1], parts[2], valid_neg, test_neg, size, undirected)


def _negatives(
    keys: Tensor,
    count: int,
    shape: tuple[int, int],
    undirected: bool,
    bipartite: bool,
    generator: torch.Generator | None,
) -> Tensor:
    rules = Rules(patterns.from_keys(keys, shape), undirected, bipartite)
    negatives = uniform_pairs(rules, count, generator)
    # Smaller id first, or a model could tell the negatives by their orientation.
    return torch.stack(negatives.aminmax(dim=0)) if undirected else negatives


def _how_many(share: float, name: str, total: int) -> int:
    if isinstance(share, bool) or not isinstance(share, Real):
        raise TypeError(f"{name} must be a fraction or a count, got {share!r}")
    if isinstance(share, Integral) and share >= 0:
        return int(share)
    if not 0 <= share <= 1:
        raise ValueError(f"{name} must be a fraction between 0 and 1, or a count, got {share}")
    return math.floor(round(share * total, 6))  # 0.29 * 100 is a shade under 29
