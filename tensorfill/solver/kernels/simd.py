"""64-byte vectors for Numba, which LLVM maps to whatever registers the CPU has.

The compiler does not vectorise short loops whose length is only known at run time, and ranks are such
lengths. Arrays are addressed by flat offset, and a load may run past a row's end into its padding.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16  # single-precision numbers in a vector
# The side of the square of sums that fits in the CPU's registers.
TILE = 16 if "+avx512f" in get_host_cpu_features() else 8
_FLAGS = ("reassoc", "contract", "nsz")

Lowered = tuple[Any, Callable[..., Any]]
_intrinsic: Callable[[Callable[..., Lowered]], Callable[..., Any]] = intrinsic


def padded(length: int) -> int:
    return -(-length // LANES) * LANES


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


def _vector_type(dtype: Any) -> Any:
    return ir.VectorType(ir.FloatType(), 16) if dtype == types.float32 else ir.VectorType(ir.DoubleType(), 8)


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _vector_type(kind.dtype)))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _load(builder: Any, address: Any, vector: Any) -> Any:
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=4)


def _store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=4)


def _broadcast(builder: Any, number: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


@_intrinsic
def lanes(_: Any, array: Any) -> Lowered:
    """How many of the array's numbers make a vector."""
    count = _vector_type(array.dtype).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@_intrinsic
def item(_: Any, array: Any, offset: Any) -> Lowered:
    """One number by flat offset, with no check for a negative index."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments))

    return array.dtype(array, types.intp), generate


@_intrinsic
def load(_: Any, array: Any, offset: Any) -> Lowered:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _load(builder, _address(context, builder, array, *arguments), _vector_type(array.dtype))

    return _Vector(array.dtype)(array, types.intp), generate


@_intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Lowered:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        _store(builder, _address(context, builder, array, *arguments[:2]), arguments[2])

    return types.void(array, types.intp, _Vector(array.dtype)), generate


@_intrinsic
def splat(_: Any, number: Any) -> Lowered:
    """A vector with `number` in every lane."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _broadcast(builder, arguments[0], _vector_type(number))

    return _Vector(number)(number), generate


@_intrinsic
def total(_: Any, vector: Any) -> Lowered:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        value = arguments[0]
        while (half := value.type.count // 2) > 0:
            picks = (ir.VectorType(ir.IntType(32), half)(list(range(at, at + half))) for at in (0, half))
            value = builder.fadd(*(builder.shuffle_vector(value, value, pick) for pick in picks))
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.dtype(vector), generate


def _chooser(choose: Callable[[Any, Any, Any, Any], Any]) -> Callable[..., Any]:
    def typed(_: Any, one: Any, other: Any) -> Lowered:
        def generate(_: Any, builder: Any, __: Any, pair: Any) -> Any:
            return choose(builder, builder.fcmp_ordered("<", *pair), *pair)

        return one(one, other), generate

    return _intrinsic(typed)


least = _chooser(lambda builder, is_less, one, other: builder.select(is_less, one, other))
greatest = _chooser(lambda builder, is_less, one, other: builder.select(is_less, other, one))
below = _chooser(lambda builder, is_less, one, _: builder.select(is_less, one.type(1), one.type(0)))  # 1 or 0


def _tile_adder(height: int, vectors: int) -> Callable[..., Any]:
    """Adds `sign` times a block at (top, left) of rows[:count].T @ rows[:count] to `sums`, summing in registers."""
    vector = ir.VectorType(ir.FloatType(), TILE)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, rows, width, count, top, left, sign = arguments
        lines = [builder.add(top, top.type(line)) for line in range(height)]
        columns = [builder.add(left, left.type(TILE * part)) for part in range(vectors)]
        registers = [[cgutils.alloca_once_value(builder, vector(None)) for _ in columns] for _ in lines]

        def add_product(address: Any, one: Any, other: Any) -> None:
            product = builder.fmul(one, other, flags=_FLAGS)
            _store(builder, address, builder.fadd(_load(builder, address, vector), product, flags=_FLAGS))

        with cgutils.for_range(builder, count) as loop:
            row = _address(context, builder, signature.args[1], rows, builder.mul(loop.index, width))
            across = [_load(builder, builder.gep(row, [column]), vector) for column in columns]
            for line, own in zip(lines, registers, strict=True):
                number = _broadcast(builder, builder.load(builder.gep(row, [line])), vector)
                for register, part in zip(own, across, strict=True):
                    add_product(register, number, part)
        for line, own in zip(lines, registers, strict=True):
            for register, column in zip(own, columns, strict=True):
                offset = builder.add(builder.mul(line, width), column)
                address = _address(context, builder, signature.args[0], sums, offset)
                add_product(address, builder.load(register), _broadcast(builder, sign, vector))

    def add_tile(
        _: Any, sums: Any, rows: Any, width: Any, count: Any, top: Any, left: Any, sign: Any
    ) -> Lowered:
        return types.void(sums, rows, *[types.intp] * 4, types.float32), generate

    return _intrinsic(add_tile)


add_square_tile = _tile_adder(TILE, 1)
add_wide_tile = _tile_adder(TILE // 2, 2)  # half as high and twice as wide, which takes fewer loads


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return left if isinstance(left, _Vector) and left == right else None

    type_callable(operation)(lambda _: result_type)
    lower_builtin(operation, _Vector, _Vector)(
        lambda _, builder, __, arguments: getattr(builder, instruction)(*arguments, flags=_FLAGS)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
