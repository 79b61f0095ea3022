"""Vectors of 16 or 8 numbers, in LLVM's generic form: it maps them to AVX-512, AVX2, SSE or NEON.

A *mask* is an integer with one bit for each lane. `load` and `store` never leave their array.
The two `append` functions may write up to SLACK elements past what they append.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from ...numba_support import internals
from ..runtime.jit import intrinsic
from .words import I1, I8, I32, I64, call_llvm

_FEATURES = internals().features

LANES, EIGHT = 16, 8
SLACK = LANES
#: A merge shuffles lanes, so a step wider than one register adds more than it saves.
STEP = 16 if "+avx512f" in _FEATURES else 8


class _BlockType(types.Type):
    def __init__(self, dtype: Any, lanes: int = LANES) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Block({dtype}, {lanes})")


@register_model(_BlockType)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, block: _BlockType) -> None:
        element = manager.lookup(block.dtype).get_value_type()
        super().__init__(manager, block, ir.VectorType(element, block.lanes))


@intrinsic
def load(typing: Any, array: Any, at: Any, fill: Any) -> Any:
    """`array[at : at + 16]` for `at >= 0`, with `fill` in the lanes past the array's end."""
    return _load(array, LANES)


@intrinsic
def load_step(typing: Any, array: Any, at: Any, fill: Any) -> Any:
    """`load` for STEP lanes."""
    return _load(array, STEP)


def _load(array: Any, width: int) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        padding = _splat(builder, args[2], width)
        pointer, room = _window(context, builder, array, args[0], args[1], padding.type)

        def masked() -> Any:
            name = f"llvm.masked.load.{_suffix(padding.type)}.p0"
            lanes = _first_lanes(builder, room, width)
            return call_llvm(builder, name, padding.type, pointer, I32(1), lanes, padding)

        if "+avx512f" in _FEATURES:
            return masked()
        # Elsewhere a masked load is emulated or, on some AMD processors, slow; so it is kept for
        # the last block.
        block = internals().alloca_once(builder, padding.type)
        with builder.if_else(builder.icmp_signed(">=", room, I64(width))) as (whole, partial):
            with whole:
                builder.store(builder.load(pointer, align=1), block)
            with partial:
                builder.store(masked(), block)
        return builder.load(block)

    return _BlockType(array.dtype, width)(array, types.int64, array.dtype), codegen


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
def load_eight(typing: Any, array: Any, at: Any) -> Any:
    """`array[at : at + 8]`, which must all be there."""
    block = _BlockType(array.dtype, EIGHT)

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_eight_at(context, builder, array, *args), align=1)

    return block(array, types.int64), codegen


@intrinsic
def store_eight(typing: Any, array: Any, at: Any, block: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _eight_at(context, builder, array, *args[:2]), align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, block), codegen


def _eight_at(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    vector = context.get_value_type(_BlockType(kind.dtype, EIGHT))
    pointer, room = _window(context, builder, kind, array, at, vector)
    if context.enable_boundscheck:
        internals().do_boundscheck(context, builder, I64(EIGHT - 1), room)
    return pointer


@intrinsic
def lanes_in(typing: Any, a: Any, b: Any) -> Any:
    """The mask of the lanes of `a` that are in `b`, which is sorted if read as unsigned."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        compare = _bisect if a.lanes == 16 and a.dtype.bitwidth == 32 else _compare_all
        return _as_mask(builder, compare(builder, *args))

    return types.int64(a, b), codegen


def _bisect(builder: Any, a: Any, b: Any) -> Any:
    """A binary search in each lane: under half the steps of `_compare_all` on 16 lanes."""
    at = a.type(None)
    for step in (8, 4, 2, 1):
        probe = builder.or_(at, a.type([step] * 16))
        at = builder.select(builder.icmp_unsigned("<=", _permute(builder, b, probe), a), probe, at)
    return builder.icmp_signed("==", _permute(builder, b, at), a)


def _compare_all(builder: Any, a: Any, b: Any) -> Any:
    """Rotating b within groups of four and a by whole groups brings every two lanes together.

    Lanes are equal if their XOR is 0: a minimum of XORs stays in vector registers, where LLVM
    would narrow each comparison.
    """
    lanes, nearest = range(a.type.count), []

    def rotated(block: Any, by: int) -> Any:
        return _shuffle(builder, block, [(i + by) % len(lanes) for i in lanes])

    def least(x: Any, y: Any) -> Any:
        return call_llvm(builder, f"llvm.umin.{_suffix(a.type)}", a.type, x, y)

    others = [_shuffle(builder, b, [i & ~3 | (i + r) & 3 for i in lanes]) for r in range(4)]
    for r in lanes[::4]:
        own = rotated(a, r)
        nearest.append(rotated(reduce(least, [builder.xor(own, x) for x in others]), -r))
    return builder.icmp_unsigned("==", reduce(least, nearest), a.type(None))


@intrinsic
def lanes_below(typing: Any, block: Any, bound: Any) -> Any:
    """The mask of the lanes that are less than `bound`."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_mask(builder, builder.icmp_signed("<", args[0], _splat(builder, args[1])))

    return types.int64(block, block.dtype), codegen


@intrinsic
def lanes_over(typing: Any, block: Any, floors: Any) -> Any:
    """The mask of the lanes whose `float_bits` exceed those in `floors`; never one with -0.0."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        single = (
            builder.fptrunc(args[0], ir.VectorType(ir.FloatType(), LANES))
            if block.dtype.bitwidth > 32
            else args[0]
        )
        bits = builder.bitcast(single, args[1].type)
        return _as_mask(builder, builder.icmp_signed(">", bits, args[1]))

    return types.int64(block, floors), codegen


@intrinsic
def add_scaled(typing: Any, total: Any, factor: Any, block: Any) -> Any:
    """`total + factor * block`, for floats."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.fmuladd.{_suffix(args[0].type)}"
        factors = _splat(builder, args[1], total.lanes)
        return call_llvm(builder, name, args[0].type, factors, args[2], args[0])

    return total(total, total.dtype, block), codegen


@intrinsic
def add_fields(typing: Any, total: Any, block: Any, shift: Any, mask: Any) -> Any:
    """`total + (block >> shift & mask)`, for integers read as unsigned."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shifted = builder.lshr(args[1], _splat(builder, args[2]))
        return builder.add(args[0], builder.and_(shifted, _splat(builder, args[3])))

    return total(total, block, total.dtype, total.dtype), codegen


@intrinsic
def sum_lanes(typing: Any, block: Any) -> Any:
    """The sum of a block of floats, in the same order on every processor."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (total,) = args
        while half := total.type.count // 2:
            halves = (_shuffle(builder, total, range(at, at + half)) for at in (0, half))
            total = builder.fadd(*halves)
        return builder.extract_element(total, I32(0))

    return block.dtype(block), codegen


@intrinsic
def append_lanes(typing: Any, out: Any, size: Any, block: Any, mask: Any) -> Any:
    """Appends the masked lanes to `out[:size]` and returns the new size."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _append(context, builder, out, args[0], args[1], args[2], args[3], _permute)

    return types.int64(out, types.int64, block, types.int64), codegen


@intrinsic
def append_bits(typing: Any, out: Any, size: Any, base: Any, word: Any) -> Any:
    """Appends `base + i` to `out[:size]` for each set bit i, and returns the new size."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        size, bases = args[1], _splat(builder, args[2])
        for start in range(0, 64, LANES):
            ids = builder.add(bases, bases.type(list(range(start, start + LANES))))
            mask = builder.lshr(args[3], I64(start))
            size = _append(context, builder, out, args[0], size, ids, mask, _count_on)
        return size

    return types.int64(out, types.int64, out.dtype, types.int64), codegen


#: For each byte, the indices of its set bits, padded to 8.
_SET_BITS = b"".join(
    bytes(bit for bit in range(8) if byte >> bit & 1).ljust(8, b"\0") for byte in range(256)
)


def _append(
    context: Any, builder: Any, out_type: Any, out: Any, size: Any, block: Any, mask: Any, pick: Any
) -> Any:
    """Moves the masked lanes to the front, then writes whole vectors: no masked store is quick."""
    native = "+avx512f" in _FEATURES and block.type.element == I32
    width = LANES if native else 8
    for start in range(0, block.type.count, width):
        bits = builder.and_(builder.lshr(mask, I64(start)), I64(2**width - 1))
        lanes = _shuffle(builder, block, range(start, start + width))
        if native:
            flags = builder.bitcast(builder.trunc(bits, ir.IntType(16)), ir.VectorType(I1, 16))
            name = "llvm.x86.avx512.mask.compress.v16i32"
            packed = call_llvm(builder, name, lanes.type, lanes, lanes, flags)
        else:
            packed = pick(
                builder, lanes, builder.zext(_set_bits(context, builder, bits), lanes.type)
            )
        pointer, room = _window(context, builder, out_type, out, size, lanes.type)
        if context.enable_boundscheck:
            internals().do_boundscheck(context, builder, I64(width - 1), room)
        builder.store(packed, pointer, align=1)
        size = builder.add(size, builder.ctpop(bits))
    return size


def _set_bits(context: Any, builder: Any, byte: Any) -> Any:
    table = context.insert_unique_const(
        builder.module, ".set_bits", internals().make_bytearray(_SET_BITS)
    )
    table = builder.bitcast(table, ir.VectorType(I8, 8).as_pointer())
    return builder.load(builder.gep(table, [byte]), align=1)


def _permute(builder: Any, lanes: Any, order: Any) -> Any:
    """`lanes[order]`, which LLVM turns into one instruction."""
    packed = lanes
    for lane in map(I32, range(lanes.type.count)):
        value = builder.extract_element(lanes, builder.extract_element(order, lane))
        packed = builder.insert_element(packed, value, lane)
    return packed


def _count_on(builder: Any, lanes: Any, order: Any) -> Any:
    """`lanes[order]` for consecutive numbers."""
    return builder.add(_shuffle(builder, lanes, [0] * 8), order)


def _as_mask(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), I64)


def _window(context: Any, builder: Any, array_type: Any, array: Any, at: Any, vector: Any) -> Any:
    """A vector pointer to `array[at]`, and the number of elements from there to the end."""
    if array_type.layout != "C" or array_type.ndim != 1:
        raise TypeError(f"blocks need a contiguous vector, got {array_type}")
    array = context.make_array(array_type)(context, builder, array)
    pointer = builder.bitcast(builder.gep(array.data, [at]), vector.as_pointer())
    return pointer, builder.sub(array.nitems, at)


def _first_lanes(builder: Any, count: Any, width: int = LANES) -> Any:
    count = call_llvm(builder, "llvm.smin.i64", I64, count, I64(width))
    counts = _splat(builder, builder.trunc(count, I32), width)
    return builder.icmp_signed("<", counts.type(list(range(width))), counts)


def _shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(I32, len(lanes))(list(lanes)))


def _splat(builder: Any, value: Any, width: int = LANES) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, width)(None), value, I32(0))
    return _shuffle(builder, vector, [0] * width)


def _suffix(vector: Any) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"
