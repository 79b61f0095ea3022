"""Builds a COO tensor with a backward pass of our own.

That of `torch.sparse_coo_tensor` fails with eight or more sparse dimensions, and searches for each
entry even when the gradient has the very same indices.
"""

from typing import Any

import torch
from torch import Tensor

from ._arguments import Shape
from ._coordinates import find, ravel


def coo_tensor(indices: Tensor, values: Tensor, shape: Shape, coalesced: bool) -> Tensor:
    build = _CooTensor.apply if values.requires_grad else _CooTensor.forward
    return build(indices.contiguous(), plain(values), shape, coalesced or len(values) < 2)


def plain(values: Tensor) -> Tensor:
    """`values` laid out in memory as torch's sparse kernels take for granted."""
    if len(values) == 1:
        # One row counts as contiguous whatever its stride, yet `to_dense` writes that many values.
        return values.clone(memory_format=torch.contiguous_format)
    return values.contiguous()


class _CooTensor(torch.autograd.Function):
    @staticmethod
    def forward(indices: Tensor, values: Tensor, shape: Shape, coalesced: bool) -> Tensor:
        return torch.sparse_coo_tensor(
            indices,
            values,
            shape,
            device=values.device,
            is_coalesced=coalesced,
            check_invariants=False,
        )

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.save_for_backward(inputs[0])
        # A missing gradient would otherwise arrive as dense zeros.
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None) -> tuple[None, Tensor | None, None, None]:
        found = None if grad is None else _read_at(grad, ctx.saved_tensors[0])
        return None, found, None, None


def _read_at(grad: Tensor, indices: Tensor) -> Tensor:
    """The gradient at each column of `indices`."""
    shape = (indices.shape[1], *grad.shape[len(indices) :])
    if grad.layout == torch.strided:
        return grad[tuple(indices)].expand(shape)
    grad = grad.to_sparse_coo().coalesce()
    values = grad.values()
    if torch.equal(grad.indices(), indices):
        return values
    if grad._nnz() == 0:
        return values.new_zeros(shape)
    # Torch's own permute can flag unsorted entries as coalesced, so the order is not trusted.
    keys, order = ravel(grad.indices(), grad.shape, range(len(indices))).sort()
    positions, found = find(keys, ravel(indices, grad.shape, range(len(indices))))
    picked = values.index_select(0, order.index_select(0, positions))
    return picked.masked_fill(~found.view(-1, *[1] * (picked.ndim - 1)), 0)
