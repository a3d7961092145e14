"""Asterisk's and Dialogic's formats, which only a file's name tells apart."""

from collections.abc import Callable
from functools import partial

import numpy as np

from clearline.audio.containers import Block, Blocks, ffmpeg_blocks, libsndfile_blocks
from clearline.codecs.g711 import A_LAW, MU_LAW
from clearline.codecs.pcm import decode_pcm, encode_pcm
from clearline.units import RATE, Floats

_BLOCK_BYTES = 1 << 18


def _plain(decode: Callable[[bytes], Floats], rate: int, data: bytes) -> Blocks:
    for start in range(0, len(data), _BLOCK_BYTES):
        yield Block(decode(data[start : start + _BLOCK_BYTES])[np.newaxis], rate)


READERS: dict[str, Callable[[bytes], Blocks]] = {
    ".ulaw": partial(_plain, MU_LAW.decode, RATE),
    ".alaw": partial(_plain, A_LAW.decode, RATE),
    ".sln": partial(_plain, decode_pcm, RATE),
    ".sln16": partial(_plain, decode_pcm, 16000),
    ".gsm": partial(ffmpeg_blocks, headerless="gsm"),
    ".g722": partial(ffmpeg_blocks, headerless="g722"),
    ".g729": partial(ffmpeg_blocks, headerless="g729"),
    ".vox": partial(libsndfile_blocks, headerless="VOX_ADPCM"),
}
# Each with its sample rate.
WRITERS: dict[str, tuple[Callable[[Floats], bytes], int]] = {
    ".ulaw": (MU_LAW.encode, RATE),
    ".alaw": (A_LAW.encode, RATE),
    ".sln": (encode_pcm, RATE),
    ".sln16": (encode_pcm, 16000),
}
