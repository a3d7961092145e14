"""Dense layers in 16-bit integers, which processors multiply at least twice as fast as floats.

Each input row and each weight column is scaled to the length `_LENGTH`, so no sum can overflow 32 bits
(Cauchy-Schwarz). Rounding moves an output by about one part in 10,000. Integer sums are exact, so a row's
result does not depend on which rows are multiplied with it.
"""

import numpy as np
from numpy.typing import NDArray

from clearline.acoustic.neural.tile import COLUMNS, ROWS, multiply_tile
from clearline.jit import kernel
from clearline.units import Floats

_LENGTH = 32_000.0
_ROWS_AT_ONCE = 8 * ROWS  # these stay in the nearest cache while the weights pass by


class Dense:
    def __init__(self, weight: Floats, bias: Floats, rectified: bool) -> None:
        """`weight` is [outputs, inputs]."""
        outputs, inputs = weight.shape
        padded = np.pad(weight, ((0, -outputs % COLUMNS), (0, inputs % 2)))
        whole, self._scales = np.empty(padded.shape, np.int16), np.empty(len(padded), np.float32)
        _quantise(padded, whole, self._scales)
        # [panel, pair of inputs, output, input], the order in which a tile reads them
        self._panels = whole.reshape(len(whole) // COLUMNS, COLUMNS, -1, 2).transpose(0, 2, 1, 3).copy()
        self._bias = np.pad(bias, (0, -outputs % COLUMNS))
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
    out = np.empty((len(x) + -len(x) % ROWS, len(bias)), np.float32)
    whole = np.zeros((_ROWS_AT_ONCE, 2 * panels.shape[1]), np.int16)
    row_scales = np.zeros(_ROWS_AT_ONCE, np.float32)
    for first in range(0, len(x), _ROWS_AT_ONCE):
        rows = x[first : first + _ROWS_AT_ONCE]
        _quantise(rows, whole, row_scales)
        for panel in range(len(panels)):
            at, weights = panel * COLUMNS, panels[panel]
            for row in range(0, len(rows), ROWS):
                tile = out[first + row :, at:]
                multiply_tile(whole[row:], row_scales[row:], weights, scales[at:], bias[at:], least, tile)
    return out
