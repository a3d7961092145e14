"""The neural model's forward pass in NumPy, over a batch of streams.

Two strided 2-D convolutions turn four frames into one step. Residual blocks follow, each a depthwise
convolution over time, a normalisation and two dense layers. All streams share each matrix product.
Each block but the first looks one step ahead, which delays its output by that step.
"""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from clearline.acoustic.neural.inputs import PLANES
from clearline.jit import kernel
from clearline.units import Floats, Ints

FRAMES_A_STEP = 4
TAPS = 7
NORM_EPSILON = 1e-5


class Network:
    def __init__(self, tensors: Mapping[str, Floats], bands: int) -> None:
        def dense(name: str) -> tuple[Floats, Floats]:
            weight = tensors[f"{name}.weight"]
            # A convolution's patch is laid out as time, band, channel.
            rows = np.moveaxis(weight, 1, -1).reshape(len(weight), -1)
            return np.ascontiguousarray(rows.T, np.float32), tensors[f"{name}.bias"].astype(np.float32)

        self.first, self.second, self.project, self.output = map(
            dense, ("first", "second", "project", "output")
        )
        count = sum(name.endswith("mix.weight") for name in tensors)
        self.blocks = [
            [dense(f"blocks.{i}.{part}") for part in ("mix", "expand", "shrink")] for i in range(count)
        ]
        self.delay, self.states = count - 1, len(self.output[1])
        width, channels = len(self.project[1]), (len(self.first[1]), len(self.second[1]))
        # The kernels check no bounds, so a damaged file must stop here.
        shapes = [
            (12 * PLANES, channels[0]),
            (12 * channels[0], channels[1]),
            (bands // 4 * channels[1], width),
        ]
        shapes += [(width, self.states), *[(TAPS, width), (width, 2 * width), (2 * width, width)] * count]
        layers = [self.first, self.second, self.project, self.output, *chain(*self.blocks)]
        if bands % 4 or [(w.shape, b.shape) for w, b in layers] != [(shape, shape[1:]) for shape in shapes]:
            raise ValueError("its layers do not fit together")
        self._shapes = (
            (bands, PLANES),
            (bands // 2, channels[0]),
            *[(TAPS - 1, width)] * count,
        )
        self._offsets = np.cumsum([0, *(rows * columns for rows, columns in self._shapes)]).tolist()

    def new_memory(self) -> Floats:
        """The past that one stream's layers still need."""
        return np.zeros(self._offsets[-1], np.float32)

    def forward(self, planes: Floats, steps: Ints, memories: Sequence[Floats]) -> Floats:
        """Log probabilities [steps, states] of the streams' planes, laid end to end. Updates the memories."""
        memory, at = np.stack(memories), self._offsets
        x = _patches(planes, 4 * steps, memory, at[0], np.zeros(0, np.float32)) @ self.first[0]
        x = x.reshape(-1, *self._shapes[1])
        x = _patches(x, 2 * steps, memory, at[1], self.first[1]) @ self.second[0]
        _rectify(x, self.second[1])
        change, bias = x.reshape(-1, len(self.project[0])) @ self.project[0], self.project[1]
        x = np.zeros_like(change)
        for index, (mix, expand, shrink) in enumerate(self.blocks):
            hidden = _mix(x, change, bias, steps, memory, at[2 + index], *mix, min(index, 1)) @ expand[0]
            _rectify(hidden, expand[1])
            change, bias = hidden @ shrink[0], shrink[1]
        _add_and_normalise(x, change, bias)
        logits: Floats = x @ self.output[0] + self.output[1]
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        for kept, row in zip(memories, memory, strict=True):
            kept[:] = row
        return logits


@kernel
def _copy(source: Floats, target: Floats) -> None:
    # A plain loop compiles to far faster code than slice assignment.
    for i in range(len(target)):
        target[i] = source[i]


@kernel
def _rectify(x: Floats, bias: Floats) -> None:
    for row in range(len(x)):
        for i in range(len(bias)):
            x[row, i] = max(x[row, i] + bias[i], np.float32(0))


@kernel
def _patches(x: Floats, counts: Ints, memory: Floats, at: int, bias: Floats) -> Floats:
    """Patches of 3 frames by 4 bands at stride 2, zero-padded. With a bias, x is rectified first."""
    frames, bands, channels = x.shape
    width, span = bands * channels, 4 * channels
    flat, shift = x.reshape(frames, width), np.empty(width, np.float32)
    for i in range(width):
        shift[i] = bias[i % channels] if len(bias) else 0
    least = np.float32(0 if len(bias) else -np.inf)
    out = np.empty((frames // 2 * (bands // 2), 3 * span), np.float32)
    rows = np.zeros((3, width + 2 * channels), np.float32)
    frame, patch = 0, 0
    for stream in range(len(counts)):
        past = memory[stream, at : at + width]
        for _ in range(counts[stream] // 2):
            _copy(past, rows[0, channels : channels + width])
            for k in range(1, 3):
                source, target = flat[frame], rows[k, channels : channels + width]
                for i in range(width):
                    target[i] = max(source[i] + shift[i], least)
                frame += 1
            _copy(rows[2, channels:], past)
            for band in range(bands // 2):
                for k in range(3):
                    read, write = np.uint64(2 * band * channels), np.uint64(k * span)
                    for i in range(span):
                        out[patch, write + np.uint64(i)] = rows[k, read + np.uint64(i)]
                patch += 1
    return out


@kernel
def _normalise(x: Floats) -> None:
    """Each row to zero mean and unit variance."""
    width = x.shape[1]
    for row in range(len(x)):
        mean, variance = np.float32(0), np.float32(0)
        for i in range(width):
            mean += x[row, i]
        mean /= np.float32(width)
        for i in range(width):
            variance += (x[row, i] - mean) * (x[row, i] - mean)
        scale = np.float32(1 / np.sqrt(variance / width + NORM_EPSILON))
        for i in range(width):
            x[row, i] = (x[row, i] - mean) * scale


@kernel
def _add_and_normalise(x: Floats, change: Floats, bias: Floats) -> None:
    for row in range(len(x)):
        for i in range(len(bias)):
            x[row, i] += change[row, i] + bias[i]
    _normalise(x)


@kernel
def _mix(
    x: Floats,
    change: Floats,
    bias: Floats,
    steps: Ints,
    memory: Floats,
    at: int,
    taps: Floats,
    taps_bias: Floats,
    ahead: int,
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
                target[i] = old[i] + new[i] + bias[i]
        for t in range(steps[stream]):
            mixed, window = out[first + t], line[t : t + TAPS]
            for i in range(width):
                total = taps_bias[i]
                for k in range(TAPS):
                    total += taps[k, i] * window[k, i]
                mixed[i] = total
            _copy(window[TAPS - 1 - ahead], x[first + t])
        _copy(flat[steps[stream] * width :], memory[stream, at : at + past])
        first += steps[stream]
    _normalise(out)
    return out
