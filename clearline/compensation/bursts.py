"""Finds where white noise has replaced the speech, and turns those samples into flagged loss.

A 25 ms window smears a burst over the good samples beside it. Cutting the burst out leaves them clean.
"""

import numpy as np

from clearline.jit import kernel
from clearline.units import Audio, Doubles, Floats, Mask

_CELL = 8  # samples that are judged together: 1 ms

# A first burst is known by its end: even, white noise, then at once something far easier to predict.
_BODY, _TAIL = 18, 3  # cells, with one between them for the edge
_WHITE = 0.05  # most that the squares of the first two autocorrelations may add up to
_EVEN = 0.25  # nats by which the cells' mean log energy may fall short of the log of their mean
_DROP = 10.0  # least ratio of the body's power to that of the tail's prediction error
_MEMORY = 2000  # cells for which the noise's power is remembered after a burst
_FAINTEST = 0.01  # of the loudest recent sound; fainter noise is the line's hiss

# With the noise's power known, a two-state Viterbi search finds each later burst from its start.
_AHEAD = 4  # cells heard before one is judged
_ALLOWANCE = 4.5  # nats by which a cell of noise may fit its own predictor better, through chance
_CLEAREST = 8.0  # nats that one cell may count against noise
_SWITCH = 8.0  # nats to enter or leave a burst

_HISTORY = (_BODY + _TAIL + 1) * _CELL
_LAG = _AHEAD * _CELL


class BurstEraser:
    """One stream. Output lags by under 5 ms, and does not depend on how the input is cut.

    Until it has heard a burst end, it passes audio bit for bit.
    """

    def __init__(self) -> None:
        self._samples = np.zeros(_HISTORY, np.float32)
        self._lost = np.ones(_HISTORY, np.bool_)
        self._tracker = np.zeros(4)
        self._path = np.full(_AHEAD + 1, -_SWITCH)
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
        evidence = _evidence(samples, lost, self._tracker)
        samples, lost = samples[_HISTORY - _LAG :], lost[_HISTORY - _LAG :]
        _erase(samples, lost, evidence, self._path)
        start, self._early = self._early, max(0, self._early - whole)
        return Audio(samples[start:end], lost[start:end], audio.last)


@kernel
def _evidence(samples: Floats, lost: Mask, tracker: Doubles) -> Doubles:
    """For each cell after the history, the log odds that it is the line's white noise and not speech.

    `tracker` holds the noise's energy in a cell, the cells left to remember it, and the line's smoothed
    and greatest energies.
    """
    cells, old = len(samples) // _CELL, _HISTORY // _CELL
    sums = _lagged_sums(samples, lost)
    evidence = np.full(cells - old, -_CLEAREST)
    noise, left, recent, loudest = tracker
    for cell in range(old, cells):
        energy, end = sums[0, cell], (cell + 1) * _CELL
        recent += 0.06 * (energy + 1e-20 - recent)
        loudest, left = max(recent, 0.9997 * loudest), left - 1
        white = _white_energy(sums, cell - _TAIL - _BODY)
        if white > _FAINTEST * loudest and _has_ended(samples[end - _TAIL * _CELL - 2 : end], white):
            noise += (0.1 if left > 0 and noise / 2 < white < noise * 2 else 1.0) * (white - noise)
            left = _MEMORY
        if left > 0 and energy > 0 and noise > _FAINTEST * loudest:
            # The likelihood ratio of white noise at the known power to the cell's own best predictor.
            error = _prediction_error(samples[end - _CELL - 2 : end])
            misfit = _CELL / 2 * (energy / noise - 1 - np.log(error / noise))
            evidence[cell - old] = max(_ALLOWANCE - misfit, -_CLEAREST)
    tracker[0], tracker[1], tracker[2], tracker[3] = noise, left, recent, loudest
    return evidence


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
    return bool(tail[-_CELL:].min() < tail[-_CELL:].max())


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


@kernel
def _erase(samples: Floats, lost: Mask, evidence: Doubles, path: Doubles) -> None:
    """Zero and flag the cells of noise in place. The samples start _AHEAD cells before the evidence.

    `path` holds the lead of the best path that ends in noise over the best that ends in speech, then the
    evidence of the cells not yet judged. With two states, Viterbi's recurrence is
    lead[c] = clip(lead[c - 1], _SWITCH) + evidence[c], and likewise backwards.
    """
    lead, waiting = path[0], np.concatenate((path[1:], evidence))
    for cell in range(len(evidence)):
        lead, later = min(max(lead, -_SWITCH), _SWITCH) + waiting[cell], 0.0
        for ahead in range(_AHEAD, 0, -1):
            later = min(max(later + waiting[cell + ahead], -_SWITCH), _SWITCH)
        if lead + later > 0:
            samples[cell * _CELL : (cell + 1) * _CELL] = 0
            lost[cell * _CELL : (cell + 1) * _CELL] = True
    path[0], path[1:] = lead, waiting[len(evidence) :]
