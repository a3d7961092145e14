"""The channel in the training loop: a random bad line for each string, from the emulator's own models."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate

import numpy as np

from clearline.codecs import CodecName, round_trip
from clearline.units import RATE, Audio, Floats, Mask
from clearline_channel import Channel
from clearline_channel.loss import conceal_lost, cut_lost, gilbert_mask, sample_mask, zero_lost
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
    "none": 46,
    "bursts": 17,
    "shots": 8,
    "impulses": 3,
    "pulses": 1,
    "tapping": 15,
    "steady": 4,
    "babble": 6,
}
_LOSSES = {"none": 1, "flagged": 17, "concealed": 7, "zeroed": 4, "cut": 10}
_CODECS: dict[CodecName, int] = {"pcmu": 260, "pcma": 30, "l16": 105, "g722": 3, "opus": 2}
_LOSSY_OPUS = 0.1  # share of flagged and concealed loss


def _pick[Name](rng: np.random.Generator, shares: Mapping[Name, int]) -> Name:
    return list(shares)[bisect(list(accumulate(shares.values())), rng.random() * sum(shares.values()))]


def _carry(rng: np.random.Generator, x: Floats, loss: str, spoken: Spoken) -> tuple[Floats, Mask, Spoken]:
    """Through a codec and one kind of loss: what is heard, what is flagged, and the labels."""
    longest, unusual = (16, 0.45) if loss == "flagged" else (8, 0.25)
    burst = longest ** rng.random() if rng.random() < unusual else rng.uniform(1.5, 4)
    rate = rng.uniform(0.06, 0.42 if loss == "flagged" else 0.32)
    if loss in ("flagged", "concealed") and rng.random() < _LOSSY_OPUS:
        # Opus carries state between packets, so a loss also spoils those that follow it.
        fill, seed = "flag" if loss == "flagged" else "conceal", int(rng.integers(2**31))
        heard = Channel(codec="opus", loss=rate, burst=burst, fill=fill, seed=seed).degrade(x)
        return heard.samples, heard.lost, spoken
    x, unflagged = round_trip(x, _pick(rng, _CODECS)), np.zeros(len(x), np.bool_)
    packet = int(rng.choice([160, 160, 160, 160, 80, 240, 320, 480]))
    dropped = gilbert_mask(rng, -(-len(x) // packet), rate, max(1.0, burst * 160 / packet))
    gone = sample_mask(dropped, packet, len(x))
    match loss:
        case "flagged" | "zeroed":
            return zero_lost(x, dropped, packet), gone if loss == "flagged" else unflagged, spoken
        case "concealed":
            return conceal_lost(x, dropped, packet), unflagged, spoken
        case "cut":
            moved = np.concatenate([[0], np.cumsum(~gone)])
            spans = [span._replace(start=moved[span.start], end=moved[span.end]) for span in spoken.spans]
            x = cut_lost(x, dropped, packet)
            return x, unflagged[~gone], Spoken(x, spans, spoken.loud[~gone], moved[spoken.end])
    return x, unflagged, spoken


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
        return source[start : start + length] if len(source) >= length else np.resize(source, length)

    def _recording(self, rng: np.random.Generator, kinds: Sequence[str], length: int) -> Floats:
        """A few recordings must stand for many, so each use has its own speed and colour."""
        source = self._noises.get(kinds[int(rng.integers(len(kinds)))], self._hiss) if kinds else self._hiss
        speed = np.exp(rng.uniform(-0.4, 0.4))
        excerpt = change_speed(self._excerpt(rng, source, int(length * speed) + 8), speed)
        return through_microphone(rng, excerpt[:length])

    def _typing(self, rng: np.random.Generator, length: int) -> Floats:
        """Keyboards that nobody recorded: decaying knocks of a few colours, at a typist's rates."""
        keys, ring = np.zeros(length, np.float32), np.exp(rng.uniform(np.log(15), np.log(200)))
        decay = np.exp(-np.arange(1200, dtype=np.float32) / np.float32(ring))
        decay += np.exp(-np.arange(1200, dtype=np.float32) / 350) * np.float32(rng.uniform(0, 0.2))
        colours = [self._recording(rng, [], 4 * len(decay)) for _ in range(2)]
        for at in rng.integers(length, size=1 + int(rng.uniform(5, 24) * length / RATE)):
            knock = (
                self._excerpt(rng, colours[at % 2], len(decay)) * decay * np.float32(rng.lognormal(0, 0.6))
            )
            keys[at : at + len(knock)] += knock[: length - at]
        return through_microphone(rng, keys)

    def _noisy(self, rng: np.random.Generator, x: Floats, kind: str) -> Floats:
        match kind:
            case "bursts":
                width = 200 if rng.random() < 0.75 else int(rng.integers(80, 400))
                x = replace_bursts(rng, x, rng.triangular(0.03, 0.5, 0.62), width)
                # Strongly coloured bursts get past the eraser, and the network must manage those alone.
                return through_microphone(rng, x) if rng.random() < 0.25 else x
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
                taps = self._recording(rng, _TAPPING, len(x))
                if rng.random() < 0.6:
                    more = self._typing(rng, len(x))
                    taps = more / more.std() + taps * np.float32(rng.random() / (taps.std() + 1e-9))
                return add_background(rng, x, taps, rng.uniform(-7, 8))
            case "steady":
                return add_background(rng, x, self._recording(rng, self._steady, len(x)), rng.uniform(2, 22))
            case "babble":
                voices = sum(self._excerpt(rng, self._talk, len(x)) for _ in range(rng.integers(5, 14)))
                return add_background(
                    rng, x, in_room(rng, np.asarray(voices), self._rooms), rng.uniform(5, 20)
                )
        return x

    def damage(self, rng: np.random.Generator, spoken: Spoken, good: bool = False) -> tuple[Audio, Spoken]:
        """The audio as it arrives, and the labels moved to match if packets were cut out.

        A `good` line has a room, a microphone and a codec, but no loud noise and no loss.
        """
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
        noise = "none" if good else _pick(rng, _NOISES)
        x = self._noisy(rng, x, noise)
        peak = 10 ** (-rng.uniform(0, 42 if rng.random() < 0.3 else 20) / 20)
        x = x * np.float32(peak / (np.abs(x).max() + 1e-9))
        lossy = rng.random() < (0.8 if noise == "none" else 0.1) and not good
        loss = _pick(rng, _LOSSES) if lossy else "none"
        x, lost, spoken = _carry(rng, x, loss, spoken)
        # Recordings often stop on the last sample of speech.
        length = spoken.end if spoken.spans and rng.random() < 0.4 else len(x)
        return Audio(x[:length], lost[:length], True), spoken
