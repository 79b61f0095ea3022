"""Splitting a graph's edges into training, validation and test links."""

import math
import os
from dataclasses import dataclass, fields
from numbers import Integral, Real

import torch
from torch import Tensor

from .._graph import patterns
from .._graph.arguments import (
    Size,
    as_edges,
    as_shape,
    check_mirrorable,
    check_per_edge,
    generator_on,
)
from .._graph.containers import wrap
from .._graph.eager import eager
from .._kernels import backend_for
from .._sampling.negatives import sample_negatives
from .._storage.versioned import Format

__all__ = ["LinkSplit", "split_links"]

_FORMAT = Format("graphsparse.LinkSplit", 1, "a saved LinkSplit")


@dataclass(frozen=True, eq=False)
class LinkSplit:
    """Three disjoint sets of edges and two of non-edges. Print it for a summary.

    An undirected split lists each pair once, smaller id first; `from_edge_index(split.train,
    split.size, undirected=split.undirected)` is the graph that passes messages.

    Attributes:
        train, valid, test: `[2, n]` edges.
        valid_neg, test_neg: `[2, n]` non-edges, to rank the held-out edges against.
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
    undirected: bool = True,
    time: Tensor | None = None,
    generator: torch.Generator | None = None,
) -> LinkSplit:
    """Splits the distinct pairs of `edge_index`, so that no repeat or reverse straddles two parts.

    Each held-out edge gets one negative; those are distinct across both parts and avoid every
    edge. Self-loops are not links to predict, so they all go to `train`. Costs one sort.

    Args:
        edge_index: `[2, E]`.
        size: the number of nodes, or `(m, n)` for a bipartite graph, with `undirected=False`.
        valid, test: a float is a fraction of the pairs, rounded down; an int is their number.
        undirected: (u, v) and (v, u) are one pair.
        time: `[E]`. The oldest pairs train and the newest test. A pair's time is its earliest, and
            ties fall at random.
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
    check_mirrorable(shape, undirected, bipartite)
    row, col = as_edges(edge_index, shape)
    generator, backend, n = generator_on(generator, row.device), backend_for(row.device), shape[1]
    if undirected:
        row, col = torch.minimum(row, col), torch.maximum(row, col)
    keys = row * n + col
    distinct = backend.distinct(keys)

    if time is None:
        keys = distinct[torch.randperm(len(distinct), generator=generator, device=row.device)]
    else:
        keys = keys[_oldest_first(time, row, generator)]
        keys = keys[backend.relabel(keys[:0], keys, shape[0] * n)[1]]
    is_loop = torch.zeros_like(keys, dtype=torch.bool) if bipartite else keys % (n + 1) == 0
    loops, keys = keys[is_loop], keys[~is_loop]

    held_out = _how_many(valid, "valid", len(keys)), _how_many(test, "test", len(keys))
    if sum(held_out) > len(keys) or sum(x for x in (valid, test) if isinstance(x, float)) > 1:
        raise ValueError(f"valid={valid} and test={test} exceed the {len(keys)} pairs to split")
    train, valid_keys, test_keys = keys.split([len(keys) - sum(held_out), *held_out])
    adj = wrap("csr", *patterns.split_keys(distinct, shape), None, shape)
    try:
        negatives = sample_negatives(
            adj, sum(held_out), undirected=undirected, bipartite=bipartite, generator=generator
        )
    except ValueError as error:
        raise ValueError(f"each held-out edge needs a negative: {error}") from None
    if undirected:  # or a model could tell the negatives by their orientation
        negatives = torch.stack(negatives.aminmax(dim=0))
    train, valid_edges, test_edges = (
        torch.stack([part // max(n, 1), part % max(n, 1)])
        for part in (torch.cat([loops, train]), valid_keys, test_keys)
    )
    valid_neg, test_neg = (part.clone() for part in negatives.split(list(held_out), dim=1))
    size = shape if bipartite else n
    return LinkSplit(train, valid_edges, test_edges, valid_neg, test_neg, size, bool(undirected))


def _oldest_first(time: Tensor, edges: Tensor, generator: torch.Generator | None) -> Tensor:
    check_per_edge(time, "time", edges)
    if time.dim() != 1 or time.is_complex():
        raise ValueError(
            f"time must hold one real number for each edge, got {time.dtype} {list(time.shape)}"
        )
    if len(missing := time.isnan().nonzero()):
        raise ValueError(f"time[{int(missing[0])}] is NaN")
    shuffle = torch.randperm(len(time), generator=generator, device=time.device)
    return shuffle[time[shuffle].argsort(stable=True)]


def _how_many(share: float, name: str, total: int) -> int:
    if isinstance(share, bool) or not isinstance(share, Real):
        raise TypeError(f"{name} must be a fraction or a count, got {share!r}")
    if isinstance(share, Integral) and share >= 0:
        return int(share)
    if not 0 <= share <= 1:
        raise ValueError(f"{name} must be a fraction between 0 and 1, or a count, got {share}")
    return math.floor(round(share * total, 6))  # 0.29 * 100 is a shade under 29
