"""The phone network's forward pass, over a batch of streams.

Two convolutions and a mean turn four frames into one step. Transformer layers follow, whose attention sees
PAST steps back and a step or two ahead, which delays their output by as much. All streams share each
matrix product.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from clearline.acoustic.dense import Dense
from clearline.acoustic.english.layers import Streams, add_and_normalise, attend, gelu, mix, patches
from clearline.acoustic.english.shape import AHEAD, HEAD, PAST, POSITIONS, TAPS, UNITS, position_code
from clearline.acoustic.neural.network import FRAMES_A_STEP, log_softmax
from clearline.units import Floats, Ints
from clearline.vectors import LANES, aligned


class Memory:
    """The past that one stream's layers still need."""

    def __init__(self, size: int) -> None:
        self.age, self._floats = 0, aligned((size,))
        self._floats[:] = 0
        self.address = self._floats.ctypes.data

    def __reduce__(self) -> str:
        raise TypeError("a copy of a stream's memory would keep the first one's address")


def _fitting(tensors: Mapping[str, Floats], name: str, *shape: int) -> Floats:
    # The kernels check no bounds, so a damaged file must stop here.
    if tensors[name].shape != shape:
        raise ValueError("its layers do not fit together")
    return tensors[name]


def _dense(tensors: Mapping[str, Floats], name: str, outputs: int, inputs: int, norm: str = "") -> Dense:
    """With the shift of the `norm` before it folded in. Its scale would round 8-bit weights a second time."""
    weight, bias = (
        _fitting(tensors, f"{name}.weight", outputs, inputs),
        _fitting(tensors, f"{name}.bias", outputs),
    )
    if norm:
        bias = bias + weight @ tensors[f"{norm}.bias"]
    return Dense(weight, bias, False, 16 if name == "output" else 8)


class _Layer:
    def __init__(self, tensors: Mapping[str, Floats], name: str, width: int, ahead: int) -> None:
        self.attend = _dense(tensors, f"{name}.attend", 3 * width, width, f"{name}.first_norm")
        self.merge = _dense(tensors, f"{name}.merge", width, width)
        self.expand = _dense(tensors, f"{name}.expand", 4 * width, width)
        self.shrink = _dense(tensors, f"{name}.shrink", width, 4 * width)
        distance = _fitting(tensors, f"{name}.distance", width // HEAD, span := PAST + 1 + ahead)
        self.distance = np.pad(distance, ((0, 0), (0, -span % LANES)))
        self.taps = _fitting(tensors, f"{name}.mix", TAPS, width)
        self.first_scale, self.second_scale, self.second_shift = (
            _fitting(tensors, f"{name}.{part}", width)
            for part in ("first_norm.weight", "second_norm.weight", "second_norm.bias")
        )


class PhoneNetwork:
    delay = sum(AHEAD)

    def __init__(self, tensors: Mapping[str, Floats], inputs: int) -> None:
        """`inputs` numbers make one frame."""
        width = len(tensors["first.bias"])
        if width % HEAD or inputs % LANES:
            raise ValueError("its layers do not fit together")
        self._inputs, self._width, self._positions = inputs, width, position_code(width)
        self._first = _dense(tensors, "first", width, 3 * inputs)
        self._second = _dense(tensors, "second", width, 3 * width)
        self._layers = [_Layer(tensors, f"layers.{index}", width, ahead) for index, ahead in enumerate(AHEAD)]
        self._last_scale = _fitting(tensors, "last_norm.weight", width)
        self._output = _dense(tensors, "output", len(UNITS), width, "last_norm")
        # Floats of memory for each kernel that looks along time, in the order of their calls.
        self._memory_sizes = [2 * inputs, width]
        for ahead in AHEAD:
            self._memory_sizes += [(PAST + 2 + 2 * ahead) * 2 * width, (TAPS - 1) * width]
        self._memory_starts = (4 * np.cumsum([0, *self._memory_sizes])).tolist()

    def new_memory(self) -> Memory:
        return Memory(sum(self._memory_sizes))

    def forward(self, frames: Floats, steps: Ints, memories: Sequence[Memory]) -> Floats:
        """Log probabilities [steps, units] of the streams' frames, laid end to end. Updates the memories."""
        lines, end = [], 0
        for memory, count in zip(memories, steps.tolist(), strict=True):
            if count:
                lines.append((end, end := end + count, memory.age, memory.address))
                memory.age += count
        if not lines:
            return np.zeros((0, len(UNITS)), np.float32)
        streams, starts, delay = np.array(lines, np.int64), iter(self._memory_starts), 0
        x = self._steps(frames, streams, next(starts), next(starts))
        ages = np.arange(end) + np.repeat(streams[:, 2] - streams[:, 0], streams[:, 1] - streams[:, 0])
        y = self._positions[ages % POSITIONS]
        for layer, ahead in zip(self._layers, AHEAD, strict=True):
            add_and_normalise(x, y, layer.first_scale)
            attend(x, layer.attend(y), streams, next(starts), delay, ahead, layer.distance, y)
            delay += ahead
            add_and_normalise(x, y := layer.merge(y), layer.second_scale)
            mix(y, streams, next(starts), delay, layer.taps, layer.second_shift)
            gelu(y := layer.expand(y))
            y = layer.shrink(y)
        add_and_normalise(x, y, self._last_scale)
        return log_softmax(self._output(y))

    def _steps(self, frames: Floats, streams: Streams, first_at: int, second_at: int) -> Floats:
        wide = aligned((len(frames), 3 * self._inputs))
        patches(frames, streams, first_at, FRAMES_A_STEP, 1, wide)
        gelu(x := self._first(wide))
        wide = aligned((len(x) // 2, 3 * self._width))
        patches(x, streams, second_at, FRAMES_A_STEP, 2, wide)
        gelu(x := self._second(wide))
        steps = aligned((len(x) // 2, self._width))
        np.add(x[::2], x[1::2], out=steps)
        steps *= 0.5
        return steps
