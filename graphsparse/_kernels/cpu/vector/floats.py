"""Steps on whole rows of floats that LLVM would not vectorise from a plain loop."""

from typing import Any

from numba import types

from ..runtime.jit import Array, intrinsic, primitive
from .blocks import LANES, _as_mask, _suffix, add_scaled, append_bits, load, sum_lanes
from .words import between, call_llvm


@primitive
def dot(a: Array, b: Array) -> float:
    """`a @ b`, summed in the same order on every processor."""
    low = high = load(a[:0], 0, 0)
    whole = len(a) & -2 * LANES
    for at in range(0, whole, 2 * LANES):  # pieces of a known length are loaded without masks
        left, right = between(a, at, at + 2 * LANES), between(b, at, at + 2 * LANES)
        low = _add_product(low, load(left, 0, 0), load(right, 0, 0))
        high = _add_product(high, load(left, LANES, 0), load(right, LANES, 0))
    for at in range(whole, len(a), LANES):
        low = _add_product(low, load(a, at, 0), load(b, at, 0))
    return sum_lanes(add_scaled(low, 1, high))


@primitive
def find_nonzero(row: Array, out: Array) -> int:
    """Lists where `row` is not 0 in `out`, which has SLACK to spare, and returns how many."""
    size = 0
    for base in range(0, len(row), 64):
        word = 0
        for at in range(0, 64, LANES):
            word |= _lanes_set(load(row, base + at, 0)) << at
        size = append_bits(out, size, base, word)
    return size


@intrinsic
def _add_product(typing: Any, total: Any, a: Any, b: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.fmuladd.{_suffix(args[0].type)}"
        return call_llvm(builder, name, args[0].type, args[1], args[2], args[0])

    return total(total, total, total), codegen


@intrinsic
def _lanes_set(typing: Any, block: Any) -> Any:
    """The mask of the lanes that are not 0. NaN counts, so that it spreads as usual."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_mask(builder, builder.fcmp_unordered("!=", args[0], args[0].type(None)))

    return types.int64(block), codegen
