"""The channel in the training loop: a random bad line for each string, from the emulator's own models."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from clearline.codecs import CodecName, round_trip
from clearline.units import RATE, Audio, Floats
from clearline_channel.loss import conceal_lost, cut_lost, gilbert_mask, zero_lost
from clearline_channel.noise import (
    Process,
    add_background,
    add_impulses,
    add_pulses,
    add_shots,
    replace_bursts,
)
from clearline_lab.neural.strings import Spoken
from clearline_lab.neural.voice import change_speed, in_room, through_microphone

# Noise folders with these names have their own uses; any other is a steady background.
ROOMS = "room-response"
EVENTS = ("cough", "door-knock", "door-slam")
_TAPPING = ("keyboard", "keyboard", "keyboard", "clock-tick", "crackle", "keys-drop", "door-knock")
_SHOTS = ("gunshot", "gunshot", "gunshot", "door-slam", "door-knock")

_NOISES = {
    "none": 43,
    "bursts": 14,
    "shots": 10,
    "impulses": 5,
    "pulses": 2,
    "tapping": 12,
    "steady": 7,
    "babble": 8,
}
_LOSSES = {"none": 2, "flagged": 15, "concealed": 7, "zeroed": 5, "cut": 8}
_CODECS: dict[CodecName, int] = {"pcmu": 125, "pcma": 16, "l16": 55, "g722": 3, "opus": 1}
Name = TypeVar("Name")


def _pick(rng: np.random.Generator, shares: Mapping[Name, int]) -> Name:
    return list(shares)[rng.choice(len(shares), p=np.array(list(shares.values())) / sum(shares.values()))]


class Lines:
    def __init__(self, noises: Mapping[str, Sequence[Floats]], talk: Sequence[Floats], seed: int) -> None:
        """`talk` is speech to mix babble from."""
        rng = np.random.default_rng(seed)
        self._rooms = noises.get(ROOMS, [])
        self._noises = {kind: np.concatenate(files) for kind, files in noises.items() if kind != ROOMS}
        self._steady = [kind for kind in self._noises if kind not in (*EVENTS, *_TAPPING, *_SHOTS)]
        self._hiss = rng.standard_normal(30 * RATE, np.float32)
        self._talk = np.concatenate([talk[i] for i in rng.permutation(len(talk))[:2000]])

    def _excerpt(self, rng: np.random.Generator, source: Floats, length: int) -> Floats:
        start = rng.integers(max(1, len(source) - length))
        return np.resize(source[start : start + length], length)

    def _recording(self, rng: np.random.Generator, kinds: Sequence[str], length: int) -> Floats:
        """A few recordings must stand for many, so each use has its own speed and colour."""
        source = self._noises.get(kinds[int(rng.integers(len(kinds)))], self._hiss) if kinds else self._hiss
        speed = np.exp(rng.uniform(-0.4, 0.4))
        excerpt = change_speed(self._excerpt(rng, source, int(length * speed) + 8), speed)
        return through_microphone(rng, excerpt[:length])

    def _noisy(self, rng: np.random.Generator, x: Floats, kind: str) -> Floats:
        match kind:
            case "bursts":
                width = 200 if rng.random() < 0.7 else int(rng.integers(80, 400))
                return replace_bursts(rng, x, rng.uniform(0.05, 0.62), width)
            case "shots":
                shots, width = self._recording(rng, _SHOTS, 4 * RATE), int(rng.choice([500, 500, 300, 700]))
                return add_shots(rng, x, shots, rng.uniform(0.05, 0.35), rng.uniform(-15, 3), width)
            case "impulses":
                shape = np.exp(-np.arange(12, dtype=np.float32) / 3) if rng.random() < 0.2 else None
                process: Process = "bernoulli" if rng.random() < 0.8 else "poisson"
                return add_impulses(rng, x, rng.uniform(0.005, 0.1), rng.uniform(-6, 10), process, shape)
            case "pulses":
                return add_pulses(rng, x, rng.uniform(0.02, 0.2), rng.uniform(-8, 10))
            case "tapping":
                taps = sum(self._recording(rng, _TAPPING, len(x)) for _ in range(rng.integers(1, 3)))
                return add_background(rng, x, np.asarray(taps), rng.uniform(-6, 10))
            case "steady":
                return add_background(rng, x, self._recording(rng, self._steady, len(x)), rng.uniform(2, 22))
            case "babble":
                voices = sum(self._excerpt(rng, self._talk, len(x)) for _ in range(rng.integers(5, 14)))
                return add_background(
                    rng, x, in_room(rng, np.asarray(voices), self._rooms), rng.uniform(5, 20)
                )
        return x

    def damage(self, rng: np.random.Generator, spoken: Spoken) -> tuple[Audio, Spoken]:
        """The audio as it arrives, and the labels moved to match if packets were cut out."""
        x = spoken.samples if spoken.spans else self._recording(rng, list(self._noises), len(spoken.samples))
        if rng.random() < 0.15:
            x = in_room(rng, x, self._rooms)
        if rng.random() < 0.5:
            x = add_background(rng, x, self._recording(rng, [], len(x)), rng.uniform(18, 50))
        if rng.random() < 0.7:
            x = through_microphone(rng, x)
        if rng.random() < 0.05:
            limit = np.abs(x).max() * rng.uniform(0.2, 0.7)
            x = np.clip(x, -limit, limit)
        noise = _pick(rng, _NOISES)
        x = self._noisy(rng, x, noise)
        peak = 10 ** (-rng.uniform(0, 42 if rng.random() < 0.3 else 20) / 20)
        x = round_trip(x * np.float32(peak / (np.abs(x).max() + 1e-9)), _pick(rng, _CODECS))
        lost = np.zeros(len(x), np.bool_)
        loss = _pick(rng, _LOSSES) if rng.random() < (0.72 if noise == "none" else 0.1) else "none"
        packet = int(rng.choice([160, 160, 160, 160, 80, 240, 320, 480]))
        burst = max(1.0, rng.choice([rng.uniform(1, 4), rng.uniform(2, 7)], p=[0.8, 0.2]) * 160 / packet)
        rate = rng.uniform(0.04, 0.42 if loss == "flagged" else 0.3)
        dropped = gilbert_mask(rng, -(-len(x) // packet), rate, burst)
        gone = np.repeat(dropped, packet)[: len(x)]
        if loss in ("flagged", "zeroed"):
            x, lost = zero_lost(x, dropped, packet), gone if loss == "flagged" else lost
        elif loss == "concealed":
            x = conceal_lost(x, dropped, packet)
        elif loss == "cut":
            moved = np.concatenate([[0], np.cumsum(~gone)])
            spans = [span._replace(start=moved[span.start], end=moved[span.end]) for span in spoken.spans]
            x = cut_lost(x, dropped, packet)
            spoken = Spoken(x, spans, spoken.loud[~gone], moved[spoken.end])
        # Recordings often stop on the last sample of speech.
        length = spoken.end if spoken.spans and rng.random() < 0.4 else len(x)
        return Audio(x[:length], lost[:length], True), spoken
