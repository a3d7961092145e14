"""Telephone codecs, by name."""

from typing import Literal

import numpy as np

from clearline.codecs.framing import Framer
from clearline.codecs.g711 import A_LAW, MU_LAW
from clearline.codecs.g722 import G722
from clearline.codecs.g729 import G729
from clearline.codecs.gsm import Gsm
from clearline.codecs.interface import Codec
from clearline.codecs.l16 import L16
from clearline.codecs.opus import Opus
from clearline.units import RATE, Floats

CodecName = Literal["pcmu", "pcma", "l16", "g722", "gsm", "opus"]

CODECS: dict[str, Codec] = {
    "pcmu": MU_LAW,
    "pcma": A_LAW,
    "g722": G722(),
    "g729": G729(),
    "gsm": Gsm(),
    "opus": Opus(),
    "l16": L16(RATE),
    "l16/16000": L16(16000),
    "l16/48000": L16(48000),
}
_ROUND_TRIP_PACKET = 480


def round_trip(samples: Floats, codec: CodecName) -> Floats:
    """The same stretch of audio after encoding and decoding, with the codec's delay taken out."""
    chosen = CODECS[codec]
    # A codec without delay gives the same audio in packets of any length.
    packet = _ROUND_TRIP_PACKET if chosen.delay else RATE
    payloads = Framer(chosen, packet).push(np.pad(samples, (0, chosen.delay + 1)), last=True)
    return chosen.decoder().decode(payloads)[chosen.delay : chosen.delay + len(samples)]
