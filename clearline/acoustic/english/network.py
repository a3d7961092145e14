"""The phone network's forward pass, over a batch of streams.

Two convolutions and a mean turn four frames into one step. Transformer layers follow, whose attention sees
PAST steps back and a step or two ahead, which delays their output by as much. All streams share each
matrix product.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from clearline.acoustic.english.layers import attend, gelu, mix, patches
from clearline.acoustic.english.shape import AHEAD, HEAD, PAST, POSITIONS, TAPS, UNITS, position_code
from clearline.acoustic.neural.dense import Dense
from clearline.acoustic.neural.network import FRAMES_A_STEP, log_softmax, normalise
from clearline.units import Floats, Ints


class Memory:
    """The past that one stream's layers still need."""

    def __init__(self, inputs: int, width: int) -> None:
        self.age = 0
        self.frames, self.features = np.zeros((2, inputs), np.float32), np.zeros((1, width), np.float32)
        self.attention = [np.zeros((PAST + 2 + 2 * ahead, 2 * width), np.float32) for ahead in AHEAD]
        self.mixing = np.zeros((len(AHEAD), TAPS, width), np.float32)


def _fitting(tensors: Mapping[str, Floats], name: str, *shape: int) -> Floats:
    # The kernels check no bounds, so a damaged file must stop here.
    if tensors[name].shape != shape:
        raise ValueError("its layers do not fit together")
    return tensors[name]


def _dense(tensors: Mapping[str, Floats], name: str, outputs: int, inputs: int, norm: str = "") -> Dense:
    """With the scale and shift of the `norm` before it folded in."""
    weight, bias = (
        _fitting(tensors, f"{name}.weight", outputs, inputs),
        _fitting(tensors, f"{name}.bias", outputs),
    )
    if norm:
        weight, bias = weight * tensors[f"{norm}.weight"], bias + weight @ tensors[f"{norm}.bias"]
    return Dense(weight, bias, False)


class _Layer:
    def __init__(self, tensors: Mapping[str, Floats], name: str, width: int, ahead: int) -> None:
        self.attend = _dense(tensors, f"{name}.attend", 3 * width, width, f"{name}.first_norm")
        self.merge = _dense(tensors, f"{name}.merge", width, width)
        self.expand = _dense(tensors, f"{name}.expand", 4 * width, width)
        self.shrink = _dense(tensors, f"{name}.shrink", width, 4 * width)
        self.distance = _fitting(tensors, f"{name}.distance", width // HEAD, PAST + 1 + ahead)
        norm = (_fitting(tensors, f"{name}.second_norm.{part}", width) for part in ("weight", "bias"))
        self.mix = (_fitting(tensors, f"{name}.mix", TAPS, width), *norm)


class PhoneNetwork:
    delay = sum(AHEAD)

    def __init__(self, tensors: Mapping[str, Floats], inputs: int) -> None:
        """`inputs` numbers make one frame."""
        width = len(tensors["first.bias"])
        self._inputs, self._width, self._positions = inputs, width, position_code(width)
        self._first = _dense(tensors, "first", width, 3 * inputs)
        self._second = _dense(tensors, "second", width, 3 * width)
        self._layers = [_Layer(tensors, f"layers.{index}", width, ahead) for index, ahead in enumerate(AHEAD)]
        self._output = _dense(tensors, "output", len(UNITS), width, "last_norm")

    def new_memory(self) -> Memory:
        return Memory(self._inputs, self._width)

    def forward(self, frames: Floats, steps: Ints, memories: Sequence[Memory]) -> Floats:
        """Log probabilities [steps, units] of the streams' frames, laid end to end. Updates the memories."""
        bounds = pairwise([0, *np.cumsum(steps).tolist()])
        streams = [(memory, a, b) for memory, (a, b) in zip(memories, bounds, strict=True) if b > a]
        x, delay = self._steps(frames, streams), 0
        for index, layer in enumerate(self._layers):
            heard = normalise(x)
            projected = layer.attend(heard)
            for memory, a, b in streams:
                ring = memory.attention[index]
                attend(x[a:b], projected[a:b], memory.age - delay, layer.distance, ring, heard[a:b])
            delay += AHEAD[index]
            x += layer.merge(heard)
            y = normalise(x)
            for memory, a, b in streams:
                mix(y[a:b], memory.age - delay, *layer.mix, memory.mixing[index])
            gelu(y := layer.expand(y))
            x += layer.shrink(y)
        for memory, a, b in streams:
            memory.age += b - a
        return log_softmax(self._output(normalise(x)))

    def _steps(self, frames: Floats, streams: Sequence[tuple[Memory, int, int]]) -> Floats:
        wide = np.empty((len(frames), 3 * self._inputs), np.float32)
        for memory, a, b in streams:
            own = slice(FRAMES_A_STEP * a, FRAMES_A_STEP * b)
            patches(frames[own], 1, memory.frames, wide[own])
        gelu(x := self._first(wide))
        wide = np.empty((len(x) // 2, 3 * self._width), np.float32)
        position = np.arange(len(x) // FRAMES_A_STEP)
        for memory, a, b in streams:
            patches(x[FRAMES_A_STEP * a : FRAMES_A_STEP * b], 2, memory.features, wide[2 * a : 2 * b])
            position[a:b] += memory.age - a
        gelu(x := self._second(wide))
        steps: Floats = (x[::2] + x[1::2]) * np.float32(0.5) + self._positions[position % POSITIONS]
        return steps
