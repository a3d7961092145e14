"""Telling a recording's parties apart: each keeps its channel, less what leaked in from the others."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clearline.audio.leaks import FRAME, Leak, find_leak, levels_of, noise_floor
from clearline.errors import ClearlineError
from clearline.units import Floats, Mask

_MOST_CHANNELS = 16
# A channel's own sound is 8 dB over its noise and what remains of the leak, no more than 30 dB under the
# leak's peak, and lasts 80 ms. The quiet ends of its words lie within 160 ms of that.
_MARGIN = 6.0
_FAINTEST = 1e-3
_SHORTEST_FRAMES = 4
_EDGE_FRAMES = 8
# A leak may sound 40 ms early, as codecs smear it, and dies away as in a room.
_EARLY_FRAMES = 2
_SPREAD = np.concatenate([np.ones(2 * _EARLY_FRAMES), 0.6 ** np.arange(20)])
_ALIKE_GAIN = 0.5


def check_channels(count: int) -> None:
    if not 0 < count <= _MOST_CHANNELS:
        raise ClearlineError(
            "bad-audio", f"the audio has {count} channels; it may have 1 to {_MOST_CHANNELS}"
        )


def separate(channels: Sequence[Floats]) -> dict[int, Floats]:
    """Each party's samples by channel number. Blank channels and copies are left out; one always stays."""
    if len(channels) == 1:
        return {0: channels[0]}
    parties = {n: samples for n, samples in enumerate(channels) if len(samples) and np.ptp(samples)}
    numbers = {number: number for number in parties}
    # The fullest goes first: if it is a mix of the others, it is the one that loses their voices.
    for sink in sorted(parties, key=lambda n: (levels_of(parties[n]).sum(), n), reverse=True):
        for source in [number for number in parties if number != sink]:
            if not (leak := find_leak(parties[source], parties[sink])):
                continue
            if (own := _own_sound(leak)) is not None:
                parties[sink] = own
                continue
            del parties[sink]
            if leak.gain > _ALIKE_GAIN:
                numbers[source] = min(numbers[source], numbers[sink])
            break
    return {numbers[n]: parties[n] for n in sorted(parties, key=numbers.__getitem__)} or {0: channels[0]}


def _own_sound(leak: Leak) -> Floats | None:
    """None if there is nothing else. A trace of a voice would still be recognised, so noise replaces it."""
    levels = levels_of(leak.cancelled)
    floor = noise_floor(levels)
    around = np.pad(leak.levels, (len(_SPREAD) - _EARLY_FRAMES - 1, _EARLY_FRAMES))
    expected = (sliding_window_view(around, len(_SPREAD)) * _SPREAD[::-1]).max(axis=1)

    def lasting(remaining: float) -> Mask:
        above = levels > np.maximum(_MARGIN * (remaining * expected + floor), _FAINTEST * expected.max())
        whole: Mask = _count_around(above, _SHORTEST_FRAMES) == _SHORTEST_FRAMES
        return whole

    if not lasting(leak.remaining).any():
        return None
    own = _count_around(lasting(leak.remaining_alone), _SHORTEST_FRAMES + 2 * _EDGE_FRAMES) > 0
    frames = leak.cancelled[: len(levels) * FRAME].reshape(-1, FRAME)
    leaked = ~own & (leak.remaining * expected > floor / _MARGIN)
    noise = np.random.default_rng(0).standard_normal((int(leaked.sum()), FRAME), np.float32)
    frames[leaked] = noise * np.float32(np.sqrt(floor))
    return leak.cancelled


def _count_around(flags: Mask, width: int) -> Floats:
    counts: Floats = np.convolve(flags.astype(np.float32), np.ones(width, np.float32))[width // 2 :][
        : len(flags)
    ]
    return counts
