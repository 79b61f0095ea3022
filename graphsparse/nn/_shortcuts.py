"""NCN's layers as training computes them for many pairs: the same function in fewer products.

Each layer's matrix is applied by the step before it, so what passes between the steps is always a
layer's input times its matrix.
"""

from typing import Any

import torch
from torch import Tensor, nn

from ._fused import linear
from ._layers import Layer, activate, hand_on, matrix
from ._stock import is_stock, is_stock_affine


def can_shorten(ncn: Any) -> bool:
    """Whether the modules that `shortened_logits` reads, and never calls, are as they were made."""
    if not all(is_stock(part, nn.Sequential) for part in (ncn.pair, ncn.common, ncn.out)):
        return False
    pair, common, out = list(ncn.pair), list(ncn.common), list(ncn.out)
    if (len(pair), len(common)) not in ((1, 2), (2, 3)) or len(out) < 2:
        return False
    layers, tails = pair[:1] + common[:2] + out[:-1], pair[1:] + common[2:] + out[-1:]
    return all(is_stock(layer, Layer) and layer.has_stock_parts() for layer in layers) and all(
        is_stock_affine(tail, nn.Linear) for tail in tails
    )


def shortened_logits(ncn: Any, sums: Tensor, product: Tensor, extra: Tensor | None) -> Tensor:
    """From `h[u] * h[v]`, and the sums of `g` times the matrix of `ncn.common[0]`, to logits."""
    pair = linear(product, matrix(ncn.pair[0]))
    common = hand_on(ncn.common[0], sums, matrix(ncn.common[1]))
    *layers, last = ncn.out
    head, *later = *map(matrix, layers), last.weight

    if len(ncn.pair) > 1:
        # Nothing lies between the two linear tails and the head's matrix, so they become one.
        pair_tail, common_tail = ncn.pair[1], ncn.common[2]
        x = None if extra is None else linear(extra, head)
        x = hand_on(ncn.pair[0], pair, head @ pair_tail.weight, onto=x)
        x = hand_on(ncn.common[1], common, ncn.beta * head @ common_tail.weight, onto=x)
        offset = head @ (pair_tail.bias + ncn.beta * common_tail.bias)
    else:
        x = torch.addcmul(activate(ncn.pair[0], pair), activate(ncn.common[1], common), ncn.beta)
        x, offset = linear(x if extra is None else x + extra, head), None

    for layer, weight in zip(layers, later, strict=True):
        x, offset = hand_on(layer, x, weight, offset=offset), None
    return x.squeeze(1) + last.bias.to(x.dtype)
