"""The first paper's noise detection and FRC, in front of the network."""

from functools import cache

import numpy as np

from clearline.acoustic.loading import bundled_path
from clearline.acoustic.modelfile import ModelFile
from clearline.compensation.classifier import FrameClassifier
from clearline.compensation.detector import DamageStream, detect
from clearline.compensation.frc import Reconstructor
from clearline.frontend.mel import Frames, MelSettings
from clearline.options import Options
from clearline.units import Audio, Floats

_REACH = 4  # frames


@cache
def _classifier() -> FrameClassifier:
    """The detector knows nothing of words, so the bundled one serves any neural model."""
    tensors = ModelFile.read(bundled_path("classic")).tensors
    # A float32 product's last bit depends on the batch, and the network's rounding would magnify that.
    return FrameClassifier.from_tensors({name: tensor.astype(float) for name, tensor in tensors.items()})


class Repair:
    def __init__(self, mel: MelSettings, options: Options) -> None:
        self._detector = DamageStream(MelSettings(window=mel.window, hop=mel.hop), options.detector)
        self._reconstructor = Reconstructor(_REACH) if options.compensation != "afop" else None
        self._waiting = np.zeros((0, mel.bands + 3), np.float32)

    def push(self, frames: Frames, audio: Audio) -> tuple[Frames, Floats]:
        """The frames that the detector has now judged, and their S(t)."""
        damage = detect(_classifier(), [self._detector], [audio])[0][1]
        rows, self._waiting = np.split(
            np.concatenate((self._waiting, np.column_stack(frames))), [len(damage)]
        )
        rows = np.insert(rows, -2, damage, axis=1)
        if self._reconstructor:
            rows = self._reconstructor.push(rows, rows.shape[1] - 3, audio.last)
        energy, damage, level, lost = rows[:, -4:].T.copy()
        return Frames(rows[:, :-4].copy(), energy, level, lost), damage
