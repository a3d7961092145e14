"""The loss and delay that one stream of a packet capture met."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from scipy.ndimage import grey_opening

from clearline.call.jitter import LONGEST_SEQUENCE_STEP
from clearline.capture.records import bad_capture
from clearline.capture.streams import Leg, open_capture
from clearline.rtp.serial import sequence_step, timestamp_step
from clearline.units import RATE, Doubles, Longs

_CLOCKS = np.array([RATE, 16000, 32000, 44100, 48000])
_LONGEST_DELAY = 500  # packets. What lasts longer is a clock that drifted or was set.
_KEEPS_ORDER = 1e-7  # seconds, between packets that were captured at the same instant


def captured_delays(path: Path, track: int | None) -> Doubles:
    """For each packet sent, how many packets' time it took beyond the quickest; NaN if it never came.

    Without a track, the stream is the one that lost most. Only headers are read, so SRTP will do.
    """
    with open_capture(path) as (file, streams):
        if track is not None and track >= len(streams):
            raise bad_capture(f"there is no track {track}; the last is {len(streams) - 1}")
        each = (
            np.concatenate([_delays(*run) for leg in stream.legs for run in _runs(leg, file)])
            for stream in (streams if track is None else [streams[track]])
        )
        return max(each, key=lambda delays: (np.isnan(delays).sum(), len(delays)))


def _runs(leg: Leg, file: BinaryIO) -> Iterator[tuple[Longs, Longs, Doubles]]:
    """Unwrapped sequence numbers, timestamps and arrivals, between the sender's restarts."""
    headers = np.array([(int.from_bytes(p[2:4]), int.from_bytes(p[4:8])) for _, p in leg.packets(file)])
    steps = np.array([(0, 0), *map(_step, headers[:-1].tolist(), headers[1:].tolist(), strict=True)])
    arrivals = np.array(leg.times) + _KEEPS_ORDER * np.arange(len(headers))
    restarts = np.flatnonzero(np.abs(steps[:, 0]) > LONGEST_SEQUENCE_STEP)
    yield from zip(*(np.split(a, restarts) for a in (*steps.cumsum(axis=0).T, arrivals)), strict=True)


def _step(before: list[int], after: list[int]) -> tuple[int, int]:
    return sequence_step(before[0], after[0]), timestamp_step(before[1], after[1])


def _delays(numbers: Longs, timestamps: Longs, arrivals: Doubles) -> Doubles:
    numbers, first_copies = np.unique(numbers, return_index=True)
    timestamps, arrivals = timestamps[first_copies], arrivals[first_copies]
    delays = np.full(numbers[-1] - numbers[0] + 1, np.nan)
    delays[numbers - numbers[0]] = 0
    # A key's packets all bear the time at which it went down.
    moved = np.flatnonzero(np.diff(timestamps) > 0) + 1
    if len(moved) and arrivals[-1] > arrivals[0]:
        ticks = np.median(np.diff(timestamps)[moved - 1] / np.diff(numbers)[moved - 1])
        lag = min(_LONGEST_DELAY, len(numbers) // 2)
        spans = (timestamps[lag:] - timestamps[:-lag]) / np.maximum(arrivals[lag:] - arrivals[:-lag], 1e-6)
        clock = _CLOCKS[np.abs(_CLOCKS - np.median(spans)).argmin()]
        transit = (arrivals - timestamps / clock)[moved]
        extra = transit - grey_opening(transit, _LONGEST_DELAY + 1)
        delays[numbers - numbers[0]] = np.interp(numbers, numbers[moved], extra * clock / ticks)
    return np.minimum(delays, _LONGEST_DELAY)
