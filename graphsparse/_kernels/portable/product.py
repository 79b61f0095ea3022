"""Sparse times dense, by torch's own CSR product."""

from typing import cast

import torch
from torch import Tensor

from ..interface import Pattern
from .spans import index_dtype
from .structure import transpose


def spmm(pattern: Pattern, values: Tensor | None, x: Tensor, transpose: bool) -> Tensor:
    if len(pattern.col) == 0 or x.size(1) == 0:
        return x.new_zeros(pattern.shape[transpose], x.size(1))
    if transpose:
        pattern, order = pattern.cached(_transposed)
        values = None if values is None else values.index_select(0, order)
    # Torch wants one dtype for both index arrays, and narrowing the pointers is the smaller copy.
    dtype = pattern.col.dtype if len(pattern.col) < 2**31 else torch.int64
    matrix = torch.sparse_csr_tensor(
        pattern.rowptr.to(dtype),
        pattern.col.to(dtype),
        x.new_ones(len(pattern.col)) if values is None else values.contiguous(),
        pattern.shape,
        device=x.device,
        check_invariants=False,
    )
    with torch.autocast(x.device.type, enabled=False):
        return matrix @ x.contiguous()


def _transposed(pattern: Pattern) -> tuple[Pattern, Tensor]:
    """The transpose and where its entries came from. Torch would sort anew for every layer."""
    result, order = transpose(pattern, True)
    return result, cast(Tensor, order).to(index_dtype(len(pattern.col)))
