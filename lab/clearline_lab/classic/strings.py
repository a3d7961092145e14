"""Training speech: recordings labelled with the model's words, spliced into strings and varied."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import soxr

from clearline.acoustic.interface import NOISE, OTHER_SPEECH
from clearline.codecs import round_trip
from clearline.units import RATE, Floats
from clearline_channel.noise import add_background, power
from clearline_lab.corpus import Recording

Noises = Mapping[str, Sequence[Floats]]
STEADY = ("car", "rain", "street", "household")
NOT_EVENTS = ("car", "rain", "street", "babble", "room-response")
_EVENT_SHARE, _BACKGROUND_SHARE = 0.06, 0.005  # of the recordings


def relabel(words: Sequence[str], vocabulary: Sequence[str]) -> tuple[str, ...]:
    """Words outside the vocabulary become the filler. The letter O is said as "oh"."""
    spoken = ("oh" if word == "o" and "o" not in vocabulary else word for word in words)
    return tuple(word if word in vocabulary or word == NOISE else OTHER_SPEECH for word in spoken)


def alignable(strings: Sequence[Recording], states: int, hop: int) -> list[Recording]:
    """The strings that have a frame for each state of their words."""
    return [string for string in strings if len(string.samples) > states * hop * len(string.words)]


def recordings_of(noises: Noises, kinds: Iterable[str]) -> list[Floats]:
    """One recording for each of these kinds that has any sound."""
    joined = (np.concatenate(noises[kind]) for kind in kinds if noises.get(kind))
    return [recording for recording in joined if power(recording) > 0]


def training_strings(
    rng: np.random.Generator, recordings: Sequence[Recording], noises: Noises
) -> Iterator[Recording]:
    """Every recording once, with each speaker's single words joined into strings; and some noise."""
    backgrounds = recordings_of(noises, STEADY)
    events = recordings_of(noises, [kind for kind in noises if kind not in NOT_EVENTS])
    singles = defaultdict(list)
    for index in rng.permutation(len(recordings)):
        recording = recordings[index]
        if len(recording.words) == 1:
            singles[recording.speaker].append(recording)
        else:
            yield _vary(rng, recording, backgrounds)
        if events and rng.random() < _EVENT_SHARE:
            owner = recording.speaker if rng.random() < 0.5 else f"{NOISE} {rng.integers(100)}"
            singles[owner].append(Recording(_event(rng, events, power(recording.samples)), (NOISE,), owner))
        if backgrounds and rng.random() < _BACKGROUND_SHARE:
            yield Recording(_excerpt(rng, pick(rng, backgrounds), 2 * RATE), (), "")
    for clips in singles.values():
        while clips:
            length = rng.integers(1, 9)
            yield _vary(rng, _run_together(rng, clips[:length]), backgrounds)
            del clips[:length]


def pick(rng: np.random.Generator, recordings: Sequence[Floats]) -> Floats:
    return recordings[int(rng.integers(len(recordings)))]


def _excerpt(rng: np.random.Generator, recording: Floats, length: int) -> Floats:
    start = rng.integers(max(1, len(recording) - length))
    return recording[start : start + length]


def _event(rng: np.random.Generator, events: Sequence[Floats], speech_power: float) -> Floats:
    """A cough, knock or the like: the loudest of a few excerpts, at about the level of speech."""
    recording, length = pick(rng, events), int(rng.uniform(0.3, 0.8) * RATE)
    samples = max((_excerpt(rng, recording, length) for _ in range(4)), key=power)
    return samples * np.float32(
        (speech_power * 10 ** rng.uniform(-1.5, 0.3) / (power(samples) + 1e-12)) ** 0.5
    )


def _run_together(rng: np.random.Generator, clips: Sequence[Recording]) -> Recording:
    """Some strings lose the quiet ends of their words, as fluent speech does; others gain pauses."""
    hurried = rng.random() < 0.35
    pieces = [np.zeros(0, np.float32)]
    for clip in clips:
        if hurried:
            pieces.append(_trim(clip.samples, rng.uniform(0.03, 0.12)))
        else:
            pieces += [
                np.zeros(int(rng.uniform(0, 0.2) * RATE * (rng.random() < 0.3)), np.float32),
                clip.samples,
            ]
    return Recording(np.concatenate(pieces), sum((clip.words for clip in clips), ()), clips[0].speaker)


def _trim(samples: Floats, threshold: float) -> Floats:
    slopes = np.abs(np.diff(samples))
    loud = np.flatnonzero(slopes >= threshold * slopes.max(initial=0))
    return samples[max(0, loud[0] - 120) : loud[-1] + 120] if len(loud) else samples


def _vary(rng: np.random.Generator, recording: Recording, backgrounds: Sequence[Floats]) -> Recording:
    """Another pace and vocal tract, a pause at each end, and sometimes a faint background or G.711."""
    speed = rng.choice([0.92, 0.96, 1, 1, 1, 1.04, 1.08, 1.14])
    samples = recording.samples if speed == 1 else soxr.resample(recording.samples, speed * RATE, RATE, "MQ")
    samples = np.pad(samples - samples.mean(), (rng.uniform(0, 0.25, 2) * RATE).astype(int))
    kind = rng.random()
    if kind < 0.2 and backgrounds:
        samples = add_background(rng, samples, pick(rng, backgrounds), rng.uniform(15, 35))
    elif kind < 0.5:
        hiss = power(samples) ** 0.5 * 10 ** (-rng.uniform(22, 50) / 20)
        samples = samples + np.float32(hiss) * rng.standard_normal(len(samples), np.float32)
    if rng.random() < 0.5:
        samples = round_trip(samples, "pcmu")
    return recording._replace(samples=samples)
