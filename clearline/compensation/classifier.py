"""The `noise` detector: a small perceptron that says how far impulsive noise has moved a frame's spectrum."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from clearline.jit import kernel
from clearline.units import Floats, Ints

OFFSETS = np.array([-9, -6, -4, -2, -1, 0, 1, 2, 4, 6], np.int32)
BEFORE, AFTER = 40, int(OFFSETS[-1])
_DEPTH = 16.0
_HARMLESS, _FATAL = 0.35, 0.9
_PREFIX = "detector."


@dataclass(frozen=True)
class FrameClassifier:
    """Layers with ReLUs between them. Each layer is [inputs + 1, outputs], with the bias in its last row."""

    layers: tuple[Floats, ...]

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Floats]) -> FrameClassifier:
        return cls(tuple(tensors[name] for name in sorted(tensors) if name.startswith(_PREFIX)))

    def tensors(self) -> dict[str, Floats]:
        return {f"{_PREFIX}{index}": layer for index, layer in enumerate(self.layers)}

    def fits(self, bands: int) -> bool:
        inputs, outputs = ([layer.shape[axis] for layer in self.layers] for axis in (0, -1))
        return [size - 1 for size in inputs] + [1] == [input_width(bands), *outputs]

    def activations(self, inputs: Floats) -> list[Floats]:
        """The input to each layer, and then the logits."""
        values = [inputs]
        for layer in self.layers:
            output = values[-1] @ layer[:-1] + layer[-1]
            values.append(output if layer is self.layers[-1] else np.maximum(output, 0))
        return values

    def damage(self, inputs: Floats) -> Floats:
        """S(t). Slight damage counts as none, so that FRC has frames to rebuild from."""
        moved = 0.5 + 0.5 * np.tanh(0.5 * self.activations(inputs)[-1][:, 0])
        damage: Floats = np.clip((moved - _HARMLESS) / (_FATAL - _HARMLESS), 0, 1)
        return damage


def input_width(bands: int) -> int:
    return (len(OFFSETS) + 1) * bands


def classifier_inputs(padded: Floats) -> Floats:
    """From rows that hold the columns of Frames in turn, with BEFORE and AFTER rows of context."""
    return _inputs(padded, OFFSETS)


@kernel
def _inputs(padded: Floats, offsets: Ints) -> Floats:
    """Neighbouring spectra and the recent minimum, which tells steady noise apart; all against the level."""
    frames, bands = max(0, len(padded) - BEFORE - AFTER), padded.shape[1] - 3
    inputs = np.empty((frames, (len(offsets) + 1) * bands), np.float32)
    for t in range(frames):
        row = inputs[t]
        for i, offset in enumerate(offsets):
            source, into = padded[t + BEFORE + offset], row[i * bands :]
            for band in range(bands):
                into[band] = source[band]
        least = row[len(offsets) * bands :]
        least[:] = np.inf
        for past in range(t, t + BEFORE + AFTER, 2):
            source = padded[past]
            for band in range(bands):
                least[band] = min(least[band], source[band])
        level = padded[t + BEFORE + AFTER, bands + 1]
        for i in range(len(row)):
            row[i] = (max(row[i] - level, np.float32(-_DEPTH)) + np.float32(7)) * np.float32(0.3)
    return inputs
