"""Each frame's strongest spectral lines, and whether they look like a voice's harmonics."""

from functools import cache
from typing import Any

import numpy as np

from clearline.frontend.fft import power_spectra
from clearline.jit import kernel
from clearline.units import RATE, Floats, Ints
from clearline.vectors import LANES, load, maximum, spread, store

HOP, WINDOW, BINS = 80, 240, 129
BIN_HZ = RATE / 256
LOBE = 4  # bins on each side of a line that hold all but -45 dB of it
_LOWEST_BIN = 3  # below this are offsets and hum
_LOWEST_HZ = 310.0  # of any tone
_PEAKY = 0.1  # least share of a frame's power in its strongest bin; a lone tone's is 0.45 to 0.62
_FAINTEST = 1e-7  # a bin's power: a tone at -105 dBFS
_AUDIBLE = 6e-4  # least power of a harmonic that counts, against the strongest line
_IN_TUNE_HZ = 7.0
_HIGHEST_HARMONIC = 6
_LOWEST_PITCH_HZ = 110.0

FRAME = np.dtype(
    [
        ("total", np.float64),
        ("hz", np.float64),  # of the strongest line, or 0 if the frame cannot be a tone's
        ("power", np.float64),
        ("second_hz", np.float64),
        ("second", np.float64),
        ("third", np.float64),
        ("band", np.float64),  # the power around the strongest line, where close lines beat together
        ("centre_hz", np.float64),
        ("chord", np.bool_),  # three or more high lines alike, which take turns to be the strongest
        ("voiced", np.bool_),
        ("lost", np.bool_),
        ("hole", np.bool_),  # digital silence, which may be loss that nobody marked
    ],
    align=True,
)


@cache
def taper() -> Floats:
    """A Hann window whose copies, one hop apart, add up to 1."""
    return np.asarray(np.sin(np.pi * (np.arange(WINDOW) + 0.5) / WINDOW) ** 2 / 1.5, np.float32)


@kernel
def spectra(
    samples: Floats, lanes: int, window: Floats, order: Ints, twiddles: Floats
) -> tuple[Floats, Floats, Ints]:
    """The power spectra of consecutive frames, [BINS, LANES], with each one's sum and strongest bin."""
    block, power = np.zeros((256, LANES), np.float32), np.empty((BINS, LANES), np.float32)
    hops = np.zeros((HOP, LANES + WINDOW // HOP - 1), np.float32)
    for hop in range(lanes + WINDOW // HOP - 1):  # each is read once, for the three frames that hold it
        for i in range(HOP):
            hops[i, hop] = samples[np.uint64(hop * HOP + i)]
    for part in range(WINDOW // HOP):
        for i in range(HOP):
            store(block, (part * HOP + i, 0), window[part * HOP + i] * load(hops, (i, part)))
    power_spectra(block, order, twiddles, np.empty((128, 2, LANES), np.float32), power)
    total = most = spread(0)
    for k in range(_LOWEST_BIN, BINS - 1):
        total, most = total + load(power, (k, 0)), maximum(most, load(power, (k, 0)))
    found, strongest = np.empty((2, LANES), np.float32), np.empty(LANES, np.int32)
    store(found, (0, 0), total)
    store(found, (1, 0), most)
    for lane in range(lanes):
        k = _LOWEST_BIN
        while power[k, lane] < found[1, lane]:
            k += 1
        strongest[lane] = k
    return power, found[0], strongest


@kernel
def describe(power: Floats, total: float, top: int, frame: Any) -> None:
    """Fill in a FRAME from its spectrum."""
    frame.total, frame.hz, frame.second_hz, frame.voiced, frame.chord = total, 0, 0, False, False
    if top * BIN_HZ < _LOWEST_HZ - BIN_HZ / 2 or power[top] < max(_PEAKY * total, _FAINTEST):
        return
    second, third, height = 0, np.float32(0), np.float32(0)
    for k in range(_LOWEST_BIN, BINS - 1):
        if power[k] > third and abs(k - top) >= LOBE and power[k - 1] < power[k] >= power[k + 1]:
            if power[k] > height:
                second, third, height = k, height, power[k]
            else:
                third = power[k]
    frame.hz, frame.power = _line(power, top)
    frame.second_hz, frame.second = _line(power, second) if second else (0.0, 0.0)
    band = moment = 1e-30
    for k in range(top - LOBE - 1, min(top + LOBE + 2, BINS)):
        band, moment = band + power[k], moment + k * power[k]
    frame.third, frame.band, frame.centre_hz = third, band, BIN_HZ * moment / band
    frame.chord = frame.hz > 1000 and third > 0.5 * frame.power
    frame.voiced = frame.second > _AUDIBLE * frame.power and _are_harmonics(power, frame)


@kernel
def is_in_a_series(power: Floats, frame: Any) -> bool:
    """Whether the strongest line has neighbours at even steps, as a sung vowel's harmonics have.

    This is surer and slower than `voiced`, so it is asked only of what would otherwise be a tone.
    """
    for number in range(1, int(frame.hz / _LOWEST_PITCH_HZ) + 1):
        pitch, found = frame.hz / number, 0
        for neighbour in range(max(number - 2, 1), number + 3):
            k = round(neighbour * pitch / BIN_HZ)
            if neighbour != number and k < BINS - 1 and power[k - 1] < power[k] >= power[k + 1]:
                hz, height = _line(power, k)
                found += height > _AUDIBLE * frame.power and abs(hz - neighbour * pitch) < _IN_TUNE_HZ / 2
        if found >= 3:
            return True
    return False


@kernel
def _line(power: Floats, k: int) -> tuple[float, float]:
    """The frequency and height of the parabola through a peak's logarithms."""
    before, after = np.log((power[k - 1] + 1e-30) / power[k]), np.log((power[k + 1] + 1e-30) / power[k])
    # The last bin may outdo the strongest that counts, and the parabola then peaks beyond the spectrum.
    shift = min(0.5 * (before - after) / min(before + after, -1e-6), 1.0)
    return (k + shift) * BIN_HZ, power[k] * np.exp(0.25 * (after - before) * shift)


@kernel
def _are_harmonics(power: Floats, frame: Any) -> bool:
    low, high = min(frame.hz, frame.second_hz), max(frame.hz, frame.second_hz)
    multiple = round(high / low)
    if abs(high - multiple * low) < _IN_TUNE_HZ and multiple > 1:
        # A clipped or square beep has only odd harmonics, and a high one is above any voice's pitch.
        octave = power[min(round(2 * low / BIN_HZ), BINS - 1)]
        if low == frame.hz and (low > 900 and frame.second < 0.03 * frame.power):
            return False
        return bool(low != frame.hz or multiple == 2 or octave > _AUDIBLE * frame.power)
    if frame.third < 0.003 * frame.power and frame.second > 0.1 * frame.power:
        return False  # two strong lines and nothing else
    for apart in (1, 2):
        pitch = (high - low) / apart
        number = round(low / pitch)
        if pitch > 150 and 1 < number <= _HIGHEST_HARMONIC and abs(low - number * pitch) < _IN_TUNE_HZ:
            return True
    return False
