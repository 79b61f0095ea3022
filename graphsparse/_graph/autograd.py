"""Builds a torch CSR tensor whose backward pass stays sparse."""

import warnings
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .edits import edit_count, mark_ours
from .remembered import Remembered

# Only when this module makes the tensor: the caller did not choose the layout.
warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta", module=__name__)

_sources = Remembered[tuple[Tensor, object]]()


def csr_tensor(rowptr: Tensor, col: Tensor, values: Tensor, shape: Sequence[int]) -> Tensor:
    """`torch.sparse_csr_tensor` on trusted arrays; torch's own backward allocates `shape` densely.

    `shape` includes the trailing dimensions of `values`.
    """
    if values.requires_grad and torch.is_grad_enabled():
        matrix = _BuildCsr.apply(values, rowptr, col, tuple(shape))
        _sources[matrix] = values, edit_count(matrix)
        return matrix
    matrix = torch.sparse_csr_tensor(
        rowptr, col, values, tuple(shape), device=values.device, check_invariants=False
    )
    return copyable(matrix)


def copyable(matrix: Tensor) -> Tensor:
    """Lets `copy.deepcopy` take a CSR tensor, which torch's own method refuses."""
    own = weakref.ref(matrix)
    vars(matrix).update(__deepcopy__=partial(_deep_copy, own), __getstate__=partial(_state, own))
    return matrix


def _deep_copy(own: Callable[[], Any], memo: dict[int, Any]) -> Tensor:
    return mark_ours(copyable(own().detach().clone().requires_grad_(own().requires_grad)))


def _state(own: Callable[[], Any]) -> dict[str, Any]:
    """Keeps the two methods out of pickles."""
    return {name: x for name, x in vars(own()).items() if not name.startswith("__")}


def csr_values(matrix: Tensor) -> Tensor:
    """`matrix.values()`; for a `csr_tensor`, the very values that it was built from.

    Gradients then bypass the matrix. Torch cannot add two CSR gradients of half precision or with
    vector entries, and it drops second derivatives through `values()`.
    """
    source = _sources.get(matrix) if matrix.grad_fn else None
    return source[0] if source is not None and source[1] == edit_count(matrix) else matrix.values()


def row_ids(rowptr: Tensor, num_entries: int) -> Tensor:
    """The row of each entry, as int64."""
    return torch.repeat_interleave(rowptr.diff().long(), output_size=num_entries)


class _BuildCsr(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, rowptr: Tensor, col: Tensor, shape: Any) -> Tensor:
        ctx.save_for_backward(rowptr, col)
        return csr_tensor(rowptr, col, values.detach(), shape)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        return _values_at(grad, *ctx.saved_tensors), None, None, None


def _values_at(matrix: Tensor, rowptr: Tensor, col: Tensor) -> Tensor:
    """What `matrix`, in any layout, holds at the given entries."""
    if (
        matrix.layout == torch.sparse_csr
        and torch.equal(matrix.crow_indices(), rowptr)
        and torch.equal(matrix.col_indices(), col)
    ):
        return matrix.values()
    row = row_ids(rowptr, len(col))
    if matrix.layout == torch.strided:
        return matrix[row, col]
    matrix = matrix.to_sparse_coo().coalesce()
    width, stored = matrix.size(1), matrix.values()
    keys, wanted = matrix.indices()[0] * width + matrix.indices()[1], row * width + col
    at = torch.searchsorted(keys, wanted)
    at[at == torch.searchsorted(keys, wanted, right=True)] = len(keys)
    return torch.cat([stored, stored.new_zeros(1, *stored.shape[1:])])[at]
