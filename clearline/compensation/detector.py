"""The soft decision S(t), from the loss mask and a noise detector: 0 is clean, 1 destroyed."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from clearline.compensation.classifier import AFTER, BEFORE, FrameClassifier, classifier_inputs
from clearline.compensation.noise_hmm import NoiseHmm
from clearline.frontend.context import Context
from clearline.frontend.mel import Frames, MelSettings, MelStream, log_mel
from clearline.options import Detector
from clearline.units import Audio, Floats

_HARMLESS_SHARE, _FATAL_SHARE = 0.2, 0.6


class DamageStream:
    """The mel front end, with S(t) for each frame.

    S(t) is the loss mask's alone without a detector, and with `likelihood`, which needs the acoustic model.
    """

    def __init__(self, mel: MelSettings, detector: Detector | None) -> None:
        self.mel = MelStream(mel)
        self.context = Context(BEFORE, AFTER) if detector == "noise" else None
        self.hmm = NoiseHmm(mel) if detector == "hmm" else None
        self.waiting = np.zeros((0, mel.bands + 3), np.float32)


def detect(
    classifier: FrameClassifier, streams: Sequence[DamageStream], audio: Sequence[Audio]
) -> list[tuple[Frames, Floats]]:
    """Push one piece into each stream. All have the mel settings that `classifier` was trained on."""
    results = []
    inputs: dict[int, Floats] = {}
    for index, frames in enumerate(log_mel([stream.mel for stream in streams], audio)):
        stream, piece, rows = streams[index], audio[index], np.column_stack(frames)
        share: Floats | float = 0.0
        if stream.context:
            padded = stream.context.push(rows, piece.last)
            rows, inputs[index] = stream.context.ready(padded), classifier_inputs(padded)
        elif stream.hmm:
            share = covered = stream.hmm.push(piece)
            rows, stream.waiting = np.split(np.concatenate((stream.waiting, rows)), [len(covered)])
        frames = Frames(rows[:, :-3], rows[:, -3].copy(), rows[:, -2], rows[:, -1])
        results.append((frames, damage_of_share(np.maximum(frames.lost, share))))
    if inputs:
        found = classifier.damage(np.concatenate(list(inputs.values())))
        bounds = pairwise(np.cumsum([0, *map(len, inputs.values())]))
        for index, (start, end) in zip(inputs, bounds, strict=True):
            frames, damage = results[index]
            # At the edge of a gap the mask is exact, and the classifier would only see the gap again.
            np.copyto(damage, found[start:end], where=frames.lost == 0)
    return results


def damage_of_share(share: Floats) -> Floats:
    """S(t) for frames of which this share is lost or covered."""
    return np.clip((share - _HARMLESS_SHARE) / (_FATAL_SHARE - _HARMLESS_SHARE), 0, 1)
