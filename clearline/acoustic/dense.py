"""Dense layers in integers, which processors multiply several times as fast as floats.

Each input row is scaled by itself and integer sums are exact, so a row's result does not depend on which rows
are multiplied with it.

- In 16 bits, each input row and each output's weights are scaled to the length `_LENGTH`, so no sum can
  overflow 32 bits (Cauchy-Schwarz). Rounding moves an output by about one part in 10,000.
- In 8 bits, each input row's range is cut into 127 steps, and each output's largest weight is 127, as in a
  model file, or less if AVX2's 16-bit sums could overflow. Rounding moves an output by about one part in 70.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from clearline.acoustic.products import COLUMNS, NARROW, ROWS, STRIDE, multiply_tile
from clearline.jit import kernel
from clearline.units import Floats, Ints
from clearline.vectors import (
    LANES,
    LINE,
    aligned,
    largest,
    load,
    maximum,
    minimum,
    nearest,
    prefetch,
    smallest,
    spread,
    store,
    total,
)

_LENGTH = 32_000.0
_STEPS = 127
_ROWS_AT_ONCE = 96  # a multiple of ROWS; these stay in a near cache while the weights pass by


class Dense:
    def __init__(self, weight: Floats, bias: Floats, rectified: bool, bits: Literal[8, 16] = 16) -> None:
        """`weight` is [outputs, inputs]."""
        self._outputs, self._spare_inputs = len(weight), -weight.shape[1] % LANES
        self._least, self._narrow = np.float32(0 if rectified else -np.inf), bits == 8
        weight = np.pad(weight, ((0, -len(weight) % COLUMNS), (0, self._spare_inputs)))
        sizes = _narrow_steps(weight) if self._narrow else np.linalg.norm(weight, axis=1) / _LENGTH
        scales = np.maximum(sizes, 1e-30, dtype=np.float32)
        whole = np.rint(weight / scales[:, None]).astype(NARROW if self._narrow else np.int16, "C")
        lanes = whole.view(np.int32).reshape(len(whole) // COLUMNS, COLUMNS, -1).transpose(0, 2, 1)
        self._panels = aligned((*lanes.shape, 4 // whole.itemsize), whole.dtype.type)
        self._panels.view(np.int32)[..., 0] = lanes
        self._sums = whole.astype(np.int32).sum(axis=1).astype(np.int32).reshape(-1, COLUMNS)
        self._scales_and_bias = np.stack(
            (scales, np.pad(bias, (0, len(whole) - len(bias)))), dtype=np.float32
        )
        self._shape_of_rows = _ROWS_AT_ONCE, weight.shape[1]

    def __call__(self, x: Floats) -> Floats:
        if self._spare_inputs:
            x = np.pad(x, ((0, 0), (0, self._spare_inputs)))
        out = aligned((len(x), self._sums.size))
        whole = np.empty(self._shape_of_rows, NARROW if self._narrow else np.int16)
        x = np.ascontiguousarray(x)
        _multiply(x, whole, self._narrow, self._panels, self._sums, self._scales_and_bias, self._least, out)
        return np.ascontiguousarray(out[:, : self._outputs])


def _narrow_steps(weight: Floats) -> Floats:
    """For each output, the least step at which the weights that share a 16-bit sum cannot overflow it."""
    shared = np.tile(np.eye(2, dtype=np.float32).repeat(2, axis=0), (STRIDE, 1))  # [input, sum]
    sizes = np.abs(weight)
    both, net = (part.reshape(-1, len(shared)) @ shared for part in (sizes, weight))
    one_sign = (both + np.abs(net)).reshape(len(weight), -1).max(axis=1) / 2
    room = np.iinfo(np.int16).max // _STEPS - STRIDE  # rounding may add a half to each
    steps: Floats = np.maximum(sizes.max(axis=1) / 127, one_sign / room)
    return steps


@kernel
def _multiply(
    x: Floats,
    whole: NDArray[Any],
    narrow: bool,
    panels: NDArray[Any],
    weight_sums: Ints,
    scales_and_bias: Floats,
    least: np.float32,
    out: Floats,
) -> None:
    """Each row of x is about steps * (whole - zeros)."""
    steps, zeros = np.empty((_ROWS_AT_ONCE, 1), np.float32), np.empty((_ROWS_AT_ONCE, 1), np.int32)
    tile, inputs = np.empty((ROWS, COLUMNS), np.int32), x.shape[1]
    for first in range(0, x.shape[0], _ROWS_AT_ONCE):
        rows = min(_ROWS_AT_ONCE, x.shape[0] - first)
        for row in range(rows):
            low = high = squares = spread(0)
            if narrow:
                for i in range(0, inputs, LANES):
                    some = load(x, (first + row, i))
                    low, high = minimum(low, some), maximum(high, some)
                step = (largest(high) - smallest(low)) / _STEPS + 1e-20
                zero = np.rint(-smallest(low) / step)
                bottom, top = -zero, _STEPS - zero
            else:
                for i in range(0, inputs, LANES):
                    squares += load(x, (first + row, i)) * load(x, (first + row, i))
                step, zero, bottom, top = np.sqrt(total(squares) + 1e-20) / _LENGTH, 0.0, -_LENGTH, _LENGTH
            steps[row, 0], zeros[row, 0], gain = step, zero, spread(1 / step)
            for i in range(0, inputs, LANES):
                some = minimum(maximum(load(x, (first + row, i)) * gain, bottom), top)
                store(whole, (row, i), nearest(some) + zero)
        share = -(-panels.strides[0] // (LINE * -(-rows // ROWS))) * LINE // panels.itemsize
        for panel in range(panels.shape[0]):
            for row in range(0, rows, ROWS):
                # While a tile is summed, fetch its place in `out` and a share of the next panel.
                for i in range(0, share, LINE // panels.itemsize):
                    prefetch(panels, (panel + 1, 0, 0, row // ROWS * share + i))
                for r in range(ROWS):
                    for i in range(0, COLUMNS, LANES):
                        prefetch(out, (first + row + r, panel * COLUMNS + i))
                multiply_tile(whole, zeros, row, panels, weight_sums, panel, tile)
                for i in range(0, COLUMNS, LANES):
                    at = panel * COLUMNS + i
                    scale, bias = load(scales_and_bias, (0, at)), load(scales_and_bias, (1, at))
                    for r in range(min(ROWS, rows - row)):
                        y = load(tile, (r, i)) * (scale * steps[row + r, 0]) + bias
                        store(out, (first + row + r, at), maximum(y, least))
