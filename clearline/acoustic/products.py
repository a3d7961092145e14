"""A tile of an integer matrix product, in the best instructions that the processor has.

Each 32-bit lane sums the products of four 8-bit numbers, or of two 16-bit ones. The sums are exact, so all
processors give the same.
"""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic

from clearline.vectors import call, repeated, shuffled

# The features that numba compiles for, and by which it keeps cached kernels apart.
_FEATURES = (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(
    ","
)
_LANES = 16 if "+avx512bw" in _FEATURES else 8 if "+avx2" in _FEATURES else 4
_VNNI = "+avx512vnni" in _FEATURES or ("+avxvnni" in _FEATURES and _LANES == 8)
_ARM_DOT = "+dotprod" in _FEATURES

# What holds 8-bit inputs and weights. AVX2's own 8-bit product saturates, so there they take 16 bits.
NARROW_INPUT = np.uint8 if _VNNI else np.int8 if _ARM_DOT else np.int16
NARROW_WEIGHT = np.int8 if _VNNI or _ARM_DOT else np.int16
ROWS, COLUMNS = 6, 32 if _LANES == 16 else 16  # so that the sums fit in the registers

_INT = ir.IntType(32)
_SUMS = ir.VectorType(_INT, _LANES)


def _add_fours(code: Any, total: Any, inputs: Any, weights: Any) -> Any:
    name = f"x86.avx512.vpdpbusd.{32 * _LANES}" if _VNNI else "aarch64.neon.sdot.v4i32.v16i8"
    kind = ir.VectorType(ir.IntType(8), 4 * _LANES)
    return call(code, f"llvm.{name}", _SUMS, total, code.bitcast(inputs, kind), code.bitcast(weights, kind))


def _add_pairs(code: Any, total: Any, inputs: Any, weights: Any) -> Any:
    """LLVM finds the multiply-and-add-pairs instruction in this form; numba's own loops never yield it."""
    narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * _LANES) for bits in (16, 32))
    products = code.mul(*(code.sext(code.bitcast(factor, narrow), wide) for factor in (inputs, weights)))
    halves = (shuffled(code, products, [*range(first, 2 * _LANES, 2)]) for first in (0, 1))
    return code.add(total, code.add(*halves))


def _generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    x, zeros, first, panels, weight_sums, panel, out = (
        context.make_array(kind)(context, code, value) if isinstance(kind, types.Array) else value
        for kind, value in zip(signature.args, arguments, strict=True)
    )
    add = _add_fours if signature.args[0].dtype.bitwidth == 8 else _add_pairs
    whole = cgutils.intp_t

    def place(array: Any, row: Any, lane: Any, kind: Any) -> Any:
        """Of the 32 bits that lie `lane` such into a row."""
        start = cgutils.pointer_add(code, array.data, code.mul(row, code.extract_value(array.strides, 0)))
        return code.bitcast(code.gep(code.bitcast(start, _INT.as_pointer()), [lane]), kind.as_pointer())

    def vector(array: Any, lane: Any) -> Any:
        return code.load(place(array, panel, lane, _SUMS), align=4)

    def number(array: Any, row: int, lane: Any) -> Any:
        return repeated(code, code.load(place(array, code.add(first, whole(row)), lane, _INT)), _LANES)

    places = list(product(range(ROWS), range(0, COLUMNS, _LANES)))
    starts = (code.mul(number(zeros, row, whole(0)), vector(weight_sums, whole(at))) for row, at in places)
    sums = [cgutils.alloca_once_value(code, code.neg(start)) for start in starts]
    with cgutils.for_range(code, code.extract_value(panels.shape, 1)) as group:
        for (row, column), total in zip(places, sums, strict=True):
            weights = vector(panels, code.add(code.mul(group.index, whole(COLUMNS)), whole(column)))
            code.store(add(code, code.load(total), number(x, row, group.index), weights), total)
    for (row, column), total in zip(places, sums, strict=True):
        code.store(code.load(total), place(out, whole(row), whole(column), _SUMS), align=4)


def _tile(_: Any, x: Any, zeros: Any, row: Any, panels: Any, weight_sums: Any, panel: Any, out: Any) -> Any:
    """out = (x - zeros[:, None])[row : row + ROWS] @ panels[panel], unchecked.

    A panel is [group of inputs, output, input], and `weight_sums[panel]` sums it for each output.
    """
    return types.void(x, zeros, types.intp, panels, weight_sums, types.intp, out), _generate


multiply_tile = intrinsic(_tile)
