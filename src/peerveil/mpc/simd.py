"""Eight elements of GF(2^64) at a time, for Numba. The modulus is x^64 + x^4 + x^3 + x + 1.

Numba has no carry-less multiplication, so these functions emit LLVM's. They take the widest that the
processor has, and integer multiplications where it has none.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

_WORD, _INDEX = ir.IntType(64), ir.IntType(32)
_MULTIPLIERS = (
    (8, "llvm.x86.pclmulqdq.512", {"+vpclmulqdq", "+avx512f"}),
    (4, "llvm.x86.pclmulqdq.256", {"+vpclmulqdq", "+avx2"}),
    (2, "llvm.x86.pclmulqdq", {"+pclmul"}),
)
_Emitter = Callable[[Any, ir.IRBuilder, Any, Sequence[ir.Value]], ir.Value]
_Definition = tuple[Any, _Emitter]
intrinsic: Callable[[Callable[..., _Definition]], Any] = extending.intrinsic
"""Its result is called without the definition's first parameter, which a type checker cannot see."""


class _Vector(types.Type):
    def __init__(self, words: int) -> None:
        self.words = words
        super().__init__(f"Vector({words})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_WORD, vector.words))  # type: ignore[no-untyped-call]


_ELEMENTS = _Vector(8)
_PRODUCTS = _Vector(16)
"""Eight products of 128 bits, not yet reduced: those of the even elements, then those of the odd."""


def _loader(vector: _Vector) -> Any:
    def load(_: Any, array: Any, at: Any) -> _Definition:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Sequence[ir.Value]) -> ir.Value:
            return builder.load(_address(context, builder, array, args[0], args[1], vector), align=1)

        return vector(array, types.intp), emit

    return intrinsic(load)


load, load_products = _loader(_ELEMENTS), _loader(_PRODUCTS)


@intrinsic
def store(_: Any, array: Any, at: Any, vector: _Vector) -> _Definition:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Sequence[ir.Value]) -> ir.Value:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], vector), align=1)
        return context.get_dummy_value()

    return types.void(array, types.intp, vector), emit


@intrinsic
def repeat(_: Any, element: Any) -> _Definition:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Sequence[ir.Value]) -> ir.Value:
        first = builder.insert_element(_constant(0), args[0], _INDEX(0))
        return _shuffle(builder, first, first, [0] * 8)

    return _ELEMENTS(types.uint64), emit


@intrinsic
def add(_: Any, left: _Vector, right: _Vector) -> _Definition:
    return left(left, left), lambda context, builder, signature, args: builder.xor(*args)


@intrinsic
def total(_: Any, elements: _Vector) -> _Definition:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Sequence[ir.Value]) -> ir.Value:
        kind = ir.FunctionType(_WORD, [args[0].type])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.xor.v8i64")
        return builder.call(function, args)

    return types.uint64(_ELEMENTS), emit


@intrinsic
def products(_: Any, left: _Vector, right: _Vector) -> _Definition:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Sequence[ir.Value]) -> ir.Value:
        features = set(context.codegen().magic_tuple()[2].split(","))
        for words, instruction, needed in _MULTIPLIERS:
            if needed <= features:
                return _by_instruction(builder, args, words, instruction)
        return _by_integers(builder, *args)

    return _PRODUCTS(_ELEMENTS, _ELEMENTS), emit


@intrinsic
def reduced(_: Any, unreduced: _Vector) -> _Definition:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Sequence[ir.Value]) -> ir.Value:
        low, high = (
            _shuffle(builder, args[0], args[0], [i // 2 * 2 + i % 2 * 8 + half for i in range(8)])
            for half in (0, 1)
        )
        # x^64 is x^4 + x^3 + x + 1. Multiplying by that overflows once more, by four bits at most.
        high = reduce(builder.xor, (builder.lshr(high, _constant(64 - by)) for by in (1, 3, 4)), high)
        return reduce(builder.xor, (builder.shl(high, _constant(by)) for by in (0, 1, 3, 4)), low)

    return _ELEMENTS(_PRODUCTS), emit


def _by_instruction(builder: ir.IRBuilder, factors: Sequence[ir.Value], words: int, name: str) -> ir.Value:
    register, selector = ir.VectorType(_WORD, words), ir.IntType(8)
    kind = ir.FunctionType(register, [register, register, selector])
    multiply = cgutils.get_or_insert_function(builder.module, kind, name)
    parts = [
        builder.call(
            multiply, [*(_shuffle(builder, x, x, range(at, at + words)) for x in factors), selector(side)]
        )
        for side in (0x00, 0x11)
        for at in range(0, 8, words)
    ]
    while len(parts) > 1:
        joined = range(2 * parts[0].type.count)
        parts = [_shuffle(builder, a, b, joined) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _by_integers(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    """Karatsuba on 32-bit halves. With every fourth bit kept, no carry reaches a bit that counts."""

    def fourths(x: ir.Value, first: int, mask: int) -> ir.Value:
        return builder.and_(x, _constant(mask << first))

    def multiply(x: ir.Value, y: ir.Value) -> ir.Value:
        xs, ys = ([fourths(factor, i, 0x11111111) for i in range(4)] for factor in (x, y))
        sums = (reduce(builder.xor, (builder.mul(xs[i], ys[k - i]) for i in range(4))) for k in range(4))
        return reduce(builder.xor, (fourths(part, k, 0x1111111111111111) for k, part in enumerate(sums)))

    half = _constant(32)
    left_high, right_high = builder.lshr(left, half), builder.lshr(right, half)
    low, high = multiply(left, right), multiply(left_high, right_high)
    middle = multiply(builder.xor(left, left_high), builder.xor(right, right_high))
    middle = reduce(builder.xor, (middle, low, high))
    low, high = builder.xor(low, builder.shl(middle, half)), builder.xor(high, builder.lshr(middle, half))
    return _shuffle(builder, low, high, [i + side for i in (0, 2, 4, 6, 1, 3, 5, 7) for side in (0, 8)])


def _address(
    context: Any, builder: ir.IRBuilder, kind: Any, array: ir.Value, at: ir.Value, vector: _Vector
) -> ir.Value:
    if (kind.dtype, kind.layout) != (types.uint64, "C"):
        raise TypeError("Vectors are read from contiguous arrays of 64-bit words.")
    word = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
    return builder.bitcast(word, ir.VectorType(_WORD, vector.words).as_pointer())


def _constant(word: int) -> ir.Constant:
    return ir.Constant(ir.VectorType(_WORD, 8), [word] * 8)


def _shuffle(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, picks: Sequence[int]) -> ir.Value:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(picks)), list(picks)))
