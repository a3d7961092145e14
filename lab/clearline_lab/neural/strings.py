"""Clean training strings, spliced afresh from the corpus's clips for every batch."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clearline.acoustic.interface import FILLERS, NOISE, OTHER_SPEECH
from clearline.units import RATE, Floats
from clearline_lab.corpus import Recording
from clearline_lab.neural.objective import Span
from clearline_lab.neural.voice import change_pace, change_speed, swell

_BLOCK = 80  # samples in one point of an envelope
_FADE = np.linspace(0, 1, 40, dtype=np.float32)
# Seconds kept around a word, and the longest gap between words. Silence teaches little, so most are tight.
_SPACINGS = [(0.02, 0.0), (0.03, 0.02), (0.04, 0.15), (0.08, 0.06), (0.08, 0.06), (0.14, 0.15), (0.25, 0.3)]
_CLIPPED = 0.06  # share of single words that lose an end, as to a noise gate or a late start


class Clip(NamedTuple):
    samples: Floats
    words: tuple[int, ...]
    speaker: str
    start: int  # of the speech within the samples
    end: int


class Spoken(NamedTuple):
    samples: Floats
    spans: list[Span]
    loud: Floats  # 1 at each sample that is surely within a word
    end: int  # of the last clip


def _envelope(samples: Floats) -> Floats:
    blocks = samples[: len(samples) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    decibels: Floats = 10 * np.log10(np.einsum("ij,ij->i", blocks, blocks) + np.float32(1e-10))
    return decibels


def make_clip(recording: Recording, words: Sequence[str]) -> Clip:
    """`words` are the model's, fillers included; each run of any others becomes one filler."""
    labels: list[str] = []
    for word in recording.words:
        heard = "oh" if word == "o" and "o" not in words else word
        label = heard if heard in words else OTHER_SPEECH
        if label not in FILLERS or labels[-1:] != [label]:
            labels.append(label)
    samples = recording.samples - recording.samples.mean()
    # The difference lifts weak fricatives, which must not be trimmed as silence.
    envelope = _envelope(np.diff(samples) + 0.3 * samples[1:])
    peak, floor = envelope.max(), np.percentile(envelope, 10)
    speech = np.flatnonzero(envelope >= min(peak - 12, max(peak - 38, floor + 6)))
    start, end = int(speech[0]) * _BLOCK, int(speech[-1] + 1) * _BLOCK
    samples = samples / np.float32(samples[start:end].std() + 1e-9)
    return Clip(samples, tuple(map(words.index, labels)), recording.speaker, start, end)


class Splicer:
    def __init__(self, clips: Sequence[Clip], weights: Sequence[float], words: Sequence[str]) -> None:
        self._clips = clips
        self._fillers = {words.index(filler) for filler in FILLERS}
        self._noise = words.index(NOISE)
        self._everyone = np.arange(len(clips)), np.cumsum(weights)
        by_speaker = defaultdict(list)
        for index, clip in enumerate(clips):
            by_speaker[clip.speaker].append(index)
        each = np.asarray(weights)
        self._speakers = {name: (np.array(own), np.cumsum(each[own])) for name, own in by_speaker.items()}

    def _draw(self, rng: np.random.Generator, speaker: str | None) -> Clip:
        indices, cumulative = self._everyone if speaker is None else self._speakers[speaker]
        return self._clips[int(indices[np.searchsorted(cumulative, rng.random() * cumulative[-1])])]

    def _next(self, rng: np.random.Generator, last: Clip | None) -> Clip:
        if last is None or last.words == (self._noise,):
            return self._draw(rng, None)
        choice = rng.random()
        if choice < 0.06 and len(last.words) == 1:
            return last  # repeated digits must not merge
        clip = self._draw(rng, last.speaker if choice < 0.87 else None)
        return self._draw(rng, None) if clip is last else clip

    def string(self, rng: np.random.Generator, length: int) -> Spoken:
        samples, loud, spans = np.zeros(length, np.float32), np.zeros(length, np.float32), []
        speed = rng.uniform(1.12, 1.35) if rng.random() < 0.1 else np.exp(rng.normal(0, 0.075))
        pace = np.exp(rng.uniform(-0.2, 0.55)) / speed if rng.random() < 0.7 else 1.0
        margin, gap = _SPACINGS[rng.integers(len(_SPACINGS))]
        at = int(RATE * rng.choice([0, rng.uniform(0, 0.3), rng.exponential(0.3)]))
        clip, end, misfits = None, 0, 0
        while misfits < 6:
            clip = self._next(rng, clip)
            before, after = (
                rng.uniform(-0.25, 1, 2) * min(margin, 0.1) + rng.random() * max(0, margin - 0.1)
            ) * RATE
            if len(clip.words) == 1 and rng.random() < _CLIPPED:
                lost = -rng.uniform(0.05, 0.25) * (clip.end - clip.start)
                before, after = (lost, after) if rng.random() < 0.5 else (before, lost)
            first = max(0, clip.start - int(before))
            piece = clip.samples[first : clip.end + int(after)]
            # Connected speech is fast already.
            own_pace = pace if len(clip.words) == 1 or pace < 1 else pace**0.4
            if at + len(piece) / speed / own_pace > length or len(piece) < 800:
                misfits += 1
                continue
            piece = change_speed(piece, speed * np.exp(rng.normal(0, 0.02)))
            if pace != 1:
                piece = change_pace(piece, own_pace, rng.uniform(0, 0.3), rng.uniform(0, 6.3))
            piece = piece[: length - at]
            if len(piece) < 2 * _BLOCK:
                misfits += 1
                continue
            piece *= swell(rng, len(piece))
            piece[: len(_FADE)] *= _FADE
            piece[-len(_FADE) :] *= _FADE[::-1]
            end = at + len(piece)
            samples[at:end] += piece * np.float32(10 ** (rng.normal(0, 3.5) / 20))
            if clip.words:
                envelope = _envelope(piece)
                sure = np.repeat(envelope > max(envelope.max() - 18, envelope.min() + 12), _BLOCK)
                loud[at : at + len(sure)] = sure
            spans += [Span(word, at, end, word in self._fillers) for word in clip.words]
            pause = rng.uniform(0.3, 1.5) if rng.random() < 0.02 else rng.uniform(-0.015, gap)
            at = max(at, end + int(pause * RATE))
        return Spoken(samples, spans, loud, end)
