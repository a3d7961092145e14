"""Cutting audio into payloads, and joining payloads back into audio."""

from itertools import groupby

import numpy as np

from clearline.audio.resampling import Resampler
from clearline.codecs.interface import Codec
from clearline.units import RATE, Floats, Mask


class Framer:
    """Turns a stream of 8 kHz samples, in pieces of any length, into payloads of one duration."""

    def __init__(self, codec: Codec, packet_ms: int) -> None:
        self._encode = codec.encoder(packet_ms)
        self._resampler = Resampler(RATE, codec.rate)
        self._size = codec.rate * packet_ms // 1000
        self._waiting = np.zeros(0, np.float32)

    def push(self, samples: Floats, last: bool = False) -> list[bytes]:
        """With `last`, silence fills the final packet."""
        joined = np.concatenate([self._waiting, self._resampler.push(samples, last)])
        if last:
            joined = np.pad(joined, (0, -len(joined) % self._size))
        whole = len(joined) - len(joined) % self._size
        self._waiting = joined[whole:]
        return [self._encode(packet) for packet in joined[:whole].reshape(-1, self._size)]


def decode_payloads(codec: Codec, payloads: list[bytes], lost: Mask, packet_samples: int) -> Floats:
    """What the decoder plays when the `lost` packets never reach it."""
    decoder, pieces, start = codec.decoder(), [np.zeros(0, np.float32)], 0
    for missing, run in groupby(lost.tolist()):
        count = len(list(run))
        run_payloads = payloads[start : start + count]
        pieces.append(decoder.skip(count * packet_samples) if missing else decoder.decode(run_payloads))
        start += count
    return np.concatenate(pieces)
