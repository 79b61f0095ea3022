"""Dense layers with a cheap dropout: on the CPU, torch's own costs as much as a matrix product."""

from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

#: A mask spends 16 random bits on an element, so probabilities are multiples of 1 / _LEVELS.
_LEVELS = 1 << 16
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
    return nn.Sequential(
        nn.Linear(in_channels, out_channels),
        nn.LayerNorm(out_channels) if norm else nn.Identity(),
        DropoutReLU(dropout),
    )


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
    """Dropout and ReLU in one step, which overwrites its input and stores no mask."""

    def forward(self, x: Tensor) -> Tensor:
        if self._draws_own_mask(x) and x.is_contiguous():
            return _DropoutReLU.apply(x, self.p)
        return super().forward(x).relu_()


class _DropoutReLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, p: float) -> Tensor:
        ctx.scale = _drop(x.relu_(), p)
        ctx.mark_dirty(x)
        ctx.save_for_backward(x)
        return x

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        # The result is positive exactly where both the mask and the ReLU let the input through.
        return torch.ops.aten.threshold_backward(grad, *ctx.saved_tensors, 0).mul_(ctx.scale), None


def _drop(x: Tensor, p: float) -> float:
    """Applies dropout to contiguous `x` in place, and returns the factor of what is kept."""
    cut = min(round(p * _LEVELS), _LEVELS - 1)
    scale = _LEVELS / (_LEVELS - cut)
    stream = np.random.SFC64(int(torch.randint(1 << 62, (), device="cpu")))
    flat = x.detach().view(-1).numpy()
    for start in range(0, len(flat), _BLOCK):
        block = flat[start : start + _BLOCK]
        bits = stream.random_raw(-(-len(block) // 4)).view(np.uint16)
        block *= bits[: len(block)] >= cut
        block *= scale
    return scale
