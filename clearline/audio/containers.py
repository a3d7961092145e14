"""Decoders that turn a file's bytes into blocks of samples."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soundfile

from clearline.codecs.pcm import FULL_SCALE
from clearline.errors import ClearlineError
from clearline.units import RATE, Floats


class Block(NamedTuple):
    channels: Floats  # a row for each
    rate: int


class CutShort(Exception):
    """Raised after the last block of a file that ends too soon."""


Blocks = Iterator[Block]

_BLOCK_SAMPLES = 1 << 18
_PLAIN_ENCODINGS = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW", "VOX")
_UNKNOWN_LENGTH = 2**63 - 1
# Playlists, `concat` and the like are left out: they open whatever they name.
_FFMPEG_OPTIONS = {
    "format_whitelist": "wav,w64,aiff,au,caf,nistsphere,flac,mp3,aac,ogg,matroska,mov,amr",
    "protocol_whitelist": "none",
    "probesize": "32768",
    "analyzeduration": "1",
}


def libsndfile_blocks(data: bytes, headerless: str | None = None) -> Blocks:
    """Yields nothing for a file that is better left to FFmpeg."""
    given = {"format": "RAW", "subtype": headerless, "samplerate": RATE, "channels": 1} if headerless else {}
    try:
        file = soundfile.SoundFile(io.BytesIO(data), **given)
    except soundfile.SoundFileError:
        return
    with file:
        if not file.subtype.startswith(_PLAIN_ENCODINGS) or file.frames == _UNKNOWN_LENGTH:
            return
        # libsndfile's own conversion of 16-bit samples is several times slower than NumPy's.
        kind, scale = ("int16", 1 / FULL_SCALE) if file.subtype == "PCM_16" else ("float32", 1.0)
        remaining = file.frames
        while remaining > 0:
            try:
                block = file.read(min(remaining, _BLOCK_SAMPLES // file.channels), kind, always_2d=True)
            except soundfile.SoundFileError:
                if remaining == file.frames:
                    return
                raise _damaged() from None
            if not len(block):
                if remaining == file.frames:
                    return
                raise CutShort
            remaining -= len(block)
            yield Block(block.T.astype(np.float32, copy=False) * np.float32(scale), file.samplerate)


def ffmpeg_blocks(data: bytes, headerless: str | None = None) -> Blocks:
    import av  # Deferred: it takes a tenth of a second, and most files never need it.

    options = _FFMPEG_OPTIONS | ({"format_whitelist": headerless} if headerless else {})
    try:
        container = av.open(io.BytesIO(data), "r", headerless, options)
    except av.FFmpegError, OSError:
        raise ClearlineError(
            "unreadable-audio",
            "not a readable audio file (WAV, FLAC, MP3, Ogg, WebM, M4A, AIFF, AU or SPHERE); "
            "headerless audio must be named .ulaw, .alaw, .sln, .gsm, .g722, .g729 or .vox",
        ) from None
    with container:
        if not container.streams.audio:
            raise ClearlineError("unreadable-audio", "the file has no audio track")
        stream = container.streams.audio[0]
        if stream.codec_context is None:
            raise ClearlineError("unreadable-audio", "the file's audio encoding is not supported")
        shape, layout, planar, broken = None, None, av.AudioResampler(), False
        try:
            for packet in container.demux(stream):
                # A recording that was cut off ends in half a packet. Anywhere else, words would go missing.
                if broken and packet.size:
                    raise _damaged()
                try:
                    frames = packet.decode()
                except av.InvalidDataError:
                    frames, broken = [], True
                for frame in frames:
                    if shape != (shape := (frame.format.name, frame.layout.name, frame.sample_rate)):
                        planar = av.AudioResampler("fltp", layout := layout or frame.layout)
                    for converted in planar.resample(frame):
                        yield Block(converted.to_ndarray().astype(np.float32, copy=False), frame.sample_rate)
        except av.FFmpegError, OSError:
            raise _damaged() from None
        if broken:
            raise _damaged() if shape is None else CutShort


def _damaged() -> ClearlineError:
    return ClearlineError("unreadable-audio", "the audio data is damaged")
