"""A large model's own features, repaired with what we know of the line."""

from typing import Any, NamedTuple

import numpy as np

from clearline.audio.resampling import resample
from clearline.compensation.cleaning import Cleaner
from clearline.units import RATE, Audio, Floats, Mask

_LEAST_SAMPLES = RATE // 4  # the first layers need this many
_DAMAGED = 0.7  # of a frame's window
_LONGEST_BRIDGE = 3  # frames
_HIGHEST_HZ = 3950


class Features(NamedTuple):
    values: Floats  # [frames, bands], or samples for a model that hears the waveform
    lost: Mask  # for each sample at RATE: it never arrived, or was erased


def features(extractor: Any, audio: Audio, repair: bool) -> Features:
    short = (0, max(_LEAST_SAMPLES - len(audio.samples), 0))
    audio = Audio(np.pad(audio.samples, short), np.pad(audio.lost, short), True)
    if repair:
        audio = Cleaner().push(audio)
    rate = extractor.sampling_rate
    found = extractor(resample(audio.samples, RATE, rate), sampling_rate=rate, return_tensors="np")
    values = np.asarray(found[extractor.model_input_names[0]][0], np.float32)
    if "attention_mask" in found:
        values = values[: int(found["attention_mask"].sum())]
    if repair and is_log_mel(extractor):
        values = _repaired(values, _lost_shares(extractor, audio.lost)[: len(values)])
        # A telephone leaves these bands empty, and normalising would make their leakage look like speech.
        centres = np.asarray(extractor.mel_filters).argmax(axis=1) * rate / extractor.n_fft
        values[:, centres > _HIGHEST_HZ] = 0
    return Features(values, audio.lost)


def is_log_mel(extractor: Any) -> bool:
    """With each band normalised over the utterance, which lost frames would skew."""
    return type(extractor).__name__ == "ParakeetFeatureExtractor"


def _lost_shares(extractor: Any, lost: Mask) -> Floats:
    """Of the energy in each frame's window."""
    hop, size = (
        length * RATE // extractor.sampling_rate for length in (extractor.hop_length, extractor.win_length)
    )
    window = np.square(np.hanning(size), dtype=np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(lost, size // 2), size)[::hop]
    shares: Floats = frames @ (window / window.sum())
    return shares


def _repaired(values: Floats, shares: Floats) -> Floats:
    """Normalise on the frames that were heard, bridge short gaps, and leave long ones at the mean.

    The model was trained with stretches masked to the mean, and fills them better than a line does.
    """
    good, bad = np.flatnonzero(shares < _DAMAGED), np.flatnonzero(shares >= _DAMAGED)
    if not len(good):
        return np.zeros_like(values)
    values = (values - values[good].mean(axis=0)) / (values[good].std(axis=0) + 1e-5)
    place = good.searchsorted(bad)
    before, after = good[np.maximum(place - 1, 0)], good[np.minimum(place, len(good) - 1)]
    along = ((bad - before) / np.maximum(after - before, 1))[:, None]
    short = (before < after) & (after - before - 1 <= _LONGEST_BRIDGE)
    values[bad] = (values[before] + along * (values[after] - values[before])) * short[:, None]
    return values
