"""From audio to observation vectors: click removal, S(t), cepstra, FRC and deltas, as a method needs them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from clearline.acoustic.classic.parameters import FrontEnd
from clearline.compensation.declick import Declicker
from clearline.compensation.detector import DamageStream, detect
from clearline.compensation.frc import Reconstructor
from clearline.frontend.cepstra import DELTA_REACH, CepstraStream, deltas
from clearline.frontend.context import Context
from clearline.frontend.mel import Frames
from clearline.options import Compensation, Detector
from clearline.units import RATE, Audio, Floats, Mask

_FRC_REACH = 0.12  # seconds
_JUDGED_LOOK_AHEAD = 2  # frames


@dataclass(frozen=True)
class Method:
    detect: bool = True  # S(t) keeps damaged frames out of the level and the mean spectrum
    declick: bool = False
    reconstruct: bool = False
    floor: Literal["fixed", "adaptive"] | None = None
    discount: bool = False  # a frame's say in the result falls as S(t) rises
    combine: bool = False


METHODS: dict[Compensation, Method] = {
    "none": Method(detect=False),
    "fop": Method(floor="fixed"),
    "afop": Method(floor="adaptive"),
    "frc": Method(reconstruct=True),
    "frc-afop": Method(reconstruct=True, floor="adaptive"),
    "pmc": Method(combine=True),
    "declick": Method(declick=True),
    "auto": Method(declick=True, reconstruct=True, floor="adaptive", discount=True),
}


class Observations(NamedTuple):
    features: Floats  # [frames, statics and deltas]
    damage: Floats  # S(t)
    delta_damage: Floats  # the mean S of the frames that the deltas come from
    lost: Floats


class FeatureStream:
    def __init__(
        self,
        front_end: FrontEnd,
        method: Method,
        detector: Detector | None,
        judge: Callable[[Floats, Mask | None], Floats] | None = None,
    ) -> None:
        """`judge` gives S(t) from statics and the active states."""
        self.method = method
        self.active: Mask | None = None
        self.damage = DamageStream(front_end.mel, detector if method.detect else None)
        self.declicker = Declicker() if method.declick else None
        self._judge = judge
        self._cepstra = CepstraStream(front_end.mel, front_end.cepstra, front_end.usual_shape)
        reach = round(_FRC_REACH * RATE / front_end.mel.hop)
        # Each frame of look-ahead makes the active states that `judge` reads a frame older.
        self._reconstructor = (
            Reconstructor(reach, _JUDGED_LOOK_AHEAD if judge else None) if method.reconstruct else None
        )
        self._deltas = Context(DELTA_REACH, DELTA_REACH)

    def observe(self, frames: Frames, damage: Floats, last: bool) -> Observations:
        statics, damage, lost = self._cepstra.push(frames, damage * self.method.detect, last)
        if self._judge and len(statics):
            damage = np.maximum(damage, self._judge(statics, self.active))
        width, rows = statics.shape[1], np.column_stack((statics, damage, lost))
        if self._reconstructor:
            rows = self._reconstructor.push(rows, width, last)
        padded = self._deltas.push(rows, last)
        rows, slopes = self._deltas.ready(padded), deltas(self._deltas, padded[:, :width])
        near = [self._deltas.ready(padded[:, width], shift) for shift in (-2, -1, 1, 2)]
        features = np.concatenate((rows[:, :width], slopes), 1)
        delta_damage = (2 * (near[0] + near[3]) + near[1] + near[2]) / np.float32(6)
        return Observations(features, rows[:, width].copy(), delta_damage, rows[:, -1].copy())


def observe(
    front_end: FrontEnd, streams: Sequence[FeatureStream], audio: Sequence[Audio]
) -> list[Observations]:
    """Push one piece into each stream."""
    audio = [
        s.declicker.push(piece) if s.declicker else piece for s, piece in zip(streams, audio, strict=True)
    ]
    detected = detect(front_end.classifier, [stream.damage for stream in streams], audio)
    return [
        stream.observe(frames, damage, piece.last)
        for stream, (frames, damage), piece in zip(streams, detected, audio, strict=True)
    ]


def observe_whole(front_end: FrontEnd, samples: Floats, detector: Detector | None = "noise") -> Observations:
    """One recording's features, with nothing repaired."""
    audio = Audio(samples, np.zeros(len(samples), np.bool_), last=True)
    return observe(front_end, [FeatureStream(front_end, Method(), detector)], [audio])[0]
