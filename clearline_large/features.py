"""A large model's own features, repaired with what we know of the line."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from clearline.audio.resampling import resample
from clearline.compensation.cleaning import Cleaner
from clearline.units import RATE, Audio, Floats, Mask

_LEAST_SAMPLES = RATE // 4  # the first layers need this many
_DAMAGED = 0.7  # of a frame's window
_LONGEST_BRIDGE = 3  # frames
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


def _repaired_log_mel(extractor: Any, samples: Floats, lost: Mask) -> Floats:
    """With nothing lost, the telephone's bands are as the extractor's, which gives them only normalised."""
    window, filters = np.hanning(extractor.win_length).astype(np.float32), np.asarray(extractor.mel_filters)

    def frames(signal: Floats) -> Floats:
        every = sliding_window_view(np.pad(signal, len(window) // 2), len(window))
        return every[:: extractor.hop_length][: len(samples) // extractor.hop_length] * window

    emphasised = samples - np.float32(extractor.preemphasis or 0) * np.pad(samples[:-1], (1, 0))
    energies = np.square(abs(rfft(frames(emphasised), extractor.n_fft))) @ filters.T
    missing = lost[np.arange(len(samples)) * len(lost) // len(samples)].astype(np.float32)
    shares = frames(missing) @ window / (window @ window)
    # A frame at a gap's edge still shows the spectrum, once the energy that it lacks is put back.
    values = _filled(np.log(energies + _FLOOR) - np.log1p(-np.minimum(shares, _DAMAGED))[:, None], shares)
    # A telephone leaves these bands empty, and normalising would make their leakage look like speech.
    values[:, filters.argmax(axis=1) * extractor.sampling_rate / extractor.n_fft > _HIGHEST_HZ] = 0
    return values


def _filled(values: Floats, shares: Floats) -> Floats:
    """Normalise on the frames that were heard, bridge short gaps, and leave long ones at the mean.

    The model was trained with stretches masked to the mean, and fills them better than a line does.
    """
    good, bad = np.flatnonzero(shares < _DAMAGED), np.flatnonzero(shares >= _DAMAGED)
    if not len(good):
        return np.zeros_like(values)
    values -= values[good].mean(axis=0)
    values /= values[good].std(axis=0) + 1e-5
    place = good.searchsorted(bad)
    before, after = good[np.maximum(place - 1, 0)], good[np.minimum(place, len(good) - 1)]
    along = ((bad - before) / np.maximum(after - before, 1))[:, None]
    short = (before < after) & (after - before - 1 <= _LONGEST_BRIDGE)
    values[bad] = (values[before] + along * (values[after] - values[before])) * short[:, None]
    return values
