"""A large model's own features, repaired with what we know of the line."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from clearline.audio.resampling import resample
from clearline.compensation.cleaning import Cleaner
from clearline.units import RATE, Audio, Floats, Mask

_LEAST_SAMPLES = RATE // 4  # the first layers need this many
DAMAGED = 0.7  # of a frame's window
LONGEST_BRIDGE = 3  # frames
_HIGHEST_HZ = 3950
_FLOOR = 2.0**-24


class Features(NamedTuple):
    values: Floats  # [frames, bands], or samples for a model that hears the waveform
    lost: Mask  # for each sample at RATE: it never arrived, or was erased


def features(extractor: Any, audio: Audio, repair: bool) -> Features:
    short = (0, max(_LEAST_SAMPLES - len(audio.samples), 0))
    audio = Audio(np.pad(audio.samples, short), np.pad(audio.lost, short), True)
    if repair:
        audio = Cleaner().push(audio)
    samples = resample(audio.samples, RATE, extractor.sampling_rate)
    if repair and is_log_mel(extractor):
        return Features(_repaired_log_mel(extractor, samples, audio.lost), audio.lost)
    found = extractor(samples, sampling_rate=extractor.sampling_rate, return_tensors="np")
    values = np.asarray(found[extractor.model_input_names[0]][0], np.float32)
    if "attention_mask" in found:
        values = values[: int(found["attention_mask"].sum())]
    return Features(values, audio.lost)


def is_log_mel(extractor: Any) -> bool:
    """With each band normalised over the utterance, which lost frames would skew."""
    return type(extractor).__name__ == "ParakeetFeatureExtractor"


def log_mel(extractor: Any, samples: Floats, lost: Mask) -> tuple[Floats, Floats]:
    """The extractor's bands, which it gives only normalised, and the share of each frame that was lost."""
    window, filters = np.hanning(extractor.win_length).astype(np.float32), np.asarray(extractor.mel_filters)

    def frames(signal: Floats) -> Floats:
        every = sliding_window_view(np.pad(signal, len(window) // 2), len(window))
        return every[:: extractor.hop_length][: len(samples) // extractor.hop_length] * window

    emphasised = samples - np.float32(extractor.preemphasis or 0) * np.pad(samples[:-1], (1, 0))
    energies = np.square(abs(rfft(frames(emphasised), extractor.n_fft))) @ filters.T
    missing = lost[np.arange(len(samples)) * len(lost) // len(samples)].astype(np.float32)
    return np.log(energies + _FLOOR), frames(missing) @ window / (window @ window)


def telephone_bands(extractor: Any) -> int:
    peaks = np.asarray(extractor.mel_filters).argmax(axis=1) * extractor.sampling_rate / extractor.n_fft
    return int((peaks <= _HIGHEST_HZ).sum())


def with_edges_restored(values: Floats, shares: Floats) -> Floats:
    """A frame at a gap's edge still shows the spectrum, once the energy that it lacks is put back."""
    restored: Floats = values - np.log1p(-np.minimum(shares, DAMAGED))[:, None]
    return restored


def scale(values: Floats, good: Mask) -> tuple[Floats, Floats]:
    """Each band's mean and spread."""
    own = values[good] if good.any() else values
    return own.mean(axis=0), own.std(axis=0) + 1e-5


def bridged(values: Floats, heard: Mask, longest: float = LONGEST_BRIDGE) -> Floats:
    """Draw a line across short gaps, and leave long ones at the mean.

    The model was trained with stretches masked to the mean, and fills them better than a line does.
    """
    good, bad = np.flatnonzero(heard), np.flatnonzero(~heard)
    filled = values * heard[:, None]
    if len(good):
        place = good.searchsorted(bad)
        before, after = good[np.maximum(place - 1, 0)], good[np.minimum(place, len(good) - 1)]
        along = ((bad - before) / np.maximum(after - before, 1))[:, None]
        short = (before < after) & (after - before - 1 <= longest)
        filled[bad] = (values[before] + along * (values[after] - values[before])) * short[:, None]
    return filled


def _repaired_log_mel(extractor: Any, samples: Floats, lost: Mask) -> Floats:
    values, shares = log_mel(extractor, samples, lost)
    values, good = with_edges_restored(values, shares), shares < DAMAGED
    mean, spread = scale(values, good)
    values = bridged((values - mean) / spread, good)
    # A telephone leaves these bands empty, and normalising would make their leakage look like speech.
    values[:, telephone_bands(extractor) :] = 0
    return values
