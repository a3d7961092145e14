"""Training the noise detector on generated damage, against how far that damage really moved each frame."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from clearline.compensation.classifier import AFTER, BEFORE, FrameClassifier, classifier_inputs
from clearline.compensation.declick import Declicker
from clearline.frontend.context import Context
from clearline.frontend.mel import Frames, MelSettings, MelStream, log_mel
from clearline.units import RATE, Audio, Floats, Mask
from clearline_channel import noise
from clearline_channel.loss import gilbert_mask, sample_mask
from clearline_lab.classic.strings import NOT_EVENTS, Noises, pick, recordings_of

_HIDDEN = (64, 32)
_BATCH, _EPOCHS, _LEARNING_RATE = 512, 6, 3e-3
_HALF_DAMAGE = 1.3  # the root-mean-square change in log-mel energies, in nats, at which S(t) should be 0.5
_NOT_IMPULSIVE = (*NOT_EVENTS, "household", "cough")


def whole_frames(mel: MelSettings, samples: Floats) -> Frames:
    return log_mel([MelStream(mel)], [Audio(samples, np.zeros(len(samples), np.bool_), last=True)])[0]


def train_detector(
    rng: np.random.Generator, mel: MelSettings, speech: Sequence[Floats], noises: Noises, minutes: float
) -> FrameClassifier:
    """`speech` is gone through at most 20 times."""
    inputs, targets = zip(*_examples(rng, mel, speech, noises, minutes), strict=True)
    return _fit(rng, np.concatenate(inputs), np.concatenate(targets))


def _examples(
    rng: np.random.Generator, mel: MelSettings, speech: Sequence[Floats], noises: Noises, minutes: float
) -> Iterator[tuple[np.ndarray, Floats]]:
    impulsive = recordings_of(noises, [kind for kind in noises if kind not in _NOT_IMPULSIVE])
    remaining = minutes * 60 * RATE
    for index in rng.permutation(20 * len(speech)) % len(speech):
        clean = _steady(rng, speech[index])
        audio = _damage(rng, clean, impulsive)
        if rng.random() < 0.7:
            audio = Declicker().push(audio)
        frames = whole_frames(mel, audio.samples)
        rows = classifier_inputs(Context(BEFORE, AFTER).push(np.column_stack(frames), last=True))
        yield rows.astype(np.float16), _moved(whole_frames(mel, clean), frames)
        remaining -= len(clean)
        if remaining <= 0:
            return


def _steady(rng: np.random.Generator, samples: Floats) -> Floats:
    """Hiss and digital silence, of any length, are no damage."""
    kind = rng.random()
    if kind < 0.15:
        samples = np.pad(samples, (rng.uniform(0, 1, 2) * RATE).astype(int))
    if kind < 0.08:
        samples = noise.add_background(
            rng, samples, rng.standard_normal(len(samples), np.float32), rng.uniform(5, 30)
        )
    return samples


def _damage(rng: np.random.Generator, clean: Floats, recordings: Sequence[Floats]) -> Audio:
    kind, rate, sinr_db = rng.random(), rng.uniform(0.03, 0.5), rng.uniform(-15, 10)
    lost: Mask = np.zeros(len(clean), np.bool_)
    recording = pick(rng, recordings) if recordings else _coloured(rng)
    if kind < 0.2:
        samples = clean
    elif kind < 0.4:
        width = 200 if rng.random() < 0.5 else int(rng.integers(60, 400))
        samples = noise.replace_bursts(rng, clean, 1.2 * rate, width)
    elif kind < 0.72:
        source = recording if rng.random() < 0.6 else _coloured(rng)
        samples = noise.add_shots(rng, clean, source, 0.8 * rate, sinr_db, int(rng.integers(150, 700)))
    elif kind < 0.8:
        samples = noise.add_background(rng, clean, recording, rng.uniform(-5, 10))
    elif kind < 0.85:
        samples = noise.add_pulses(rng, clean, rate / 4, sinr_db)
    elif kind < 0.89:
        samples = noise.add_impulses(rng, clean, 10 ** rng.uniform(-3, -1), sinr_db + 10)
    else:
        lost = sample_mask(
            gilbert_mask(rng, len(clean) // 160 + 1, 0.7 * rate, rng.uniform(1.5, 4)), 160, len(clean)
        )
        samples = clean * ~lost
    return Audio(samples, lost, last=True)


def _coloured(rng: np.random.Generator) -> Floats:
    """A second of noise with a random smooth spectrum, so that the detector leans on no one recording."""
    octaves = np.log2(1 + np.arange(RATE // 2 + 1) / 120)
    gains = np.interp(octaves, np.arange(6), rng.normal(0, 0.6, 6)) + rng.uniform(-1, 0.2) * octaves
    samples: Floats = np.fft.irfft(np.fft.rfft(rng.standard_normal(RATE)) * np.exp(gains)).astype(np.float32)
    return samples


def _moved(clean: Frames, damaged: Frames) -> Floats:
    masking = clean.level.max() - 10
    change = np.logaddexp(damaged.mel, masking) - np.logaddexp(clean.mel, masking)
    squared = (change * change).mean(1) / _HALF_DAMAGE**2
    moved: Floats = squared**2 / (1 + squared**2)
    return moved


def _fit(rng: np.random.Generator, inputs: np.ndarray, targets: Floats) -> FrameClassifier:
    """Cross-entropy, by Adam with a falling rate."""
    sizes = pairwise((inputs.shape[1], *_HIDDEN, 1))
    layers = tuple(rng.normal(0, n**-0.5, (n + 1, m)).astype(np.float32) for n, m in sizes)
    classifier = FrameClassifier(layers)
    means, squares = [np.zeros_like(layer) for layer in layers], [np.zeros_like(layer) for layer in layers]
    steps = max(200, _EPOCHS * len(inputs) // _BATCH)
    for step in range(1, steps + 1):
        batch = rng.integers(len(inputs), size=_BATCH)
        *activations, logits = classifier.activations(inputs[batch].astype(np.float32))
        error = (0.5 + 0.5 * np.tanh(0.5 * logits) - targets[batch, None]) / _BATCH
        rate = _LEARNING_RATE * min(step / 50, 1.01 - step / steps) * (1 - 0.99**step) ** 0.5
        for i in reversed(range(len(layers))):
            gradient = np.vstack((activations[i].T @ error, error.sum(0)))
            if i:
                error = (error @ layers[i][:-1].T) * (activations[i] > 0)
            # The small constants keep the moments of dead units from becoming slow, subnormal numbers.
            means[i] += 0.1 * (gradient - means[i]) + 1e-20
            squares[i] += 0.01 * (gradient * gradient - squares[i]) + 1e-20
            layers[i][:] -= rate * means[i] / (np.sqrt(squares[i]) + 1e-8)
    return classifier
