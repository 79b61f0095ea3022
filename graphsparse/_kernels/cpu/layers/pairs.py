"""The product of two nodes' vectors, without gathering either into a matrix first."""

import torch
from torch import Tensor

from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from .matrices import as_array, clear, new_matrix


def pair_product(h: Tensor, source: Tensor, target: Tensor) -> Tensor:
    nodes = as_array(h)
    out = new_matrix((len(source), nodes.shape[1]), nodes.dtype)
    Chunks(len(out), out.size).run(_forward, nodes, as_array(source), as_array(target), out)
    return torch.from_numpy(out)


def pair_product_backward(grad: Tensor, h: Tensor, source: Tensor, target: Tensor) -> Tensor:
    nodes, pairs = as_array(h), (as_array(source), as_array(target))
    result = new_matrix(nodes.shape, nodes.dtype)
    # Pairs would collide in the result, so threads share out the nodes instead.
    Chunks(len(nodes), grad.numel()).run(_backward, as_array(grad), nodes, *pairs, result)
    return torch.from_numpy(result)


@kernel
def _forward(
    thread: int, start: int, stop: int, h: Array, source: Array, target: Array, out: Array
) -> None:
    for i in range(start, stop):
        row, a, b = out[i], h[source[i]], h[target[i]]
        for j in range(len(row)):
            row[j] = a[j] * b[j]


@kernel
def _backward(
    thread: int,
    start: int,
    stop: int,
    grad: Array,
    h: Array,
    source: Array,
    target: Array,
    result: Array,
) -> None:
    for u in range(start, stop):
        clear(result[u])
    for i in range(len(grad)):
        u, v = source[i], target[i]
        if start <= u < stop:
            _add_product(result[u], grad[i], h[v])
        if start <= v < stop:
            _add_product(result[v], grad[i], h[u])


@primitive
def _add_product(total: Array, a: Array, b: Array) -> None:
    for j in range(len(total)):
        total[j] += a[j] * b[j]
