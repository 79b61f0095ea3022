"""The product of an adjacency and a dense matrix, with gradients that stay sparse."""

from typing import Any

import torch
from torch import Tensor

from .._kernels import Pattern, backend_for
from .arguments import check_device
from .containers import Adjacency
from .eager import eager
from .patterns import entries
from .view import view

__all__ = ["spmm"]

#: The gradient of the values gathers this many numbers at a time.
_GATHER = 1 << 20


@eager
def spmm(adj: Adjacency, x: Tensor) -> Tensor:
    """`adj @ x`: each row's weighted sum of its neighbours.

    Gradients flow to `x` and to the stored values. Both passes cost entries times features; torch's
    own `@` allocates the dense `[M, N]` matrix for the gradient of the values.

    Args:
        adj: `[M, N]`.
        x: dense floating-point `[N, ...]`.

    Returns:
        Dense `[M, ...]`, in the dtype of `x`.

    >>> spmm(torch.tensor([[1.0, 0.0, 2.0]]).to_sparse(), torch.tensor([[1.0], [10.0], [100.0]]))
    tensor([[201.]])
    """
    graph = view(adj)
    if not isinstance(x, Tensor) or x.layout != torch.strided or not x.is_floating_point():
        kind = f"a {x.layout} tensor of {x.dtype}" if isinstance(x, Tensor) else type(x).__name__
        raise TypeError(f"x must be a dense floating-point tensor, got {kind}")
    check_device(x, "x", graph.device)
    if x.shape[:1] != graph.shape[1:]:
        raise ValueError(
            f"x must have a row for each of adj's {graph.shape[1]} columns, got {list(x.shape)}"
        )
    values = graph.values()
    if values is not None and (values.dim() != 1 or values.is_complex()):
        raise ValueError(
            "adj must hold one real number in each entry, "
            f"got {values.dtype} values of shape {list(values.shape)}"
        )

    dtype = torch.promote_types(x.dtype, torch.float32)
    matrix = x.reshape(len(x), x.shape[1:].numel()).to(dtype)
    out = _Product.apply(None if values is None else values.to(dtype), matrix, graph.pattern, False)
    return out.reshape(len(out), *x.shape[1:]).to(x.dtype)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, values: Tensor | None, x: Tensor, pattern: Pattern, transpose: bool
    ) -> Tensor:
        ctx.pattern, ctx.transpose = pattern, transpose
        needs_values, needs_x = ctx.needs_input_grad[:2]
        if needs_x and values is not None and values.is_inference():
            values = values.clone()  # autograd cannot save a tensor made in inference mode
        ctx.save_for_backward(values if needs_x else None, x if needs_values else None)
        values = None if values is None else values.detach()
        return backend_for(x.device).spmm(pattern, values, x.detach(), transpose)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, None, None]:
        values, x = ctx.saved_tensors
        grad_values = grad_x = None
        if ctx.needs_input_grad[0]:
            by_row, by_col = (x, grad) if ctx.transpose else (grad, x)
            step = max(1, _GATHER // max(1, x.size(1)))
            pieces = zip(*(ids.split(step) for ids in entries(ctx.pattern)), strict=True)
            grad_values = torch.cat([(by_row[row] * by_col[col]).sum(1) for row, col in pieces])
        if ctx.needs_input_grad[1]:
            grad_x = _Product.apply(values, grad, ctx.pattern, not ctx.transpose)
        return grad_values, grad_x, None, None
