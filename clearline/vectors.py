"""Vectors of 16 floats for kernels, where numba's own loops would keep sums in memory or not vectorise.

LLVM splits them to fit narrower registers. They work only inside kernels, and check no bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, errors
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, models, register_model
from numpy.typing import NDArray

from clearline.jit import kernel

LANES = 16
LINE = 64  # bytes of a cache line
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS = ir.VectorType(_FLOAT, LANES)


class _Vector(types.Type):  # type: ignore[misc]
    pass


_VECTOR = _Vector("vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def aligned(shape: tuple[int, ...], dtype: type = np.float32) -> NDArray[Any]:
    """An empty array that starts a cache line: a vector that straddles two takes twice as long to move."""
    room = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + LINE, np.uint8)
    return np.ndarray(shape, dtype, room, -_address(room) % LINE)


@kernel
def _address(room: NDArray[np.uint8]) -> int:
    """Several times as fast as the same outside a kernel."""
    return np.int64(room.ctypes.data)  # type: ignore[return-value]


def call(code: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    """Emit a call to one of LLVM's own functions."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return code.call(cgutils.get_or_insert_function(code.module, kind, name), arguments, **flags)


def shuffled(code: Any, vector: Any, lanes: list[int]) -> Any:
    return code.shuffle_vector(vector, vector, ir.VectorType(_INT, len(lanes))(lanes))


def repeated(code: Any, value: Any, lanes: int) -> Any:
    one = code.insert_element(ir.VectorType(value.type, lanes)(None), value, _INT(0))
    return shuffled(code, one, [0] * lanes)


def _as_vectors(context: Any, code: Any, signature: Any, values: Any) -> list[Any]:
    """A number stands for a vector full of it."""
    return [
        value if kind == _VECTOR else repeated(code, context.cast(code, value, kind, types.float32), LANES)
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _place(context: Any, code: Any, signature: Any, values: Any) -> Any:
    """A pointer to the LANES items from array[index]."""
    kind, index = signature.args[:2]
    indices = [
        context.cast(code, value, own, types.intp)
        for own, value in zip(index, cgutils.unpack_tuple(code, values[1]), strict=True)
    ]
    item = cgutils.get_item_pointer(
        context, code, kind, context.make_array(kind)(context, code, values[0]), indices
    )
    return code.bitcast(item, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer())


def _require_rows(array: Any) -> None:
    """Any other array would give wrong numbers, and no error."""
    if array.layout != "C" or array.dtype not in (types.float32, types.int8, types.int16, types.int32):
        raise errors.TypingError(f"vectors need float32 or signed integers in C order, not {array}")


def _load(_: Any, array: Any, index: Any) -> Any:
    """load(array, (row, column)): the items from there on, which may be floats or signed integers."""
    _require_rows(array)

    def generate(context: Any, code: Any, signature: Any, values: Any) -> Any:
        items = code.load(_place(context, code, signature, values), align=1)
        return items if array.dtype == types.float32 else code.sitofp(items, _FLOATS)

    return _VECTOR(array, index), generate


def _store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """store(array, (row, column), vector). For an array of integers, its numbers must be whole and fit."""
    _require_rows(array)

    def generate(context: Any, code: Any, signature: Any, values: Any) -> None:
        place, items = _place(context, code, signature, values), values[2]
        if array.dtype != types.float32:
            items = code.trunc(code.fptosi(items, ir.VectorType(_INT, LANES)), place.type.pointee)
        code.store(items, place, align=1)

    return types.void(array, index, vector), generate


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring an item's cache line near. The index may lie outside the array."""

    def generate(context: Any, code: Any, signature: Any, values: Any) -> None:
        place = code.bitcast(_place(context, code, signature, values), cgutils.voidptr_t)
        call(code, "llvm.prefetch.p0", ir.VoidType(), place, _INT(0), _INT(2), _INT(1))

    return types.void(array, index), generate


def _spread(_: Any, number: Any) -> Any:
    return _VECTOR(number), lambda *arguments: _as_vectors(*arguments)[0]


def _larger(code: Any, a: Any, b: Any) -> Any:
    return code.select(code.fcmp_ordered(">", a, b), a, b)


def _smaller(code: Any, a: Any, b: Any) -> Any:
    return code.select(code.fcmp_ordered("<", a, b), a, b)


def _lane_by_lane(combine: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, code, *rest: combine(code, *_as_vectors(context, code, *rest))


def _folded(combine: Callable[..., Any]) -> Callable[..., Any]:
    def generate(_: Any, code: Any, __: Any, values: Any) -> Any:
        (vector,) = values
        while half := vector.type.count // 2:
            vector = combine(code, *(shuffled(code, vector, [*range(at, at + half)]) for at in (0, half)))
        return code.extract_element(vector, _INT(0))

    return generate


def _maximum(_: Any, a: Any, b: Any) -> Any:
    return _VECTOR(a, b), _lane_by_lane(_larger)


def _minimum(_: Any, a: Any, b: Any) -> Any:
    return _VECTOR(a, b), _lane_by_lane(_smaller)


def _nearest(_: Any, vector: Any) -> Any:
    return _VECTOR(vector), _lane_by_lane(lambda code, x: call(code, "llvm.rint.v16f32", _FLOATS, x))


def _total(_: Any, vector: Any) -> Any:
    return types.float32(vector), _folded(ir.IRBuilder.fadd)


def _largest(_: Any, vector: Any) -> Any:
    return types.float32(vector), _folded(_larger)


def _smallest(_: Any, vector: Any) -> Any:
    return types.float32(vector), _folded(_smaller)


def _floats_at(_: Any, address: Any) -> Any:
    """A pointer for numba's `carray`. It lets one kernel reach many streams' arrays without copying them."""
    signature = types.CPointer(types.float32)(address)
    return signature, lambda _, code, __, values: code.inttoptr(values[0], _FLOAT.as_pointer())


load, store, prefetch, floats_at = map(intrinsic, (_load, _store, _prefetch, _floats_at))
spread, nearest = map(intrinsic, (_spread, _nearest))
maximum, minimum, total, largest, smallest = map(intrinsic, (_maximum, _minimum, _total, _largest, _smallest))


class _Arithmetic(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, kinds: Any, _: Any) -> Any:
        return _VECTOR(*kinds) if _VECTOR in kinds else None


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        templates.infer_global(_operator)(_Arithmetic)
        for _kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
            lower_builtin(_operator, *_kinds)(_lane_by_lane(getattr(ir.IRBuilder, _instruction)))
