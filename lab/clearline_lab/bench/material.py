"""Audio to measure with."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clearline.audio.files import read_audio, within_full_scale
from clearline.errors import ClearlineError
from clearline.sample import SAMPLE_PATH
from clearline.units import RATE, Floats

_PAUSE_SECONDS = 2.5  # long enough to end an answer
_HISS = 3e-4


class Material:
    """The given recordings, or else the sample said twice (16 digits), with pauses, in a loop."""

    def __init__(self, files: Sequence[Path] = ()) -> None:
        answers = [read_audio(file) for file in files] or [np.tile(read_audio(SAMPLE_PATH), 2)]
        if not any(answer.any() for answer in answers):
            raise ClearlineError("bad-option", "the audio is silent, so its figures would mean nothing")
        loop = np.concatenate(
            [np.pad(within_full_scale(a), (0, int(_PAUSE_SECONDS * RATE))) for a in answers]
        )
        hiss = np.random.default_rng(0).standard_normal(len(loop), np.float32) * np.float32(_HISS)
        self._loop = within_full_scale(loop + hiss)

    def stretch(self, seconds: float, start: float = 0) -> Floats:
        return np.resize(np.roll(self._loop, -int(start * RATE)), int(seconds * RATE))

    def clips(self, count: int, seconds: float = 3) -> list[Floats]:
        return np.split(self.stretch(count * seconds), count)
