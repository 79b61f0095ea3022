"""What a step minimises. Each loss is summed over the links, so that ranks can share a batch."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import torch
from torch import Tensor
from torch.nn.functional import pad, softplus

#: From the logits of links `[B]` and of negatives `[M]`, and the negatives' weights `[M]`.
Loss: TypeAlias = Callable[[Tensor, Tensor, Tensor], Tensor]
#: A user's loss: from the logits of links and of negatives to a mean.
LossFunction: TypeAlias = Callable[[Tensor, Tensor], Tensor]


def bce(pos: Tensor, neg: Tensor, weights: Tensor, missing: float = 0.0) -> Tensor:
    penalties = softplus(neg)
    if missing:  # -log(1 - (1 - missing) * p), which is bounded
        penalties = penalties - softplus(neg + math.log(missing))
    return softplus(-pos).sum() + (penalties * weights).sum()


def bpr(pos: Tensor, neg: Tensor, weights: Tensor) -> Tensor:
    """Bayesian personalized ranking (Rendle et al. 2009, arXiv 1205.2618)."""
    return (softplus(_by_link(neg, pos) - pos[:, None]) * _by_link(weights, pos)).sum()


def softmax(pos: Tensor, neg: Tensor, weights: Tensor) -> Tensor:
    """The cross-entropy of choosing each link from among it and its negatives."""
    logits = torch.cat([pos[:, None], _by_link(neg, pos) + _by_link(weights, pos).log()], dim=1)
    return (logits.logsumexp(dim=1) - pos).sum()


def as_loss(loss: str | LossFunction, missing: float) -> Loss:
    named: dict[str, Loss] = {"bce": partial(bce, missing=missing), "bpr": bpr, "softmax": softmax}
    if not callable(loss) and loss not in named:
        raise ValueError(f"loss must be 'bce', 'bpr', 'softmax' or a function, got {loss!r}")
    if missing and loss != "bce":
        raise ValueError(f"missing applies only to the loss 'bce', got {loss!r}")
    return partial(_summed, loss) if callable(loss) else named[loss]


def _summed(loss: LossFunction, pos: Tensor, neg: Tensor, weights: Tensor) -> Tensor:
    if not len(pos):  # a rank's share of a tiny batch, whose mean would be NaN
        return pos.sum()
    mean = loss(pos, neg)
    if not isinstance(mean, Tensor) or mean.dim():
        found = f"the shape {list(mean.shape)}" if isinstance(mean, Tensor) else type(mean).__name__
        raise ValueError(f"the loss must give a tensor of one number, got {found}")
    return mean * len(pos)


def _by_link(values: Tensor, pos: Tensor) -> Tensor:
    """`[B, K]`: the first K negatives go with the first link, and so on. Zeros fill the rest."""
    each = math.ceil(len(values) / max(len(pos), 1))
    return pad(values, (0, each * len(pos) - len(values))).view(len(pos), each)
