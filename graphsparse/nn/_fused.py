"""Steps of training that a back end does in one pass, in memory that the next step reuses.

Their kernels record no gradients, so for a second derivative each goes back through torch's steps.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .._graph.eager import eager
from .._kernels import backend_for
from .._kernels.interface.layers import Activation


def can_fuse(x: Tensor) -> bool:
    if torch.compiler.is_compiling():  # which fuses torch's own steps
        return False
    return x.dim() == 2 and backend_for(x.device).fuses_layers


def can_multiply(x: Tensor, weight: Tensor) -> bool:
    """Whether `x @ weight.T` is a product for our kernels, which have no half precision."""
    fits = (x.dtype, x.device, x.shape[1:]) == (weight.dtype, weight.device, weight.shape[1:])
    return can_fuse(x) and fits and x.dtype.itemsize >= 4 and not torch.is_autocast_enabled("cpu")


def linear(x: Tensor, weight: Tensor) -> Tensor:
    """`x @ weight.T`."""
    return _Linear.apply(x, weight) if can_multiply(x, weight) else functional.linear(x, weight)


@eager
def pair_product(h: Tensor, pairs: Tensor) -> Tensor:
    """`h[pairs[0]] * h[pairs[1]]` where `can_fuse(h)`, for pairs that have been checked."""
    return _PairProduct.apply(_widened(h), pairs).to(h.dtype)


@eager
def activated(
    x: Tensor, activation: Activation, weight: Tensor | None = None, onto: Tensor | None = None
) -> Tensor:
    """`activation(x)` where `can_fuse(x)`, or `onto + activation(x) @ weight.T`."""
    wide = _widened(x)
    vectors = (vector.to(wide) for vector in activation[:3])
    return _Activated.apply(wide, *vectors, weight, onto, activation[3:]).to(x.dtype)


def _widened(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


class _Linear(torch.autograd.Function):
    """Torch's product, but the system need not hand over fresh pages for its result."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _multiply(x, weight.t())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (x, weight), (needs_x, needs_weight) = ctx.saved_tensors, ctx.needs_input_grad
        return _multiply(grad, weight) if needs_x else None, grad.t() @ x if needs_weight else None


@eager
def _multiply(a: Tensor, b: Tensor) -> Tensor:
    if torch.is_grad_enabled():
        return a @ b
    return torch.mm(a, b, out=backend_for(a.device).empty_matrix(len(a), b.size(1), a))


class _PairProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, h: Tensor, pairs: Tensor) -> Tensor:
        ctx.save_for_backward(h, pairs)
        return backend_for(h.device).pair_product(h, pairs[0], pairs[1])

    @staticmethod
    @eager
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        h, (u, v) = ctx.saved_tensors
        if not torch.is_grad_enabled():
            return backend_for(h.device).pair_product_backward(grad, h, u, v), None
        return torch.zeros_like(h).index_add(0, u, grad * h[v]).index_add(0, v, grad * h[u]), None


class _Activated(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        bias: Tensor,
        gain: Tensor,
        shift: Tensor,
        weight: Tensor | None,
        onto: Tensor | None,
        settings: tuple,
    ) -> Tensor:
        ctx.settings = settings
        ctx.save_for_backward(x, bias, gain, shift, weight)
        backend, activation = backend_for(x.device), Activation(bias, gain, shift, *settings)
        if weight is None:
            return backend.activate(x, activation)
        return backend.activate_linear(x, activation, weight, onto)

    @staticmethod
    @eager
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, bias, gain, shift, weight = ctx.saved_tensors
        backend, activation = backend_for(x.device), Activation(bias, gain, shift, *ctx.settings)
        of_vectors: Any
        of_weight = None
        if torch.is_grad_enabled():
            of_x, *of_vectors, of_weight = _recorded_backward(grad, x, activation, weight)
        elif weight is None:
            of_x, of_vectors = backend.activate_backward(grad, x, activation)
        else:
            of_x, of_vectors, of_weight = backend.activate_linear_backward(
                grad, x, activation, weight
            )
            # DistributedDataParallel wants the weight's own strides, even for a single row.
            of_weight = torch.empty_like(weight).copy_(of_weight)
        grads = of_x, *of_vectors, of_weight, grad, None
        return tuple(
            g if need else None for g, need in zip(grads, ctx.needs_input_grad, strict=True)
        )


def _recorded_backward(grad: Tensor, x: Tensor, activation: Activation, weight: Any) -> tuple:
    """The gradients of `x`, the activation's vectors and `weight`, by steps that torch records."""
    factors = (backend_for(x.device).activate(x, activation) != 0).to(x) * activation.mask.scale

    def plain(x: Tensor, bias: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
        x = x + bias
        if len(gain):
            x = functional.layer_norm(x, gain.shape, gain, shift, activation.eps)
        return x * factors

    out, backward, *_ = torch.func.vjp(plain, x, *activation[:3])
    if weight is None:
        return *backward(grad), None
    return *backward(grad @ weight), grad.t() @ out
