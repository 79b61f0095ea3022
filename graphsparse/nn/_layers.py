"""Dense layers with a cheap dropout: on the CPU, torch's own costs as much as a matrix product."""

from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .._kernels.interface.layers import LEVELS, Activation, Mask
from ._fused import activated, can_fuse, can_multiply, linear
from ._stock import is_stock, is_stock_affine

#: From this rate of dropout, a ReLU leaves so few entries that a product gains by skipping zeros.
_SPARSE = 0.4
#: Masks are made and applied this many elements at a time, so that they stay in the cache.
_BLOCK = 1 << 17


def as_probability(p: Any, name: str) -> float:
    if isinstance(p, bool) or not isinstance(p, Real):
        raise TypeError(f"{name} must be a number, got {p!r}")
    if not 0 <= float(p) < 1:
        raise ValueError(f"{name} must be at least 0 and less than 1, got {p}")
    return float(p)


def layer(in_channels: int, out_channels: int, dropout: float, norm: bool = True) -> nn.Module:
    """A linear map, LayerNorm if `norm`, dropout and ReLU."""
    return Layer(
        nn.Linear(in_channels, out_channels),
        nn.LayerNorm(out_channels) if norm else nn.Identity(),
        DropoutReLU(dropout),
    )


class Layer(nn.Sequential):
    """Fused in training, unless one of its parts has been replaced or given a hook."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.has_stock_parts():
            return super().forward(x)
        if self.training and can_fuse(x):
            return activate(self, linear(x, matrix(self)))
        # No hook holds on to what the parts give, so the ReLU may overwrite it.
        return Dropout.forward(self[2], self[1](self[0](x))).relu_()  # type: ignore[arg-type]

    def has_stock_parts(self) -> bool:
        if len(self) != 3:
            return False
        affine, norm, dropout = self
        return (
            is_stock_affine(affine, nn.Linear)
            and (is_stock_affine(norm, nn.LayerNorm) or is_stock(norm, nn.Identity))
            and is_stock(dropout, DropoutReLU)
        )


def matrix(layer: Any) -> Tensor:
    return layer[0].weight


def activate(layer: Any, x: Tensor, offset: Tensor | None = None) -> Tensor:
    """The rest of a layer, for a caller that has applied its matrix. `offset` joins its bias."""
    if can_fuse(x):
        return activated(x, _activation(layer, offset))
    return layer[2](layer[1](x + _bias(layer, offset).to(x.dtype)))


def hand_on(
    layer: Any, x: Tensor, weight: Tensor, offset: Tensor | None = None, onto: Tensor | None = None
) -> Tensor:
    """`onto + activate(layer, x, offset) @ weight.T`."""
    if layer[2].training and layer[2].p >= _SPARSE and can_multiply(x, weight):
        onto = None if onto is None else onto.expand(len(x), len(weight))  # the kernel trusts it
        return activated(x, _activation(layer, offset), weight, onto)
    out = linear(activate(layer, x, offset), weight)
    return out if onto is None else out + onto


def _bias(layer: Any, offset: Tensor | None) -> Tensor:
    return layer[0].bias if offset is None else layer[0].bias + offset


def _activation(layer: Any, offset: Tensor | None) -> Activation:
    _, norm, dropout = layer
    bias, mask = _bias(layer, offset), _draw_mask(dropout.p if dropout.training else 0)
    if isinstance(norm, nn.LayerNorm):
        return Activation(bias, norm.weight, norm.bias, norm.eps, mask)
    return Activation(bias, bias.new_empty(0), bias.new_empty(0), 0, mask)


class Dropout(nn.Module):
    """`nn.Dropout`, driven by torch's global generator."""

    def __init__(self, p: float) -> None:
        super().__init__()
        self.p = p

    def extra_repr(self) -> str:
        return f"p={self.p}"

    def forward(self, x: Tensor) -> Tensor:
        if not self._draws_own_mask(x):
            return functional.dropout(x, self.p, self.training)
        mask = torch.ones(x.shape, dtype=x.dtype, device=x.device)
        _drop(mask, self.p)
        return x * mask

    def _draws_own_mask(self, x: Tensor) -> bool:
        eager_on_cpu = x.is_cpu and not torch.compiler.is_compiling()
        return self.training and self.p > 0 and eager_on_cpu and x.dtype.itemsize >= 4


class DropoutReLU(Dropout):
    """Dropout, then ReLU."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).relu()


def _drop(x: Tensor, p: float) -> None:
    """Applies dropout to contiguous `x` in place."""
    mask = _draw_mask(p)
    stream = np.random.SFC64(mask.seed)
    flat = x.detach().view(-1).numpy()
    for start in range(0, len(flat), _BLOCK):
        block = flat[start : start + _BLOCK]
        bits = stream.random_raw(-(-len(block) // 4)).view(np.uint16)
        block *= bits[: len(block)] >= mask.cut
        block *= mask.scale


def _draw_mask(p: float) -> Mask:
    seed = int(torch.randint(1 << 62, (), device="cpu")) if p else 0
    return Mask(min(round(p * LEVELS), LEVELS - 1), seed)
