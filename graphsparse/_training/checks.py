"""What a trainer refuses in its data."""

import hashlib
import math
from itertools import combinations
from typing import Any

import torch
from torch import Tensor

from .._evaluation.audit import audit_split
from .._evaluation.split import LinkSplit
from .._graph.arguments import as_pairs_or_links, as_shape
from ..distributed._ranks import Ranks
from .given import kind_of
from .messages import Messages
from .task import Seen, Task

PARTS = "train", "valid", "test", "valid_neg", "test_neg"


def check_split(split: LinkSplit, repeats: bool) -> None:
    """Unless pairs may link again, which `repeats` says, a link in two parts is a leak."""
    for name in PARTS:
        pairs = getattr(split, name)
        if name.endswith("_neg") and pairs.dim() == 3:
            if pairs.size(1) != (count := getattr(split, name[:-4]).size(1)):
                raise ValueError(f"{name} is for {pairs.size(1):,} links, but there are {count:,}")
            pairs = pairs.flatten(1)
        as_pairs_or_links(pairs, name, as_shape(split.size), "size is {}")
        if len(pairs) != len(split.train):
            raise ValueError(f"{name} must have relations if train has, and else none")
        if pairs.size(1) == 0:
            raise ValueError(f"{name} holds no pairs")
    if repeats:
        return
    undirected = kind_of(split) == "undirected"
    counts = audit_split(split.train, split.valid, split.test, undirected=undirected).counts
    leaks = [
        f"{count:,} {'is' if count == 1 else 'are'} in both {a} and {b}"
        for a, b in combinations(PARTS[:3], 2)
        if (count := counts[f"{a}_{b}"])
    ]
    if leaks:
        raise ValueError(
            f"the split leaks: of its links, {', '.join(leaks)}; if those pairs do link again at a "
            "later time, set repeats"
        )


def check_features(x: Any, seen: Seen) -> None:
    if not (isinstance(seen, Messages) and seen.is_hetero):
        return _check_rows(x, len(seen))
    if not isinstance(x, dict) or list(x) != list(seen.sizes):
        raise ValueError(f"x must be a dict with the node types {list(seen.sizes)}, in that order")
    for key, size in seen.sizes.items():
        _check_rows(x[key], size)


def _check_rows(x: Any, num_nodes: int) -> None:
    if x is not None and (not isinstance(x, Tensor) or x.shape[:1] != (num_nodes,)):
        found = list(x.shape) if isinstance(x, Tensor) else type(x).__name__
        raise ValueError(
            f"x must be a tensor with a row for each of {num_nodes} nodes, got {found}"
        )
    if x is not None and x.layout == torch.strided and len(bad := (~x.isfinite()).nonzero()):
        raise ValueError(f"x must be finite, but x{bad[0].tolist()} is {x[tuple(bad[0])]}")


def check_ranks_agree(task: Task, ranks: Ranks) -> None:
    """With a split of its own, one rank would train on the test links of another."""
    if ranks.size == 1:
        return
    links = fingerprint(*(getattr(task.split, name) for name in PARTS))
    # Unlike a hash, a sum lets two machines round their features differently.
    parts = task.x.values() if isinstance(task.x, dict) else [task.x]
    total = sum(float(x.detach().abs().sum(dtype=torch.float64)) for x in parts if x is not None)
    first_links, first_total = ranks.from_leader(lambda: (links, total))
    differs = links != first_links or not math.isclose(total, first_total, rel_tol=1e-5)
    if ranks.sum(torch.tensor(int(differs), device=ranks.device)):
        raise ValueError("the ranks hold different splits or x; draw those with one seed on all")


def fingerprint(*tensors: Tensor | None) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        if tensor is not None:
            digest.update(tensor.cpu().contiguous().numpy().data)
    return digest.hexdigest()
