"""One tile of an integer matrix product, in LLVM's portable vector code.

numba's own vectoriser does not find the multiply-and-add-pairs instruction; LLVM finds it in this form.
"""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic

# The features that numba compiles for, and by which it keeps cached kernels apart.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_LANES = 16 if "+avx512bw" in _FEATURES else 8
# Twelve sums, two vectors of weights and one of inputs fit in the registers.
ROWS, COLUMNS = 6, 2 * _LANES

_INT = ir.IntType(32)
_SUMS, _FLOATS = ir.VectorType(_INT, _LANES), ir.VectorType(ir.FloatType(), _LANES)
_PAIRS, _WIDE_PAIRS = ir.VectorType(ir.IntType(16), 2 * _LANES), ir.VectorType(_INT, 2 * _LANES)


def _generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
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

    places = list(product(range(ROWS), (0, _LANES)))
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


def _declare(_: Any, x: Any, x_scales: Any, panel: Any, scales: Any, bias: Any, least: Any, out: Any) -> Any:
    """out[:ROWS, :COLUMNS] = max(least, x[:ROWS] @ panel * x_scales[:, None] * scales + bias), unchecked."""
    return types.void(x, x_scales, panel, scales, bias, types.float64, out), _generate


multiply_tile = intrinsic(_declare)
