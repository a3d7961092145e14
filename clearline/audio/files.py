"""Audio files in and out. Decoding happens in memory, and only audio containers are opened."""

import io
from collections.abc import Sequence
from pathlib import Path, PurePath

import numpy as np
import soundfile

from clearline.audio.containers import Blocks, CutShort, ffmpeg_blocks, libsndfile_blocks
from clearline.audio.headerless import READERS, WRITERS
from clearline.audio.headers import mend
from clearline.audio.parties import check_channels, separate
from clearline.audio.resampling import Resampler, resample
from clearline.audio.samples import require_finite
from clearline.audio.tracks import Tracks
from clearline.codecs.pcm import to_int16
from clearline.errors import ClearlineError
from clearline.outputs import write_file
from clearline.units import RATE, Floats

WRITTEN = {".wav": "WAV", ".flac": "FLAC", ".aiff": "AIFF", ".au": "AU", ".sph": "NIST"}
# libsndfile opens a file many times faster than FFmpeg, so it goes first on the containers that it knows.
_LIBSNDFILE_SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"FORM", b".snd", b"NIST_1A", b"fLaC")
_SIGNATURES = (*_LIBSNDFILE_SIGNATURES, b"OggS", b"ID3\x03\x00", b"ID3\x04\x00", b"\x1aE\xdf\xa3")
# pcap in each byte order and time unit, and pcapng.
CAPTURE_SIGNATURES = tuple(map(bytes.fromhex, ("a1b2c3d4", "d4c3b2a1", "a1b23c4d", "4d3cb2a1", "0a0d0d0a")))


def read_tracks(source: Path | bytes, name: str = "", max_seconds: float | None = None) -> Tracks:
    """Decode a file. The name matters only for headerless audio, and in errors."""
    if not isinstance(source, bytes):
        name = name or str(source)
        source = read_bytes(Path(source))
    try:
        channels, is_cut = _assemble(decode_blocks(source, name), max_seconds)
    except ClearlineError as error:
        raise ClearlineError(error.code, f"{name}: {error}" if name else error.message) from None
    return Tracks(separate(channels), is_cut, len(channels))


def read_audio(source: Path | bytes, name: str = "", max_seconds: float | None = None) -> Floats:
    """All that a file holds, mixed to mono at 8 kHz. To recognise it, use `read_tracks`."""
    first, *others = read_tracks(source, name, max_seconds).parties.values()
    return sum(others, first) / np.float32(1 + len(others)) if others else first


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ClearlineError("unreadable-file", f"{path}: {error.strerror}") from None


def write_audio(path: Path, samples: Floats) -> None:
    """Save 8 kHz samples in the format that the path's suffix names."""
    write_file(path, encode_audio(samples, path.suffix))


def encode_audio(samples: Floats, suffix: str = ".wav") -> bytes:
    """A file's bytes. Audio past full scale is turned down as a whole, since clipping would change it."""
    samples, suffix = within_full_scale(samples), suffix.lower()
    if suffix in WRITERS:
        encode, rate = WRITERS[suffix]
        return encode(resample(samples, RATE, rate))
    if suffix not in WRITTEN:
        choices = ", ".join([*WRITTEN, *WRITERS])
        raise ClearlineError("bad-option", f"cannot write {suffix!r} files; the formats are {choices}")
    soundfile.write(file := io.BytesIO(), to_int16(samples), RATE, "PCM_16", format=WRITTEN[suffix])
    return file.getvalue()


def within_full_scale(samples: Floats) -> Floats:
    peak = float(np.abs(samples).max(initial=0))
    return samples / np.float32(peak) if peak > 1 else samples


def is_headerless(data: bytes, name: str) -> bool:
    return (
        PurePath(name).suffix.lower() in READERS and not data.startswith(_SIGNATURES) and data[4:8] != b"ftyp"
    )


def refuse_gzip(data: bytes) -> None:
    """Captures are often saved so."""
    if data.startswith(b"\x1f\x8b\x08"):
        raise ClearlineError("unreadable-audio", "it is compressed: unpack it with gunzip")


def decode_blocks(data: bytes, name: str) -> Blocks:
    if not data:
        raise ClearlineError("unreadable-audio", "the file is empty")
    if data.startswith(CAPTURE_SIGNATURES):
        raise ClearlineError("unreadable-audio", "it is a packet capture: use `clearline transcribe FILE`")
    if is_headerless(data, name):
        yield from READERS[PurePath(name).suffix.lower()](data)
        return
    refuse_gzip(data)
    data, is_cut = mend(data)
    if data.startswith(_LIBSNDFILE_SIGNATURES) and (first := next(blocks := libsndfile_blocks(data), None)):
        yield first
        yield from blocks
    elif data.startswith(b"RIFX"):  # FFmpeg would decode it in the wrong byte order.
        raise ClearlineError("unreadable-audio", "this big-endian WAV is empty, damaged or compressed")
    else:
        yield from ffmpeg_blocks(data)
    if is_cut:
        raise CutShort


def _assemble(blocks: Blocks, max_seconds: float | None) -> tuple[list[Floats], bool]:
    """Each channel at 8 kHz, and whether the file was cut short."""
    # Buffers that grow, as joining pieces would hold a long file twice.
    buffers: list[bytearray] = []
    resamplers: list[Resampler] = []
    seconds, last_rate, is_cut = 0.0, None, False
    try:
        for channels, rate in blocks:
            if rate != last_rate:
                check_channels(len(channels))
                _finish(buffers, resamplers)
                buffers = buffers or [bytearray() for _ in channels]
                resamplers, last_rate = [Resampler(rate) for _ in channels], rate
            seconds += channels.shape[1] / rate
            _check_length(seconds, len(channels), max_seconds)
            require_finite(channels, "unreadable-audio")
            for buffer, resampler, samples in zip(buffers, resamplers, channels, strict=True):
                buffer += resampler.push(samples).tobytes()
    except CutShort:
        is_cut = True
    _finish(buffers, resamplers)
    return [np.frombuffer(buffer, np.float32) for buffer in buffers or [bytearray()]], is_cut


def _finish(buffers: Sequence[bytearray], resamplers: Sequence[Resampler]) -> None:
    for buffer, resampler in zip(buffers, resamplers, strict=True):
        buffer += resampler.finish().tobytes()


def _check_length(seconds: float, channels: int, max_seconds: float | None) -> None:
    """Channels past the second share the limit, which so bounds memory too."""
    if max_seconds is not None and seconds > (limit := max_seconds / max(1, channels / 2)) + 1e-6:
        raise ClearlineError("audio-too-long", f"the audio is longer than {limit:g} s")
