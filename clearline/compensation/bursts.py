"""Finds where white noise has replaced the speech, and turns those samples into flagged loss.

A 25 ms window smears a burst over the good samples beside it. Cutting the burst out leaves them clean.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearline.jit import kernel
from clearline.units import Audio, Doubles, Floats, Mask

_CELL = 8  # samples that are judged together: 1 ms

# A first burst is known by its end: after a recent lull, even, white noise, then at once something far
# easier to predict.
_BODY, _TAIL = 18, 3  # cells, with one between them for the edge
_WHITE = 0.05  # most that the squares of the first two autocorrelations may add up to
_EVEN = 0.25  # nats by which the cells' mean log energy may fall short of the log of their mean
_DROP = 10.0  # least ratio of the body's power to that of the lull, and of the tail's prediction error
_LULL = 120  # cells for which a lull is remembered
_MEMORY = 2000  # cells for which the noise's power is remembered after a burst
_FAINTEST = 0.01  # of the loudest recent sound; fainter noise is the line's hiss
_SMOOTHING, _FORGETTING = 0.06, 0.9997  # a cell, of that sound's energy

# With the noise's power known, a two-state Viterbi search finds each later burst from its start.
_AHEAD = 4  # cells heard before one is judged
_ALLOWANCE = 4.5  # nats by which a cell of noise may fit its own predictor better, through chance
_CLEAREST = 8.0  # nats that one cell may count against noise
_SWITCH = 8.0  # nats to enter or leave a burst
_LONGEST = 210  # cells; noise that lasts longer is hiss, and what looked like its end was a dip

_HISTORY = (_BODY + _TAIL + 1) * _CELL
_LAG = _AHEAD * _CELL
_TRACKER = np.dtype(
    [
        ("recent", np.float64),  # this and the next three are energies of a cell
        ("loudest", np.float64),
        ("lull", np.float64),
        ("noise", np.float64),
        ("lull_left", np.int64),
        ("left", np.int64),  # cells until the noise is forgotten
        ("run", np.int64),  # cells erased in a row
        ("lead", np.float64),  # log odds of noise at the last cell judged
        ("waiting", np.float64, _AHEAD),  # evidence of the cells not yet judged, oldest first
    ]
)


class BurstEraser:
    """One stream. Output lags by under 5 ms, and does not depend on how the input is cut.

    Until it has heard a burst end, it passes audio bit for bit.
    """

    def __init__(self) -> None:
        self._samples = np.zeros(_HISTORY, np.float32)
        self._lost = np.ones(_HISTORY, np.bool_)
        self._tracker = np.zeros(1, _TRACKER)
        self._early = _LAG

    def push(self, audio: Audio) -> Audio:
        samples = np.concatenate((self._samples, audio.samples), dtype=np.float32)
        lost = np.concatenate((self._lost, audio.lost))
        whole = (len(samples) - _HISTORY) // _CELL * _CELL
        end = len(samples) - _HISTORY + _LAG if audio.last else whole
        if audio.last:
            samples = np.concatenate((samples, np.zeros(_LAG + _CELL, np.float32)))
            lost = np.concatenate((lost, np.ones(_LAG + _CELL, np.bool_)))
        self._samples, self._lost = samples[whole:].copy(), lost[whole:].copy()
        _erase(samples, lost, self._tracker)
        samples, lost = samples[_HISTORY - _LAG :], lost[_HISTORY - _LAG :]
        start, self._early = self._early, max(0, self._early - whole)
        return Audio(samples[start:end], lost[start:end], audio.last)


@kernel
def _erase(samples: Floats, lost: Mask, trackers: NDArray[Any]) -> None:
    """Hear each cell after the history, and zero and flag the one _AHEAD before it if that was noise."""
    tracker, sums, heard = trackers[0], _lagged_sums(samples, lost), samples.copy()
    for cell in range(_HISTORY // _CELL, sums.shape[1]):
        energy, end = sums[0, cell], (cell + 1) * _CELL
        _follow_levels(tracker, energy, max(sums[0, cell - _TAIL - 1], sums[0, cell - _TAIL - 2]))
        faintest, white = _FAINTEST * tracker.loudest, _white_energy(sums, cell - _TAIL - _BODY)
        stands_out = white > max(faintest, _DROP * tracker.lull)
        if stands_out and _has_ended(heard[end - _TAIL * _CELL - 2 : end], white):
            known = tracker.left > 0 and 0.5 < white / tracker.noise < 2
            tracker.noise += (0.1 if known else 1.0) * (white - tracker.noise)
            tracker.left = _MEMORY
        evidence = -_CLEAREST
        if tracker.left > 0 and energy > 0 and tracker.noise > faintest:
            # The likelihood ratio of white noise at the known power to the cell's own best predictor.
            error = _prediction_error(heard[end - _CELL - 2 : end])
            misfit = _CELL / 2 * (energy / tracker.noise - 1 - np.log(error / tracker.noise))
            evidence = max(_ALLOWANCE - misfit, evidence)
        tracker.run = tracker.run + 1 if _is_noise(tracker, evidence) else 0
        tracker.left = 0 if tracker.run == _LONGEST else tracker.left - 1
        if tracker.run:
            samples[end - _LAG - _CELL : end - _LAG] = 0
            lost[end - _LAG - _CELL : end - _LAG] = True


@kernel
def _follow_levels(tracker: Any, energy: float, before_tail: float) -> None:
    tracker.recent += _SMOOTHING * (energy + 1e-20 - tracker.recent)
    tracker.loudest = max(tracker.recent, _FORGETTING * tracker.loudest)
    tracker.lull_left -= 1
    if before_tail <= tracker.lull or tracker.lull_left < 0:
        tracker.lull, tracker.lull_left = before_tail, _LULL


@kernel
def _is_noise(tracker: Any, evidence: float) -> bool:
    """Take in the newest cell's evidence, and judge the oldest that waits.

    With two states, Viterbi needs only the lead of noise over speech, which a switch bounds:
    lead[c] = clip(lead[c - 1]) + evidence[c], and likewise backwards from the newest cell.
    """
    tracker.lead, later = _clip(tracker.lead) + tracker.waiting[0], 0.0
    for ahead in range(_AHEAD - 1, -1, -1):
        later = _clip(later + evidence)
        evidence, tracker.waiting[ahead] = tracker.waiting[ahead], evidence
    return bool(tracker.lead + later > 0)


@kernel
def _clip(lead: float) -> float:
    return min(max(lead, -_SWITCH), _SWITCH)


@kernel
def _lagged_sums(samples: Floats, lost: Mask) -> Doubles:
    """[lag, cell] sums of x[n] x[n - lag] for lags 0 to 2; zero for a cell that has lost a sample."""
    sums = np.zeros((3, len(samples) // _CELL))
    for cell in range(1, sums.shape[1]):
        same = first = second = 0.0
        missing = False
        for n in range(np.uint64(cell * _CELL), np.uint64((cell + 1) * _CELL)):
            x = np.float64(samples[n])
            same += x * x
            first += x * samples[n - np.uint64(1)]
            second += x * samples[n - np.uint64(2)]
            missing |= lost[n]
        if not missing:
            sums[0, cell], sums[1, cell], sums[2, cell] = same, first, second
    return sums


@kernel
def _white_energy(sums: Doubles, start: int) -> float:
    """The mean energy of the body that starts at this cell if it is even and white, or else 0."""
    total = first = second = 0.0
    for cell in range(np.uint64(start), np.uint64(start + _BODY)):
        total += sums[0, cell]
        first += sums[1, cell]
        second += sums[2, cell]
    if first * first + second * second >= _WHITE * total * total:
        return 0.0
    mean, product = total / _BODY, 1.0
    for cell in range(np.uint64(start), np.uint64(start + _BODY)):
        product *= sums[0, cell] / mean
    return mean if product > np.exp(-_EVEN * _BODY) else 0.0


@kernel
def _has_ended(tail: Floats, noise: float) -> bool:
    """Hiss that a zeroed packet or a noise gate cuts off is no burst, so the tail must hold some sound."""
    if _prediction_error(tail) / _TAIL * _DROP >= noise:
        return False
    changes = False
    for sample in tail[-_CELL:]:
        changes |= sample != tail[-1]
    return changes


@kernel
def _prediction_error(x: Floats) -> float:
    """The energy of x[2:] that its own least-squares predictor of order 2 leaves."""
    c00 = c01 = c02 = c12 = 0.0
    c11 = c22 = 1e-30
    for n in range(len(x) - 2):
        now, one, two = np.float64(x[n + 2]), np.float64(x[n + 1]), np.float64(x[n])
        c00 += now * now
        c01 += now * one
        c02 += now * two
        c11 += one * one
        c12 += one * two
        c22 += two * two
    second = (c02 - c01 * c12 / c11) ** 2 / (1.0001 * c22 - c12 * c12 / c11)
    return max(c00 - c01 * c01 / c11 - second, 1e-30)
