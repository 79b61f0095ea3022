"""Bias, LayerNorm, dropout and ReLU in one visit to each row, and likewise their gradients.

The backward pass works each row out again, mask included, so only the input need be kept.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...interface.layers import Activation
from ..primitives.draws import random_word
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..vector.floats import dot
from .matrices import as_array, new_matrix

#: Gradients of parameters are summed over stripes of this many rows, whichever thread has them.
_STRIPE = 128


class Activator(NamedTuple):
    """An `Activation` as kernels read it, with one thread's working space."""

    bias: Array
    gain: Array
    shift: Array
    eps: float
    seed: int
    cut: int
    scale: float
    shares: Array  # all 1 / width, so that a dot product with them is a mean
    words: Array  # random bits
    levels: Array  # the same memory, in pieces of 16 bits
    unit: Array  # the last row, at mean 0 and variance 1 if there is a norm
    output: Array  # what became of it


def activators(chunks: Chunks, activation: Activation) -> list[Activator]:
    """One for each thread."""
    bias, gain, shift = map(as_array, activation[:3])
    real, width, mask = bias.dtype.type, len(bias), activation.mask
    shared = bias, gain, shift, real(activation.eps), mask.seed, mask.cut, real(mask.scale)
    shares = np.full_like(bias, 1 / width)
    words = chunks.scratch(width // 4, np.int64, zeroed=True)
    units, outputs = (chunks.scratch(width, real) for _ in range(2))
    return [
        Activator(*shared, shares, bits, bits.view(np.uint16), unit[:width], output[:width])
        for bits, unit, output in zip(words, units, outputs, strict=True)
    ]


def activate(x: Tensor, activation: Activation) -> Tensor:
    rows = as_array(x)
    out, chunks = new_matrix(rows.shape, rows.dtype), Chunks(len(rows), rows.size)
    chunks.run_in(activators(chunks, activation), _forward, rows, out)
    return torch.from_numpy(out)


def activate_backward(grad: Tensor, x: Tensor, activation: Activation) -> tuple[Tensor, Tensor]:
    rows, stripes = as_array(x), -(-len(x) // _STRIPE)
    result, chunks = new_matrix(rows.shape, rows.dtype), Chunks(stripes, rows.size)
    sums = np.zeros((stripes, 3, rows.shape[1]), rows.dtype)
    chunks.run_in(activators(chunks, activation), _backward, as_array(grad), rows, result, sums)
    return torch.from_numpy(result), torch.from_numpy(sums.sum(0))


@kernel
def _forward(step: Activator, start: int, stop: int, x: Array, out: Array) -> None:
    for i in range(start, stop):
        activate_row(step, x, i, out[i])


@kernel
def _backward(
    step: Activator, start: int, stop: int, grad: Array, x: Array, result: Array, sums: Array
) -> None:
    output, zero = step.output, x.dtype.type(0)
    for i in range(start * _STRIPE, min(stop * _STRIPE, len(x))):
        factor, row, given = activate_row(step, x, i, output), result[i], grad[i]
        for j in range(len(row)):
            passed = given[j] * step.scale
            row[j] = zero if output[j] == zero else passed
        through_norm(step, factor, row, sums[i // _STRIPE])


@primitive
def activate_row(step: Activator, x: Array, i: int, out: Array) -> float:
    """Writes the output for `x[i]`, and returns the factor by which the norm scaled the row."""
    row, unit, zero, factor = x[i], step.unit, x.dtype.type(0), x.dtype.type(1)
    if len(step.gain):
        for j in range(len(unit)):
            unit[j] = row[j] + step.bias[j]
        mean = dot(unit, step.shares)
        for j in range(len(unit)):
            unit[j] -= mean
        factor /= np.sqrt(dot(unit, unit) * step.shares[0] + step.eps)
        for j in range(len(unit)):
            unit[j] *= factor
            out[j] = unit[j] * step.gain[j] + step.shift[j]
    else:
        for j in range(len(out)):
            out[j] = row[j] + step.bias[j]
    if step.cut:
        stream = random_word(step.seed, i)
        for j in range((len(out) + 3) // 4):
            step.words[j] = random_word(stream, j)
    for j in range(len(out)):
        is_lost = (out[j] < zero) | (step.levels[j] < np.uint16(step.cut))
        out[j] = zero if is_lost else out[j] * step.scale
    return factor


@primitive
def through_norm(step: Activator, factor: float, grad: Array, sums: Array) -> None:
    """For the row last activated, turns the gradient after the norm into that of the input.

    It adds the gradients of the bias, the gain and the shift to the three rows of `sums`.
    """
    unit, of_bias, of_gain, of_shift = step.unit, sums[0], sums[1], sums[2]
    if len(step.gain):
        for j in range(len(grad)):
            of_shift[j] += grad[j]
        for j in range(len(grad)):
            of_gain[j] += grad[j] * unit[j]
            grad[j] *= step.gain[j]
        mean, slope = dot(grad, step.shares), dot(grad, unit) * step.shares[0]
        for j in range(len(grad)):
            grad[j] = (grad[j] - mean - unit[j] * slope) * factor
    for j in range(len(grad)):
        of_bias[j] += grad[j]
