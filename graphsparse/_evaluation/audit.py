"""Checking a split, whoever made it, for pairs that leak from one part into another."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .._graph.arguments import MAX_RELATIONS, UNLIMITED, as_edge_times, as_pairs_or_links
from .._graph.eager import eager
from .._kernels import backend_for

__all__ = ["SplitAudit", "audit_split"]

_FAULTS = {
    "train_valid": "pairs are in both train and valid",
    "train_test": "pairs are in both train and test",
    "valid_test": "pairs are in both valid and test",
    "valid_neg_edges": "validation negatives are edges of some part",
    "test_neg_edges": "test negatives are edges of some part",
    "valid_neg_test_neg": "negatives are in both valid and test",
    "train_future": "training edges are later than the first held-out one",
    "valid_future": "validation edges are later than the first test edge",
}
_ROLES = {
    "train": "pass messages, and are the training targets",
    "valid": "targets only",
    "test": "targets only",
    "valid_neg": "negative targets",
    "test_neg": "negative targets",
}


@dataclass(frozen=True)
class SplitAudit:
    """What `audit_split` found. Print it for a summary.

    Attributes:
        counts: the distinct pairs at fault. "train_valid", "train_test", "valid_test" and
            "valid_neg_test_neg" count those that two parts share; "valid_neg_edges" and
            "test_neg_edges" count negatives that are edges. Given times, "train_future" and
            "valid_future" count the listed edges that are later than the first of a later part.
        sizes: the distinct pairs of each part that was given.
        undirected: whether (u, v) and (v, u) were counted as one pair.
        unseen_valid, unseen_test: the held-out pairs with an end that has no training edge. They
            are no leak, but no score of the graph's structure can find them.
    """

    counts: dict[str, int]
    sizes: dict[str, int]
    undirected: bool
    unseen_valid: int = 0
    unseen_test: int = 0

    @property
    def ok(self) -> bool:
        """Whether every one of `counts` is 0."""
        return not any(self.counts.values())

    def __str__(self) -> str:
        verdict = "no leaks" if self.ok else "LEAKS"
        lines = [f"Split audit ({'undirected' if self.undirected else 'directed'}): {verdict}"]
        lines += [f"  {name:<9} {n:>11,} pairs  {_ROLES[name]}" for name, n in self.sizes.items()]
        lines += [f"  ! {n:,} {_FAULTS[name]}" for name, n in self.counts.items() if n]
        unseen = {"validation": self.unseen_valid, "test": self.unseen_test}
        lines += [
            f"  {n:,} {name} pairs have an end that training never sees"
            for name, n in unseen.items()
            if n
        ]
        return "\n".join(lines)


@eager
def audit_split(
    train: Tensor,
    valid: Tensor,
    test: Tensor,
    *,
    valid_neg: Tensor | None = None,
    test_neg: Tensor | None = None,
    undirected: bool = True,
    bipartite: bool = False,
    train_time: Tensor | None = None,
    valid_time: Tensor | None = None,
    test_time: Tensor | None = None,
) -> SplitAudit:
    """Counts the pairs that the parts of a split share, and the negatives that are edges.

    Costs a few sorts.

    Args:
        train, valid, test: `[2, n]` edges, or `[3, n]` links, which differ if their relations do.
        valid_neg, test_neg: negatives of the same form.
        undirected: (u, v) and (v, u) are one pair; pass False for a directed graph.
        bipartite: sources and targets are different nodes, which overrides `undirected`.
        train_time, valid_time, test_time: `[n]` each, or none, to count edges from the future.

    Returns:
        The counts; its `ok` says whether the split is clean.

    >>> train, valid, test = torch.tensor([[[0], [1]], [[1], [0]], [[1], [2]]])
    >>> audit = audit_split(train, valid, test)
    >>> audit.ok, audit.counts["train_valid"]
    (False, 1)
    """
    given = {"train": train, "valid": valid, "test": test}
    given |= {k: v for k, v in (("valid_neg", valid_neg), ("test_neg", test_neg)) if v is not None}
    device, bounds = getattr(train, "device", None), (UNLIMITED, UNLIMITED)
    sources, relations, targets = zip(
        *(
            as_pairs_or_links(x, name, bounds, "ids must be under {}", device)
            for name, x in given.items()
        ),
        strict=True,
    )
    if len({relation is None for relation in relations}) > 1:
        raise ValueError("the parts must all be [2, n] pairs, or all [3, n] links")
    future = _future(sources[:3], {"train": train_time, "valid": valid_time, "test": test_time})
    ids = torch.stack([torch.cat(sources), torch.cat(targets)])
    undirected = bool(undirected) and not bipartite
    if ids.numel() and ids.max() >= 2**31:  # too large for two to share a key
        ids = ids.unique(return_inverse=True)[1]
    row, col = ids.aminmax(dim=0) if undirected else ids
    distinct = backend_for(ids.device).distinct
    every, pairs = (row << 31) + col, None
    if relations[0] is not None:  # a key is then a pair's number and a relation
        pairs, number = every.unique(return_inverse=True)
        every = number * MAX_RELATIONS + torch.cat(relations)
    pieces = every.split(list(map(len, sources)))
    keys = {name: distinct(piece) for name, piece in zip(given, pieces, strict=True)}
    sizes = {name: len(part) for name, part in keys.items()}
    keys["edges"] = distinct(torch.cat(pieces[:3]))

    def shared(a: str, b: str) -> int:
        if a not in keys or b not in keys:
            return 0
        return len(keys[a]) + len(keys[b]) - len(distinct(torch.cat([keys[a], keys[b]])))

    compared = [("train", "valid"), ("train", "test"), ("valid", "test")]
    compared += [("valid_neg", "edges"), ("test_neg", "edges"), ("valid_neg", "test_neg")]
    counts = {f"{a}_{b}": shared(a, b) for a, b in compared} | future
    if pairs is not None:
        keys = {name: pairs[part // MAX_RELATIONS] for name, part in keys.items()}
    seen = distinct(_ends(keys["train"], bipartite).flatten())
    unseen = (
        int((~torch.isin(_ends(keys[name], bipartite), seen)).any(dim=0).sum())
        for name in ("valid", "test")
    )
    return SplitAudit(counts, sizes, undirected, *unseen)


def _ends(keys: Tensor, bipartite: bool) -> Tensor:
    """`[2, n]` nodes, the targets of a bipartite graph numbered after all sources."""
    return torch.stack([keys >> 31, (keys & (2**31 - 1)) + (2**31 if bipartite else 0)])


def _future(parts: tuple[Tensor, ...], given: dict[str, Tensor | None]) -> dict[str, int]:
    if all(time is None for time in given.values()):
        return {}
    train, valid, test = (
        as_edge_times(time, f"{name}_time", part)
        for (name, time), part in zip(given.items(), parts, strict=True)
    )
    later = {"train": (train, torch.cat([valid, test])), "valid": (valid, test)}
    return {
        f"{name}_future": int((own > rest.min()).sum()) if len(rest) else 0
        for name, (own, rest) in later.items()
    }
