"""Audio files in and out. Decoding happens in memory, and only audio containers are opened."""

import io
from collections.abc import Callable
from itertools import groupby
from pathlib import Path, PurePath

import numpy as np
import soundfile

from clearline.audio.containers import Blocks, ffmpeg_blocks, libsndfile_blocks
from clearline.audio.resampling import Resampler, resample
from clearline.audio.samples import require_finite
from clearline.codecs.g711 import A_LAW, MU_LAW
from clearline.codecs.pcm import decode_pcm, encode_pcm, to_int16
from clearline.errors import ClearlineError
from clearline.units import RATE, Floats

# Asterisk's headerless formats: decoder, encoder and sample rate.
_HEADERLESS: dict[str, tuple[Callable[[bytes], Floats], Callable[[Floats], bytes], int]] = {
    ".ulaw": (MU_LAW.decode, MU_LAW.encode, RATE),
    ".alaw": (A_LAW.decode, A_LAW.encode, RATE),
    ".sln": (decode_pcm, encode_pcm, RATE),
    ".sln16": (decode_pcm, encode_pcm, 16000),
}
_WRITTEN = {".wav": "WAV", ".flac": "FLAC", ".aiff": "AIFF", ".au": "AU", ".sph": "NIST"}
# libsndfile opens a file many times faster than FFmpeg, so it goes first on the containers that it knows.
_LIBSNDFILE_SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"FORM", b".snd", b"NIST_1A", b"fLaC")
_SIGNATURES = (*_LIBSNDFILE_SIGNATURES, b"OggS", b"ID3\x03\x00", b"ID3\x04\x00", b"\x1aE\xdf\xa3")
_HEADERLESS_BLOCK_BYTES = 1 << 18


def read_audio(source: Path | bytes, name: str = "", max_seconds: float | None = None) -> Floats:
    """Decode a file to mono at 8 kHz. The name matters only for headerless audio, and in errors."""
    if not isinstance(source, bytes):
        name = name or str(source)
        source = read_bytes(Path(source))
    try:
        return _assemble(_blocks(source, name), max_seconds)
    except ClearlineError as error:
        raise ClearlineError(error.code, f"{name}: {error}" if name else error.message) from None


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ClearlineError("unreadable-file", f"{path}: {error.strerror}") from None


def write_audio(path: Path, samples: Floats) -> None:
    """Save 8 kHz samples in the format that the path's suffix names."""
    write_bytes(path, encode_audio(samples, path.suffix))


def write_bytes(path: Path, data: bytes) -> None:
    try:
        path.write_bytes(data)
    except OSError as error:
        raise ClearlineError("unwritable-file", f"{path}: {error.strerror}") from None


def encode_audio(samples: Floats, suffix: str = ".wav") -> bytes:
    """A file's bytes. Audio past full scale is turned down as a whole, since clipping would change it."""
    samples, suffix = within_full_scale(samples), suffix.lower()
    if suffix in _HEADERLESS:
        _, encode, rate = _HEADERLESS[suffix]
        return encode(resample(samples, RATE, rate))
    if suffix not in _WRITTEN:
        choices = ", ".join([*_WRITTEN, *_HEADERLESS])
        raise ClearlineError("bad-option", f"cannot write {suffix!r} files; the formats are {choices}")
    soundfile.write(file := io.BytesIO(), to_int16(samples), RATE, "PCM_16", format=_WRITTEN[suffix])
    return file.getvalue()


def within_full_scale(samples: Floats) -> Floats:
    peak = float(np.abs(samples).max(initial=0))
    return samples / np.float32(peak) if peak > 1 else samples


def _blocks(data: bytes, name: str) -> Blocks:
    if not data:
        raise ClearlineError("unreadable-audio", "the file is empty")
    headerless = _HEADERLESS.get(PurePath(name).suffix.lower())
    if headerless and not data.startswith(_SIGNATURES) and data[4:8] != b"ftyp":
        decode, _, rate = headerless
        for start in range(0, len(data), _HEADERLESS_BLOCK_BYTES):
            yield decode(data[start : start + _HEADERLESS_BLOCK_BYTES]), rate
    elif data.startswith(_LIBSNDFILE_SIGNATURES) and (first := next(blocks := libsndfile_blocks(data), None)):
        yield first
        yield from blocks
    elif data.startswith(b"RIFX"):  # FFmpeg would decode it in the wrong byte order.
        raise ClearlineError("unreadable-audio", "this big-endian WAV is empty, damaged or compressed")
    else:
        yield from ffmpeg_blocks(data)


def _assemble(blocks: Blocks, max_seconds: float | None) -> Floats:
    # One buffer that grows, as joining pieces would hold a long file twice.
    whole, seconds = bytearray(), 0.0
    for rate, run in groupby(blocks, key=lambda block: block[1]):
        resampler = Resampler(rate)
        for samples, _ in run:
            seconds += len(samples) / rate
            if max_seconds is not None and seconds > max_seconds + 1e-6:
                raise ClearlineError("audio-too-long", f"the audio is longer than {max_seconds:g} s")
            require_finite(samples, "unreadable-audio")
            whole += resampler.push(samples).tobytes()
        whole += resampler.finish().tobytes()
    return np.frombuffer(whole, np.float32)
