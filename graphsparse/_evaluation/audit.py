"""Checking a split, whoever made it, for pairs that leak from one part into another."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .._graph.arguments import UNLIMITED, as_pairs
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
            "test_neg_edges" count negatives that are edges.
        sizes: the distinct pairs of each part that was given.
    """

    counts: dict[str, int]
    sizes: dict[str, int]
    undirected: bool

    @property
    def ok(self) -> bool:
        return not any(self.counts.values())

    def __str__(self) -> str:
        verdict = "no leaks" if self.ok else "LEAKS"
        lines = [f"Split audit ({'undirected' if self.undirected else 'directed'}): {verdict}"]
        lines += [f"  {name:<9} {n:>11,} pairs  {_ROLES[name]}" for name, n in self.sizes.items()]
        lines += [f"  ! {n:,} {_FAULTS[name]}" for name, n in self.counts.items() if n]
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
) -> SplitAudit:
    """Counts the pairs that the `[2, n]` parts share, and the negatives that are edges.

    With `undirected`, (u, v) and (v, u) are one pair; pass False for directed and bipartite
    graphs. Costs a few sorts.

    >>> train, valid, test = torch.tensor([[[0], [1]], [[1], [0]], [[1], [2]]])
    >>> audit = audit_split(train, valid, test)
    >>> audit.ok, audit.counts["train_valid"]
    (False, 1)
    """
    given = {"train": train, "valid": valid, "test": test}
    given |= {k: v for k, v in (("valid_neg", valid_neg), ("test_neg", test_neg)) if v is not None}
    device, limits = getattr(train, "device", None), ("ids must be under {}",) * 2
    parts = [
        torch.stack(as_pairs(pairs, name, (UNLIMITED, UNLIMITED), device, limits))
        for name, pairs in given.items()
    ]
    ids = torch.cat(parts, dim=1)
    if ids.numel() and ids.max() >= 2**31:  # too large for two to share a key
        ids = ids.unique(return_inverse=True)[1]
    row, col = ids.aminmax(dim=0) if undirected else ids
    distinct = backend_for(ids.device).distinct
    pieces = ((row << 31) + col).split([part.size(1) for part in parts])
    keys = {name: distinct(piece) for name, piece in zip(given, pieces, strict=True)}
    sizes = {name: len(part) for name, part in keys.items()}
    keys["edges"] = distinct(torch.cat(pieces[:3]))

    def shared(a: str, b: str) -> int:
        if a not in keys or b not in keys:
            return 0
        return len(keys[a]) + len(keys[b]) - len(distinct(torch.cat([keys[a], keys[b]])))

    compared = [("train", "valid"), ("train", "test"), ("valid", "test")]
    compared += [("valid_neg", "edges"), ("test_neg", "edges"), ("valid_neg", "test_neg")]
    return SplitAudit({f"{a}_{b}": shared(a, b) for a, b in compared}, sizes, bool(undirected))
