"""16-bit linear samples: big-endian in RTP (L16), little-endian elsewhere."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from clearline.units import Floats

FULL_SCALE = 32768
ByteOrder = Literal["<", ">"]


def to_int16(samples: Floats) -> NDArray[np.int16]:
    rounded: Floats = np.rint(samples * FULL_SCALE)
    return rounded.clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)


def encode_pcm(samples: Floats, order: ByteOrder = "<") -> bytes:
    return to_int16(samples).astype(f"{order}i2").tobytes()


def decode_pcm(data: bytes, order: ByteOrder = "<") -> Floats:
    """An odd last byte is ignored."""
    samples = np.frombuffer(data, f"{order}i2", len(data) // 2).astype(np.float32)
    samples *= 1 / FULL_SCALE
    return samples
