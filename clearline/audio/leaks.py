"""Finding one channel's sound in another: a copy, crosstalk or an echo, of any gain and polarity."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from clearline.units import RATE, Doubles, Floats, Longs

FRAME = RATE // 50
_LONGEST_DELAY = RATE // 2
_SECONDS_SEARCHED = 16
_TAPS, _TAPS_AHEAD = 64, 16
_SAMPLES_FITTED = 4096
_FITS = 3
_DEEPEST = 1e-4  # no fit is expected to cancel more than 40 dB
_FEWEST_FRAMES = 5
# A leak is at most about as loud as its source, and is measured where the source is within 25 dB of its peak.
_LOUDEST_LEAK = 2.0
_LOUD = 10**-2.5
_OVER_NOISE = 4
# Of the sink, where the source speaks. Unrelated voices explain less of each other.
_LEAST_EXPLAINED = 0.3
# The share that may be left in a frame, from the share that usually is.
_LEAST_REMAINING, _WORST_TO_USUAL = 0.01, 4
_QUIETEST = 1e-12


class Leak(NamedTuple):
    cancelled: Floats  # the sink without it, as far as a filter can manage
    levels: Floats  # its power in each frame
    remaining: float  # the share of that power which may be left
    remaining_alone: float  # the same, judged by the cleanest frames, in case the sink's party speaks in most
    gain: float  # in power


def levels_of(samples: Floats) -> Floats:
    """The power of each whole frame, without its offset."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    power: Floats = np.einsum("ij,ij->i", frames, frames) / FRAME - frames.mean(axis=1) ** 2
    return np.maximum(power, np.float32(_QUIETEST))


def noise_floor(levels: Floats) -> float:
    return float(np.quantile(levels, 0.05))


def find_leak(source: Floats, sink: Floats) -> Leak | None:
    """The leak is the source, delayed and passed through a short filter."""
    sink_levels = levels_of(sink)
    if len(sink_levels) < _FEWEST_FRAMES:
        return None
    source = _delayed(source, _delay(source, sink, sink_levels))
    levels = levels_of(source)
    if len(frames := np.flatnonzero(_leads(levels, sink_levels))) < _FEWEST_FRAMES:
        return None
    picks = np.unique(np.linspace(0, len(frames) * FRAME - 1, _SAMPLES_FITTED).astype(int))
    frames = frames[picks // FRAME]
    at = frames * FRAME + picks % FRAME
    padded = np.pad(source, (_TAPS - _TAPS_AHEAD - 1, _TAPS_AHEAD))
    rows, wanted = sliding_window_view(padded, _TAPS)[at].astype(float), sink[at]
    taps = _fit(rows, wanted, frames, _DEEPEST * levels[frames])
    if taps is None:
        return None
    leaked = np.correlate(padded, taps.astype(np.float32))
    filtered, cancelled = levels_of(leaked), sink - leaked
    gain = float(np.median(filtered[frames] / levels[frames]))
    # Codecs keep the level of a hiss but not its waveform, so the filter alone would expect too little.
    expected = np.maximum(filtered, gain * levels)
    usual = np.quantile(levels_of(cancelled)[frames] / expected[frames], [0.5, 0.1])
    remaining, remaining_alone = np.minimum(1, _LEAST_REMAINING + _WORST_TO_USUAL * usual).tolist()
    return Leak(cancelled, expected, remaining, remaining_alone, gain)


def _fit(rows: Doubles, wanted: Floats, frames: Longs, least_error: Floats) -> Doubles | None:
    """Least squares, in which a frame weighs less the worse it fitted: there the sink's own party speaks."""
    index = np.unique(frames, return_inverse=True)[1]
    taps = np.zeros(_TAPS)
    for refit in range(_FITS):
        errors = np.bincount(index, (wanted - rows @ taps) ** 2) / np.bincount(index)
        weights = 1 / (errors[index] + least_error)
        gram = (weighted := rows.T * weights) @ rows
        taps = np.linalg.solve(gram + 1e-6 * gram.trace() * np.eye(_TAPS), weighted @ wanted)
        if (
            not refit
            and weights @ (wanted - rows @ taps) ** 2 >= (1 - _LEAST_EXPLAINED) * weights @ wanted**2
        ):
            return None
    return taps


def _leads(levels: Floats, sink_levels: Floats) -> Floats:
    """The source's levels where it is loud and could be what the sink holds; elsewhere 0."""
    peak = float(levels.max())
    loud = max(_LOUD * peak, min(_OVER_NOISE * noise_floor(levels), peak / _OVER_NOISE))
    return levels * ((levels > loud) & (_LOUDEST_LEAK * levels > sink_levels))


def _delay(source: Floats, sink: Floats, sink_levels: Floats) -> int:
    """The peak of the whitened cross-correlation, over the seconds that the source leads most."""
    leads = _leads(levels_of(source), sink_levels)
    per_second, reach = RATE // FRAME, _LONGEST_DELAY // FRAME
    strength = np.add.reduceat(leads, np.arange(0, len(leads), per_second))
    size = RATE + 2 * _LONGEST_DELAY
    cross = np.zeros(size // 2 + 1, np.complex128)
    for second in np.argsort(-strength)[: min(_SECONDS_SEARCHED, np.count_nonzero(strength))]:
        frame = second * per_second
        said = _scaled(source[frame * FRAME :], leads[frame : frame + per_second] > 0)
        # Levelled, so that a faint leak is not drowned by the sink's own party.
        first = max(0, frame - reach)
        heard = _scaled(sink[first * FRAME :], sink_levels[first : frame + per_second + reach] ** -0.5)
        heard = np.pad(heard, ((first + reach - frame) * FRAME, 0))
        product = np.fft.rfft(heard, size) * np.fft.rfft(said, size).conj()
        cross += product / (np.abs(product) + _QUIETEST)
    return int(np.abs(np.fft.irfft(cross)[: 2 * _LONGEST_DELAY + 1]).argmax()) - _LONGEST_DELAY


def _scaled(samples: Floats, gains: NDArray[Any]) -> Doubles:
    """As many frames as there are gains."""
    scaled: Doubles = samples[: len(gains) * FRAME] * np.repeat(gains.astype(float), FRAME)
    return scaled


def _delayed(samples: Floats, delay: int) -> Floats:
    return np.pad(samples, (max(0, delay), max(0, -delay)))[max(0, -delay) :][: len(samples)]
