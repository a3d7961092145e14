"""The front end that all models share: streaming log-mel energies and a running level."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clearline.frontend.fft import fft_plan, power_spectra
from clearline.jit import kernel
from clearline.units import RATE, Audio, Doubles, Floats, Ints, Mask
from clearline.vectors import LANES, load, spread, store

_POWER_FLOOR = 1e-12  # keeps the log of digital silence finite, far below 16-bit dither
_PRE_EMPHASIS = 0.97
_QUIETEST_LEVEL = -11.0  # the level never drops below about -85 dBFS, so an idle line stays quiet
_LEVEL_DECAY = 0.6  # nats a second
_LEVEL_SMOOTHING = 0.04  # seconds, so that one click hardly moves the level


@dataclass(frozen=True)
class MelSettings:
    bands: int = 23
    window: int = 200  # samples, at most 256
    hop: int = 80
    low_hz: float = 64.0
    high_hz: float = 4000.0

    def __post_init__(self) -> None:
        if not 0 < self.hop <= self.window <= 256:
            raise ValueError("the mel window must be from one hop to 256 samples long")


class Frames(NamedTuple):
    """Frame i covers the samples from i * hop. Energies are natural logs of power."""

    mel: Floats  # [frames, bands]
    energy: Floats  # [frames] of all bands together
    level: Floats  # [frames] a slowly decaying peak of `energy`, from the past alone
    lost: Floats  # [frames] share of the window, weighted by its taper, that never arrived


@cache
def filter_bank(settings: MelSettings) -> Floats:
    """Triangular mel filters, [bands, 129]."""
    mel = np.log1p(np.linspace(0, RATE / 2, 129) / 700)
    edges = np.linspace(np.log1p(settings.low_hz / 700), np.log1p(settings.high_hz / 700), settings.bands + 2)
    triangles: Doubles = np.maximum(0, 1 - np.abs(mel - edges[1:-1, None]) / (edges[1] - edges[0]))
    return triangles.astype(np.float32)


@cache
def _tables(settings: MelSettings) -> tuple[Floats, Floats, Ints]:
    bank = filter_bank(settings)
    spans = [np.flatnonzero(row)[[0, -1]] + [0, 1] for row in bank]
    return np.hamming(settings.window).astype(np.float32), bank, np.array(spans, np.int32)


class MelStream:
    def __init__(self, settings: MelSettings) -> None:
        self.settings = settings
        self._samples = np.zeros(0, np.float32)
        self._lost = np.zeros(0, np.bool_)
        self._tracker = np.array([_QUIETEST_LEVEL, _QUIETEST_LEVEL])

    def _whole_frames(self, audio: Audio) -> tuple[Floats, Mask, int]:
        window, hop = self.settings.window, self.settings.hop
        samples = np.concatenate((self._samples, audio.samples))
        lost = np.concatenate((self._lost, audio.lost))
        if audio.last and len(samples):
            # Holding the last value adds no step, whatever the DC offset.
            samples = np.concatenate((samples, np.full(window - 1, samples[-1])))
            lost = np.concatenate((lost, np.zeros(window - 1, np.bool_)))
        count = max(0, (len(samples) - window) // hop + 1)
        self._samples, self._lost = samples[count * hop :].copy(), lost[count * hop :].copy()
        return samples, lost, count


def log_mel(streams: Sequence[MelStream], audio: Sequence[Audio]) -> list[Frames]:
    """Push one piece into each stream. The streams share their settings."""
    settings = streams[0].settings
    taper, bank, spans = _tables(settings)
    pieces = [stream._whole_frames(piece) for stream, piece in zip(streams, audio, strict=True)]
    counts = np.array([count for _, _, count in pieces], np.int32)
    lengths = np.array([len(samples) for samples, _, _ in pieces], np.int32)
    samples = np.concatenate([piece[0] for piece in pieces])
    missing = np.concatenate([piece[1] for piece in pieces])
    bands, lost = _band_powers(
        samples, missing, lengths, counts, settings.hop, taper, bank, spans, *fft_plan()
    )
    np.log(bands, out=bands)
    mel, energy, level = bands[:, :-1].copy(), bands[:, -1].copy(), np.empty(len(bands), np.float32)
    frames = []
    for stream, (start, end) in zip(streams, pairwise([0, *np.cumsum(counts).tolist()]), strict=True):
        piece = Frames(mel[start:end], energy[start:end], level[start:end], lost[start:end])
        _track_level(piece.energy, piece.lost, settings.hop / RATE, stream._tracker, piece.level)
        frames.append(piece)
    return frames


@kernel
def _band_powers(
    samples: Floats,
    missing: Mask,
    lengths: Ints,
    counts: Ints,
    hop: int,
    taper: Floats,
    bank: Floats,
    spans: Ints,
    order: Ints,
    twiddles: Floats,
) -> tuple[Floats, Floats]:
    """Each frame's band powers, then their sum; and the share of each frame that is lost."""
    total, window, bands = counts.sum(), len(taper), len(bank)
    starts, frame, offset = np.empty(total, np.int64), 0, 0
    for stream in range(len(counts)):
        for i in range(counts[stream]):
            starts[frame] = offset + i * hop
            frame += 1
        offset += lengths[stream]
    powers, lost = np.empty((total, bands + 1), np.float32), np.zeros(total, np.float32)
    row, block = np.zeros(window, np.float32), np.zeros((256, LANES), np.float32)
    work, spectra = np.empty((128, 2, LANES), np.float32), np.empty((129, LANES), np.float32)
    sums, taper_sum = np.empty((bands + 1, LANES), np.float32), taper.sum()
    emphasis = np.float32(_PRE_EMPHASIS)
    for first in range(0, total, LANES):
        lanes = min(LANES, int(total) - first)
        for lane in range(lanes):
            x = samples[starts[first + lane] : starts[first + lane] + window]
            gone = missing[starts[first + lane] : starts[first + lane] + window]
            mean, share = np.float32(0), np.float32(0)
            for i in range(window):
                mean += x[i]
                share += taper[i] * np.float32(gone[i])
            lost[first + lane] = min(float(share / taper_sum), 1.0)
            bias = mean / np.float32(window) * (np.float32(1) - emphasis)
            row[0] = (x[0] - emphasis * x[0] - bias) * taper[0]
            for i in range(window - 1):
                row[i + 1] = (x[i + 1] - emphasis * x[i] - bias) * taper[i + 1]
            for i in range(window):
                block[i, lane] = row[i]
        power_spectra(block, order, twiddles, work, spectra)
        whole = spread(_POWER_FLOOR)
        for band in range(bands):
            own = spread(_POWER_FLOOR)
            for k in range(spans[band, 0], spans[band, 1]):
                own += bank[band, k] * load(spectra, (k, 0))
            store(sums, (band, 0), own)
            whole += own
        store(sums, (bands, 0), whole)
        for lane in range(lanes):
            for band in range(bands + 1):
                powers[first + lane, band] = sums[band, lane]
    return powers, lost


@kernel
def _track_level(energy: Floats, lost: Floats, seconds: float, tracker: Doubles, level: Floats) -> None:
    smooth, peak = tracker[0], tracker[1]
    for t in range(len(energy)):
        if lost[t] < 0.5:
            heard = max(energy[t], peak - 6.0, _QUIETEST_LEVEL)
            if peak == _QUIETEST_LEVEL:  # the first sound sets the level, so the gain cannot show in its rise
                smooth = heard
            smooth += min(1.0, seconds / _LEVEL_SMOOTHING) * (heard - smooth)
            peak = max(smooth, peak - _LEVEL_DECAY * seconds)
        level[t] = peak
    tracker[0], tracker[1] = smooth, peak
