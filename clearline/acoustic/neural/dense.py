"""Dense layers in 16-bit integers, which processors multiply about two to four times as fast as floats.

Each input row and each weight column is scaled to the length `_LENGTH`, so no sum can overflow 32 bits
(Cauchy-Schwarz). Rounding moves an output by about one part in 10,000. Integer sums are exact, so a row's
result does not depend on which rows are multiplied with it.
"""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic
from numpy.typing import NDArray

from clearline.jit import kernel
from clearline.units import Floats

_LENGTH = 32_000.0
# The features that numba compiles for, and by which it keeps cached kernels apart.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_LANES = 16 if "+avx512bw" in _FEATURES else 8
# Twelve sums, two vectors of weights and one of inputs fit in the registers.
_ROWS, _COLUMNS = 6, 2 * _LANES
_ROWS_AT_ONCE = 8 * _ROWS  # these stay in the nearest cache while the weights pass by

_INT = ir.IntType(32)
_SUMS, _FLOATS = ir.VectorType(_INT, _LANES), ir.VectorType(ir.FloatType(), _LANES)
_PAIRS, _WIDE_PAIRS = ir.VectorType(ir.IntType(16), 2 * _LANES), ir.VectorType(_INT, 2 * _LANES)


class Dense:
    def __init__(self, weight: Floats, bias: Floats, rectified: bool) -> None:
        """`weight` is [outputs, inputs]."""
        outputs, inputs = weight.shape
        padded = np.pad(weight, ((0, -outputs % _COLUMNS), (0, inputs % 2)))
        whole, self._scales = np.empty(padded.shape, np.int16), np.empty(len(padded), np.float32)
        _quantise(padded, whole, self._scales)
        # [panel, pair of inputs, output, input], the order in which a tile reads them
        self._panels = whole.reshape(len(whole) // _COLUMNS, _COLUMNS, -1, 2).transpose(0, 2, 1, 3).copy()
        self._bias = np.pad(bias, (0, -outputs % _COLUMNS))
        self._outputs, self._least = outputs, 0.0 if rectified else -np.inf

    def __call__(self, x: Floats) -> Floats:
        padded = _multiply(x, self._panels, self._scales, self._bias, self._least)
        return np.ascontiguousarray(padded[: len(x), : self._outputs])


@kernel
def _quantise(x: Floats, whole: NDArray[np.int16], scales: Floats) -> None:
    for row in range(len(x)):
        square = np.float32(1e-20)
        for i in range(x.shape[1]):
            square += x[row, i] * x[row, i]
        scales[row] = np.sqrt(square) / np.float32(_LENGTH)
    for row in range(len(x)):
        gain = np.float32(1) / scales[row]
        for i in range(x.shape[1]):
            whole[row, i] = np.int32(np.rint(x[row, i] * gain))


@kernel
def _multiply(x: Floats, panels: NDArray[np.int16], scales: Floats, bias: Floats, least: float) -> Floats:
    out = np.empty((len(x) + -len(x) % _ROWS, len(bias)), np.float32)
    whole = np.zeros((_ROWS_AT_ONCE, 2 * panels.shape[1]), np.int16)
    row_scales = np.zeros(_ROWS_AT_ONCE, np.float32)
    for first in range(0, len(x), _ROWS_AT_ONCE):
        rows = x[first : first + _ROWS_AT_ONCE]
        _quantise(rows, whole, row_scales)
        for panel in range(len(panels)):
            at, weights = panel * _COLUMNS, panels[panel]
            for row in range(0, len(rows), _ROWS):
                tile = out[first + row :, at:]
                _multiply_tile(whole[row:], row_scales[row:], weights, scales[at:], bias[at:], least, tile)
    return out


def _generate_tile(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    """LLVM finds the multiply-and-add-pairs instruction in this form; numba's own loops never yield it."""
    least = code.fptrunc(arguments[5], ir.FloatType())
    x, x_scales, panel, scales, bias, out = (
        context.make_array(kind)(context, code, value)
        for kind, value in zip(signature.args, arguments, strict=True)
        if isinstance(kind, types.Array)
    )

    def address(array: Any, row: Any, offset: Any, kind: Any) -> Any:
        """Of the item that lies `offset` items into a row."""
        row, offset = (cgutils.intp_t(i) if isinstance(i, int) else i for i in (row, offset))
        start = cgutils.pointer_add(code, array.data, code.mul(row, code.extract_value(array.strides, 0)))
        return code.bitcast(code.gep(start, [offset]), kind.as_pointer())

    def load(array: Any, row: Any, offset: Any, kind: Any) -> Any:
        return code.load(address(array, row, offset, kind), align=2)

    def pick(vector: Any, lanes: Any) -> Any:
        return code.shuffle_vector(vector, vector, ir.Constant(_SUMS, list(lanes)))

    def spread(value: Any) -> Any:
        return pick(
            code.insert_element(ir.VectorType(value.type, _LANES)(None), value, _INT(0)), [0] * _LANES
        )

    places = list(product(range(_ROWS), (0, _LANES)))
    sums = [cgutils.alloca_once_value(code, _SUMS(None)) for _ in places]
    with cgutils.for_range(code, code.extract_value(panel.shape, 0)) as pairs:
        for (row, column), total in zip(places, sums, strict=True):
            pair = spread(load(x, row, code.add(pairs.index, pairs.index), _INT))
            factors = code.bitcast(pair, _PAIRS), load(panel, pairs.index, 2 * column, _PAIRS)
            products = code.mul(*(code.sext(factor, _WIDE_PAIRS) for factor in factors))
            both = code.add(*(pick(products, range(first, 2 * _LANES, 2)) for first in (0, 1)))
            code.store(code.add(code.load(total), both), total)
    for (row, column), total in zip(places, sums, strict=True):
        scale = code.fmul(spread(load(x_scales, row, 0, ir.FloatType())), load(scales, column, 0, _FLOATS))
        y = code.fadd(
            code.fmul(code.sitofp(code.load(total), _FLOATS), scale), load(bias, column, 0, _FLOATS)
        )
        y = code.select(code.fcmp_ordered(">", y, spread(least)), y, spread(least))
        code.store(y, address(out, row, column, _FLOATS), align=4)


def _declare_tile(
    _: Any, x: Any, x_scales: Any, panel: Any, scales: Any, bias: Any, least: Any, out: Any
) -> Any:
    """The first tile of out = max(least, x @ panel * x_scales[:, None] * scales + bias), unchecked."""
    return types.void(x, x_scales, panel, scales, bias, types.float64, out), _generate_tile


_multiply_tile = intrinsic(_declare_tile)
