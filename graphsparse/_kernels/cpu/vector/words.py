"""Machine instructions on 64-bit words that Numba does not expose."""

from typing import Any

from llvmlite import ir
from numba import types

from ...numba_support import internals
from ..runtime.jit import intrinsic

I1, I8, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))


def call_llvm(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(internals().get_or_insert_function(builder.module, signature, name), args)


@intrinsic
def count_ones(typing: Any, word: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), codegen


@intrinsic
def high_product(typing: Any, a: Any, b: Any) -> Any:
    """The upper word of the unsigned `a * b`. For a uniform word a, it is uniform in [0, b)."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(arg, wide) for arg in args))
        return builder.trunc(builder.lshr(product, wide(64)), I64)

    return types.int64(types.int64, types.int64), codegen


@intrinsic
def choose(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A conditional move, for conditions that a branch predictor cannot learn."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), codegen


@intrinsic
def either(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`choose` for two arrays of one type."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first, second = (context.make_array(if_true)(context, builder, x) for x in args[1:])
        first.data = builder.select(args[0], first.data, second.data)
        first.nitems = builder.select(args[0], first.nitems, second.nitems)
        first.shape = internals().pack_array(builder, [first.nitems])
        return first._getvalue()

    return if_true(types.boolean, if_true, if_true), codegen


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The index of the lowest set bit of a word that is not 0."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], I1(1))

    return types.int64(types.int64), codegen


@intrinsic
def float_bits(typing: Any, value: Any) -> Any:
    """A float32 as an integer. Those that are not negative keep their order."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], I32)

    return types.int32(types.float32), codegen


@intrinsic
def is_minus_zero(typing: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(value.bitwidth)
        sign = word(1 << (value.bitwidth - 1))
        return builder.icmp_unsigned("==", builder.bitcast(args[0], word), sign)

    return types.boolean(value), codegen


@intrinsic
def smaller(typing: Any, a: Any, b: Any) -> Any:
    """`min`, which Numba would have to compile first."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call_llvm(builder, "llvm.smin.i64", I64, *args)

    return types.int64(types.int64, types.int64), codegen


@intrinsic
def between(typing: Any, array: Any, start: Any, stop: Any) -> Any:
    """`array[start:stop]` for 0 <= start <= stop <= len(array), without a slice's clamping."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        if context.enable_boundscheck:
            for low, high in ((args[1], args[2]), (args[2], view.nitems)):
                internals().do_boundscheck(context, builder, low, builder.add(high, I64(1)))
        view.data, view.nitems = builder.gep(view.data, [args[1]]), builder.sub(args[2], args[1])
        view.shape = internals().pack_array(builder, [view.nitems])
        return view._getvalue()

    return array(array, types.int64, types.int64), codegen


@intrinsic
def do_not_unroll(typing: Any) -> Any:
    """Keeps LLVM from unrolling the loop that calls it, which on short rows only adds branches."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        call_llvm(builder, "llvm.sideeffect", ir.VoidType()).attributes.add("convergent")
        return context.get_dummy_value()

    return types.none(), codegen


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Starts loading `array.flat[index]` into the cache. Harmless past the end."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), I8.as_pointer())
        call = call_llvm(
            builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1)
        )
        call.attributes.add("convergent")  # unrolling a short loop of these only adds branches
        return context.get_dummy_value()

    return types.none(array, types.int64), codegen
