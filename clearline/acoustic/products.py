"""A tile of an integer matrix product, in the best instructions that the processor has.

Each 32-bit lane sums the products of four 8-bit numbers, or of two 16-bit ones. The sums are exact, so all
processors give the same. AVX2 has no such sum of four: it sums pairs into 16 bits, so its factors must be
small enough for `STRIDE` such pairs to fit. See `dense.py`.
"""

from functools import reduce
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

NARROW = np.int8 if _LANES > 4 or _ARM_DOT else np.int16  # what holds 8-bit inputs and weights
STRIDE = 2  # groups of inputs in one turn of the loop
# The sums must fit in the registers, of which AVX2's way of summing needs many for itself.
ROWS, COLUMNS = 4 if _LANES == 8 and not _VNNI else 6, 32 if _LANES == 16 else 16

_INT = ir.IntType(32)
_SUMS, _HALVES, _BYTES = (ir.VectorType(ir.IntType(32 // parts), parts * _LANES) for parts in (1, 2, 4))
Factors = list[list[Any]]


def _add_fours(code: Any, total: Any, groups: Factors) -> Any:
    name = f"x86.avx512.vpdpbusd.{32 * _LANES}" if _VNNI else "aarch64.neon.sdot.v4i32.v16i8"
    for factors in groups:
        total = call(code, f"llvm.{name}", _SUMS, total, *(code.bitcast(one, _BYTES) for one in factors))
    return total


def _add_fours_by_pairs(code: Any, total: Any, groups: Factors) -> Any:
    form = "llvm.x86.avx512.pmadd{}.512" if _LANES == 16 else "llvm.x86.avx2.pmadd{}"
    multiply, widen = map(form.format, ("ubs.w", "w.d") if _LANES == 16 else (".ub.sw", ".wd"))
    pairs = (call(code, multiply, _HALVES, *(code.bitcast(one, _BYTES) for one in two)) for two in groups)
    return code.add(total, call(code, widen, _SUMS, reduce(code.add, pairs), _HALVES([1] * 2 * _LANES)))


def _add_pairs(code: Any, total: Any, groups: Factors) -> Any:
    """LLVM finds the multiply-and-add-pairs instruction in this form; numba's own loops never yield it."""
    wide = ir.VectorType(_INT, 2 * _LANES)
    for factors in groups:
        products = code.mul(*(code.sext(code.bitcast(one, _HALVES), wide) for one in factors))
        halves = (shuffled(code, products, [*range(first, 2 * _LANES, 2)]) for first in (0, 1))
        total = code.add(total, code.add(*halves))
    return total


def _generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    x, zeros, first, panels, weight_sums, panel, out = (
        context.make_array(kind)(context, code, value) if isinstance(kind, types.Array) else value
        for kind, value in zip(signature.args, arguments, strict=True)
    )
    fours = _add_fours if _VNNI or _ARM_DOT else _add_fours_by_pairs
    add, stride = (fours, STRIDE) if signature.args[0].dtype.bitwidth == 8 else (_add_pairs, 1)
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
    with cgutils.for_range_slice(code, whole(0), code.extract_value(panels.shape, 1), whole(stride)) as turn:
        groups = [code.add(turn[0], whole(further)) for further in range(stride)]
        for (row, column), total in zip(places, sums, strict=True):
            factors = [
                [number(x, row, at), vector(panels, code.add(code.mul(at, whole(COLUMNS)), whole(column)))]
                for at in groups
            ]
            code.store(add(code, code.load(total), factors), total)
    for (row, column), total in zip(places, sums, strict=True):
        code.store(code.load(total), place(out, whole(row), whole(column), _SUMS), align=4)


def _tile(_: Any, x: Any, zeros: Any, row: Any, panels: Any, weight_sums: Any, panel: Any, out: Any) -> Any:
    """out = (x - zeros[:, None])[row : row + ROWS] @ panels[panel], unchecked.

    A panel is [group of inputs, output, input], and `weight_sums[panel]` sums it for each output.
    """
    return types.void(x, zeros, types.intp, panels, weight_sums, types.intp, out), _generate


multiply_tile = intrinsic(_tile)
