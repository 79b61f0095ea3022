"""An activation and the linear map after it, at the cost of what dropout and ReLU let through.

The activation's output exists only as lists of those entries, for one block of rows at a time.
"""

import numpy as np
import torch
from torch import Tensor

from ...interface.layers import Activation
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel
from ..vector.floats import dot, find_nonzero
from .activation import Activator, activate_row, activators, through_norm
from .matrices import as_array, clear, new_matrix
from .tiles import SparseRows, add_product, new_sparse_rows, new_tiles, pack

#: How many rows are listed at a time.
_BLOCK = 128
#: Gradients of parameters are summed in at most this many parts, whichever thread has them.
_PARTS = 32


def activate_linear(
    x: Tensor, activation: Activation, weight: Tensor, onto: Tensor | None
) -> Tensor:
    rows, columns = as_array(x), as_array(weight.t())
    out = new_matrix((len(rows), len(weight)), rows.dtype)
    chunks = Chunks(len(rows), rows.size * (1 + len(weight) // 64))
    spaces = zip(
        activators(chunks, activation),
        new_sparse_rows(chunks, _BLOCK, len(columns), rows.dtype),
        new_tiles(chunks.threads, len(columns), columns),
        strict=True,
    )
    initial = out[:0] if onto is None else as_array(onto)
    chunks.run_in(list(spaces), _forward, rows, columns, initial, out)
    return torch.from_numpy(out)


def activate_linear_backward(
    grad: Tensor, x: Tensor, activation: Activation, weight: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    rows, columns = as_array(x), as_array(weight.t())
    parts = min(-(-len(rows) // (4 * _BLOCK)), _PARTS)
    result = new_matrix(rows.shape, rows.dtype)
    of_vectors = np.zeros((parts, 3, len(columns)), rows.dtype)
    of_columns = new_matrix((parts, *columns.shape), rows.dtype)
    chunks = Chunks(parts, rows.size * (1 + len(weight) // 32))
    spaces = zip(
        activators(chunks, activation),
        new_sparse_rows(chunks, len(columns), _BLOCK, rows.dtype),
        new_tiles(chunks.threads, _BLOCK, columns),
        chunks.scratch(len(columns), np.int32),
        strict=True,
    )
    results = result, of_vectors, of_columns
    chunks.run_in(list(spaces), _backward, as_array(grad), rows, columns, *results)
    sums = of_vectors.sum(0), of_columns.sum(0).T
    return torch.from_numpy(result), torch.from_numpy(sums[0]), torch.from_numpy(sums[1])


@kernel
def _forward(
    space: tuple[Activator, SparseRows, Array],
    start: int,
    stop: int,
    x: Array,
    columns: Array,
    initial: Array,
    out: Array,
) -> None:
    step, lists, tiles = space
    pack(columns, tiles)
    for first in range(start, stop, _BLOCK):
        block = out[first : min(first + _BLOCK, stop)]
        for r in range(len(block)):
            ids, values, total = lists.ids[r], lists.values[r], block[r]
            activate_row(step, x, first + r, step.output)
            lists.sizes[r] = find_nonzero(step.output, ids)
            for e in range(lists.sizes[r]):
                values[e] = step.output[np.uint64(ids[e])]
            if len(initial):
                for j in range(len(total)):
                    total[j] = initial[first + r, j]
            else:
                clear(total)
        add_product(block, lists, lists.values, tiles)


@kernel
def _backward(
    space: tuple[Activator, SparseRows, Array, Array],
    start: int,
    stop: int,
    grad: Array,
    x: Array,
    columns: Array,
    result: Array,
    of_vectors: Array,
    of_columns: Array,
) -> None:
    """Lists each block's outputs by column, since the weight's gradient is `outputs.T @ grad`."""
    step, lists, tiles, found = space
    for part in range(start, stop):
        for column in range(len(columns)):
            clear(of_columns[part, column])
        end = len(x) * (part + 1) // len(of_columns)
        for first in range(len(x) * part // len(of_columns), end, _BLOCK):
            last = min(first + _BLOCK, end)
            clear(lists.sizes)
            for i in range(first, last):
                factor, row = activate_row(step, x, i, step.output), result[i]
                clear(row)
                for e in range(find_nonzero(step.output, found)):
                    k = np.uint64(found[e])
                    row[k] = dot(grad[i], columns[k]) * step.scale
                    size = np.uint64(lists.sizes[k])
                    lists.ids[k, size], lists.values[k, size] = i - first, step.output[k]
                    lists.sizes[k] += 1
                through_norm(step, factor, row, of_vectors[part])
            pack(grad[first:last], tiles)
            add_product(of_columns[part], lists, lists.values, tiles)
