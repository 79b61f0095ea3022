"""Vectors of 16 numbers, in LLVM's generic form: it maps them to AVX-512, AVX2, SSE or NEON.

A *mask* is an integer with one bit for each lane. `load` and `store` never leave their array.
The two `append` functions may write up to SLACK elements past what they append.
"""

from functools import reduce
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from .words import I8, I32, I64, call_llvm

LANES = 16
SLACK = 8

Block: TypeAlias = Any


class _BlockType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Block({dtype})")


@register_model(_BlockType)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, block: _BlockType) -> None:
        element = manager.lookup(block.dtype).get_value_type()
        super().__init__(manager, block, ir.VectorType(element, LANES))


@intrinsic
def load(typing: Any, array: Any, at: Any, fill: Any) -> Any:
    """`array[at : at + 16]` for `at >= 0`, with `fill` in the lanes past the array's end."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        padding = _splat(builder, args[2])
        pointer, room = _window(context, builder, array, args[0], args[1], padding.type)

        def masked() -> Any:
            name = f"llvm.masked.load.{_suffix(padding.type)}.p0"
            lanes = _first_lanes(builder, room)
            return call_llvm(builder, name, padding.type, pointer, I32(1), lanes, padding)

        if "+avx" in context.codegen().magic_tuple()[2]:
            return masked()
        # Other processors emulate a masked load lane by lane, so keep it for the last block.
        block = cgutils.alloca_once(builder, padding.type)
        with builder.if_else(builder.icmp_signed(">=", room, I64(LANES))) as (whole, partial):
            with whole:
                builder.store(builder.load(pointer, align=1), block)
            with partial:
                builder.store(masked(), block)
        return builder.load(block)

    return _BlockType(array.dtype)(array, types.int64, array.dtype), codegen


@intrinsic
def store(typing: Any, array: Any, at: Any, block: Any) -> Any:
    """Writes the lanes that fit into `array[at:]`, widening integers to its type."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(_BlockType(array.dtype))
        value = args[2] if args[2].type == vector else builder.sext(args[2], vector)
        pointer, room = _window(context, builder, array, args[0], args[1], vector)
        with builder.if_else(builder.icmp_signed(">=", room, I64(LANES))) as (whole, partial):
            with whole:  # masked stores are slow on AMD processors
                builder.store(value, pointer, align=1)
            with partial:
                name, lanes = f"llvm.masked.store.{_suffix(vector)}.p0", _first_lanes(builder, room)
                call_llvm(builder, name, ir.VoidType(), value, pointer, I32(1), lanes)
        return context.get_dummy_value()

    return types.none(array, types.int64, block), codegen


@intrinsic
def lanes_in(typing: Any, a: Any, b: Any) -> Any:
    """The mask of the lanes of `a` that equal some lane of `b`."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Lane i must meet lane i ^ x for all x < 16. Applying x's low two bits to b and its high
        # two to a takes 6 shuffles, where applying them all to b would take 15.
        def swapped(vector: Any, x: int) -> Any:
            return _shuffle(builder, vector, [lane ^ x for lane in range(LANES)])

        others, found = [swapped(args[1], low) for low in range(4)], []
        for high in range(0, LANES, 4):
            own = swapped(args[0], high)
            equal = reduce(builder.or_, [builder.icmp_signed("==", own, other) for other in others])
            mask = _to_mask(builder, equal)
            for width, lower in ((4, 0x0F0F), (8, 0x00FF)):
                if high & width:  # undo the swap on the mask's bits
                    up = builder.shl(builder.and_(mask, I64(lower)), I64(width))
                    mask = builder.or_(up, builder.and_(builder.lshr(mask, I64(width)), I64(lower)))
            found.append(mask)
        return reduce(builder.or_, found)

    return types.int64(a, b), codegen


@intrinsic
def lanes_below(typing: Any, block: Any, bound: Any) -> Any:
    """The mask of the lanes that are less than `bound`."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _to_mask(builder, builder.icmp_signed("<", args[0], _splat(builder, args[1])))

    return types.int64(block, block.dtype), codegen


@intrinsic
def add_scaled(typing: Any, total: Any, factor: Any, block: Any) -> Any:
    """`total + factor * block`, for floats."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name, factors = f"llvm.fmuladd.{_suffix(args[0].type)}", _splat(builder, args[1])
        return call_llvm(builder, name, args[0].type, factors, args[2], args[0])

    return total(total, total.dtype, block), codegen


@intrinsic
def append_lanes(typing: Any, out: Any, size: Any, block: Any, mask: Any) -> Any:
    """Appends the masked lanes to `out[:size]` and returns the new size."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def pick(byte: int, offsets: Any) -> Any:
            half = _shuffle(builder, args[2], range(8 * byte, 8 * byte + 8))
            picked = half
            for lane in map(I32, range(8)):  # LLVM turns this into one permutation
                value = builder.extract_element(half, builder.extract_element(offsets, lane))
                picked = builder.insert_element(picked, value, lane)
            return picked

        return _append(context, builder, out, args[0], args[1], args[3], LANES // 8, pick)

    return types.int64(out, types.int64, block, types.int64), codegen


@intrinsic
def append_bits(typing: Any, out: Any, size: Any, base: Any, word: Any) -> Any:
    """Appends `base + i` to `out[:size]` for each set bit i, and returns the new size."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def pick(byte: int, offsets: Any) -> Any:
            start = builder.add(_splat(builder, args[2], 8), offsets.type([8 * byte] * 8))
            return builder.add(offsets, start)

        return _append(context, builder, out, args[0], args[1], args[3], 8, pick)

    return types.int64(out, types.int64, out.dtype, types.int64), codegen


#: For each byte, the indices of its set bits, padded to 8.
_SET_BITS = b"".join(
    bytes(bit for bit in range(8) if byte >> bit & 1).ljust(8, b"\0") for byte in range(256)
)


def _append(
    context: Any,
    builder: Any,
    out_type: Any,
    out: Any,
    size: Any,
    mask: Any,
    length: int,
    pick: Any,
) -> Any:
    """For each of `length` bytes of the mask, writes 8 elements and keeps one for each set bit."""
    table = context.insert_unique_const(
        builder.module, ".set_bits", cgutils.make_bytearray(_SET_BITS)
    )
    table = builder.bitcast(table, ir.VectorType(I8, 8).as_pointer())
    vector = ir.VectorType(context.get_value_type(out_type.dtype), 8)
    for byte in range(length):
        bits = builder.and_(builder.lshr(mask, I64(8 * byte)), I64(255))
        offsets = builder.zext(builder.load(builder.gep(table, [bits]), align=1), vector)
        pointer, room = _window(context, builder, out_type, out, size, vector)
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, I64(SLACK - 1), room)
        builder.store(pick(byte, offsets), pointer, align=1)
        size = builder.add(size, builder.ctpop(bits))
    return size


def _window(context: Any, builder: Any, array_type: Any, array: Any, at: Any, vector: Any) -> Any:
    """A vector pointer to `array[at]`, and the number of elements from there to the end."""
    if array_type.layout != "C" or array_type.ndim != 1:
        raise TypeError(f"blocks need a contiguous vector, got {array_type}")
    array = context.make_array(array_type)(context, builder, array)
    pointer = builder.bitcast(builder.gep(array.data, [at]), vector.as_pointer())
    return pointer, builder.sub(array.nitems, at)


def _first_lanes(builder: Any, count: Any) -> Any:
    count = call_llvm(builder, "llvm.smin.i64", I64, count, I64(LANES))
    counts = _splat(builder, builder.trunc(count, I32))
    return builder.icmp_signed("<", counts.type(list(range(LANES))), counts)


def _shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(I32, len(lanes))(list(lanes)))


def _splat(builder: Any, value: Any, lanes: int = LANES) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, I32(0))
    return _shuffle(builder, vector, [0] * lanes)


def _to_mask(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), I64)


def _suffix(vector: Any) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"
