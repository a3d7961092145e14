"""The neural model's forward pass, over a batch of streams.

Two strided 2-D convolutions turn four frames into one step. Residual blocks follow, each a depthwise
convolution over time, a normalisation and two dense layers. All streams share each matrix product.
Each block but the first looks one step ahead, which delays its output by that step.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from clearline.acoustic.dense import Dense
from clearline.acoustic.neural.inputs import PLANES
from clearline.jit import kernel
from clearline.units import Floats, Ints
from clearline.vectors import LANES, load, store

FRAMES_A_STEP = 4
TAPS = 7
NORM_EPSILON = 1e-5

MakeLayer = Callable[[Floats, Floats, bool], Callable[[Floats], Floats]]


class Size(NamedTuple):
    first: int  # channels of the first convolution
    second: int
    width: int
    states: int
    blocks: int

    @classmethod
    def of(cls, tensors: Mapping[str, Floats]) -> Self:
        outputs = [len(tensors[f"{name}.bias"]) for name in ("first", "second", "project", "output")]
        return cls._make([*outputs, sum(name.endswith("mix.weight") for name in tensors)])


class Network:
    def __init__(self, tensors: Mapping[str, Floats], bands: int, dense: MakeLayer = Dense) -> None:
        first, second, width, self.states, count = Size.of(tensors)
        blocks = [f"blocks.{index}" for index in range(count)]

        def layer(name: str, outputs: int, inputs: int) -> tuple[Floats, Floats]:
            # A convolution's patch is laid out as time, band, channel.
            weight, bias = np.moveaxis(tensors[f"{name}.weight"], 1, -1), tensors[f"{name}.bias"]
            weight = weight.reshape(len(weight), -1)
            # The kernels check no bounds, so a damaged file must stop here.
            if bands % 4 or first < PLANES or (weight.shape, bias.shape) != ((outputs, inputs), (outputs,)):
                raise ValueError("its layers do not fit together")
            return weight.astype(np.float32), bias.astype(np.float32)

        self._first = dense(*layer("first", first, 12 * PLANES), True)
        self._second = dense(*layer("second", second, 12 * first), True)
        self._project = dense(*layer("project", width, bands // 4 * second), False)
        mixes = [layer(f"{block}.mix", width, TAPS) for block in blocks]
        self._mixes = [(taps.T.copy(), bias) for taps, bias in mixes]
        self._expands = [dense(*layer(f"{block}.expand", 2 * width, width), True) for block in blocks]
        self._shrinks = [dense(*layer(f"{block}.shrink", width, 2 * width), False) for block in blocks]
        self._output = dense(*layer("output", self.states, width), False)
        self.delay, self.tail = count - 1, 1
        self._shapes = ((bands, PLANES), (bands // 2, first), *[(TAPS - 1, width)] * count)
        self._offsets = np.cumsum([0, *(rows * columns for rows, columns in self._shapes)]).tolist()

    def new_memory(self) -> Floats:
        """The past that one stream's layers still need."""
        return np.zeros(self._offsets[-1], np.float32)

    def forward(self, planes: Floats, steps: Ints, memories: Sequence[Floats]) -> Floats:
        """Log probabilities [steps, states] of the streams' planes, laid end to end. Updates the memories."""
        memory, at = np.stack(memories), self._offsets
        x = self._first(_patches(planes, 4 * steps, memory, at[0])).reshape(-1, *self._shapes[1])
        x = self._second(_patches(x, 2 * steps, memory, at[1]))
        change = self._project(x.reshape(-1, planes.shape[1] // 4 * x.shape[1]))
        x = np.zeros_like(change)
        for index, mix in enumerate(self._mixes):
            mixed = _mix(x, change, steps, memory, at[2 + index], *mix, min(index, 1))
            change = self._shrinks[index](self._expands[index](mixed))
        for kept, row in zip(memories, memory, strict=True):
            kept[:] = row
        return log_softmax(self._output(normalise(x + change)))


def log_softmax(logits: Floats) -> Floats:
    logits -= logits.max(axis=1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    return logits


@kernel
def _copy(source: Floats, target: Floats) -> None:
    # A plain loop compiles to far faster code than slice assignment.
    for i in range(len(target)):
        target[i] = source[i]


@kernel
def _patches(x: Floats, counts: Ints, memory: Floats, at: int) -> Floats:
    """Patches of 3 frames by 4 bands at stride 2, zero-padded."""
    frames, bands, channels = x.shape
    width, span = bands * channels, 4 * channels
    flat = x.reshape(frames, width)
    out = np.empty((frames // 2 * (bands // 2), 3 * span), np.float32)
    rows = np.zeros((3, width + 2 * channels), np.float32)
    frame, patch = 0, 0
    for stream in range(len(counts)):
        past = memory[stream, at : at + width]
        for _ in range(counts[stream] // 2):
            _copy(past, rows[0, channels : channels + width])
            for k in range(1, 3):
                _copy(flat[frame], rows[k, channels : channels + width])
                frame += 1
            _copy(rows[2, channels:], past)
            for band in range(bands // 2):
                for k in range(3):
                    for i in range(0, span, LANES):
                        at_most = min(i, span - LANES)  # the last vector may overlap the one before
                        store(
                            out, (patch, k * span + at_most), load(rows, (k, 2 * band * channels + at_most))
                        )
                patch += 1
    return out


@kernel
def normalise(x: Floats) -> Floats:
    """Each row to zero mean and unit variance."""
    out, width = np.empty_like(x), x.shape[1]
    for row in range(len(x)):
        mean, variance = np.float32(0), np.float32(0)
        for i in range(width):
            mean += x[row, i]
        mean /= np.float32(width)
        for i in range(width):
            variance += (x[row, i] - mean) * (x[row, i] - mean)
        scale = np.float32(1 / np.sqrt(variance / width + NORM_EPSILON))
        for i in range(width):
            out[row, i] = (x[row, i] - mean) * scale
    return out


@kernel
def _mix(
    x: Floats, change: Floats, steps: Ints, memory: Floats, at: int, taps: Floats, bias: Floats, ahead: int
) -> Floats:
    """Add the last layer's change to x, delay x by `ahead` steps, and return its normalised convolution."""
    width, past = x.shape[1], (TAPS - 1) * x.shape[1]
    out, line = np.empty_like(x), np.empty((steps.max() + TAPS - 1, width), np.float32)
    flat, first = line.reshape(-1), 0
    for stream in range(len(steps)):
        _copy(memory[stream, at:], flat[:past])
        for t in range(steps[stream]):
            old, new, target = x[first + t], change[first + t], line[t + TAPS - 1]
            for i in range(width):
                target[i] = old[i] + new[i]
        for t in range(steps[stream]):
            mixed, window = out[first + t], line[t : t + TAPS]
            for i in range(width):
                total = bias[i]
                for k in range(TAPS):
                    total += taps[k, i] * window[k, i]
                mixed[i] = total
            _copy(window[TAPS - 1 - ahead], x[first + t])
        _copy(flat[steps[stream] * width :], memory[stream, at : at + past])
        first += steps[stream]
    return normalise(out)
