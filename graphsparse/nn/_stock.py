"""Tells whether a module still computes what its class says, so that a shortcut may skip its call.

A shortcut reads a module's weights and never calls it. That would pass over hooks, which
`spectral_norm` and pruning are, and over the `forward` of a subclass or a parametrization.
"""

from typing import Any

from torch import Tensor, nn
from torch.nn.modules import module as torch_module


def is_stock(module: Any, kind: type[nn.Module]) -> bool:
    """Whether it is of exactly this class, and a call would run that class's `forward` alone."""
    return type(module) is kind and not (
        "forward" in vars(module)
        or module._forward_pre_hooks
        or module._forward_hooks
        or module._backward_pre_hooks
        or module._backward_hooks
        or torch_module._global_forward_pre_hooks
        or torch_module._global_forward_hooks
        or torch_module._global_backward_pre_hooks
        or torch_module._global_backward_hooks
    )


def is_stock_affine(module: Any, kind: type[nn.Module]) -> bool:
    """`is_stock`, for a `Linear` or `LayerNorm` whose weight and bias are both ordinary tensors."""
    plain = Tensor, nn.Parameter
    return is_stock(module, kind) and type(module.weight) in plain and type(module.bias) in plain
