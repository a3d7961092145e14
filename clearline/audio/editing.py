"""A recording at its own rate and depth, which can be changed and saved in the format that it came in.

Only the audio is saved: tags and other tracks are left behind.
"""

import io
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import soundfile
from numpy.typing import NDArray

from clearline.audio.containers import CutShort
from clearline.audio.files import WRITTEN, decode_blocks, is_headerless, read_bytes
from clearline.audio.headers import mend
from clearline.audio.parties import check_channels
from clearline.audio.samples import require_finite
from clearline.errors import ClearlineError
from clearline.units import RATE, Floats

_RAW = {
    ".ulaw": ("ULAW", RATE),
    ".alaw": ("ALAW", RATE),
    ".sln": ("PCM_16", RATE),
    ".sln16": ("PCM_16", 16000),
    ".gsm": ("GSM610", RATE),
    ".vox": ("VOX_ADPCM", RATE),
}
_EXACT = {"FLOAT": "float32", "DOUBLE": "float64", "PCM_24": "int32", "PCM_32": "int32"}
_PLAIN = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW")  # libsndfile gets the length of others wrong
_CONTAINERS = {"mov": "mp4", "aac": "adts"}
_ENCODERS = {"opus": "libopus", "mp3float": "libmp3lame"}


class Editable(NamedTuple):
    samples: NDArray[Any]  # a column for each channel
    rate: int
    encode: Callable[[NDArray[Any]], bytes]

    def channel(self, number: int) -> Floats:
        """With full scale 1."""
        own = self.samples[:, number]
        scale = 1 if own.dtype.kind == "f" else -np.iinfo(own.dtype).min
        return own.astype(np.float32) / np.float32(scale)


def open_editable(path: Path, suffix: str) -> Editable:
    """A `suffix` other than the file's own names a lossless format to save in instead."""
    data, own, suffix = read_bytes(path), path.suffix.lower(), suffix.lower()
    try:
        raw = is_headerless(data, path.name)
        editable = _by_libsndfile(data, path.name, raw) or _by_ffmpeg(data, path.name, raw)
        check_channels(editable.samples.shape[1])
        if editable.samples.dtype.kind == "f":
            require_finite(editable.samples, "unreadable-audio")
        if suffix in WRITTEN and suffix != own:
            depth = "PCM_16" if editable.samples.dtype == np.int16 else "PCM_24"
            return editable._replace(encode=partial(_write, editable.rate, WRITTEN[suffix], depth, "FILE"))
        if suffix not in (own, ""):
            raise _cannot_write(f"its copy must be named {own or 'without a suffix'}")
        editable.encode(editable.samples[:RATE])  # fails now, not after the work
    except ClearlineError as error:
        raise ClearlineError(error.code, f"{path}: {error}") from None
    return editable


def _by_libsndfile(data: bytes, name: str, headerless: bool) -> Editable | None:
    given, suffix = {}, Path(name).suffix.lower()
    if headerless and suffix in _RAW:
        subtype, rate = _RAW[suffix]
        given = {"format": "RAW", "subtype": subtype, "samplerate": rate, "channels": 1, "endian": "FILE"}
    elif headerless:
        return None
    with (
        suppress(soundfile.SoundFileError),
        soundfile.SoundFile(io.BytesIO(data if given else mend(data)[0]), **given) as file,
    ):
        encode = partial(_write, file.samplerate, file.format, file.subtype, file.endian)
        if not file.subtype.startswith(_PLAIN):
            return Editable(*_decoded(data, name), encode)
        read = partial(file.read, RATE, _EXACT.get(file.subtype, "int16"), always_2d=True)
        blocks = [read()]
        while len(blocks[-1]):
            blocks.append(read())
        return Editable(np.concatenate(blocks), file.samplerate, encode) if len(blocks) > 1 else None
    return None


def _write(rate: int, container: str, subtype: str, endian: str, samples: NDArray[Any]) -> bytes:
    endian = endian if container in ("WAV", "AIFF", "AU", "NIST") and subtype.startswith("PCM") else "FILE"
    try:
        with soundfile.SoundFile(
            out := io.BytesIO(), "w", rate, samples.shape[1], subtype, endian, container
        ) as file:
            for start in range(0, len(samples), RATE):  # the Vorbis encoder holds each write on the stack
                file.write(samples[start : start + RATE])
    except soundfile.SoundFileError, ValueError:
        raise _cannot_write(f"{subtype} in {container} cannot be written") from None
    return out.getvalue()


def _decoded(data: bytes, name: str) -> tuple[Floats, int]:
    blocks = []
    with suppress(CutShort):
        for block in decode_blocks(data, name):
            blocks.append(block)
    if len({(len(channels), rate) for channels, rate in blocks}) != 1:
        raise ClearlineError("unreadable-audio", "the audio is empty, or changes its rate on the way")
    return np.concatenate([channels.T for channels, _ in blocks]), blocks[0].rate


def _by_ffmpeg(data: bytes, name: str, headerless: bool) -> Editable:
    import av

    samples, rate = _decoded(data, name)
    suffix = Path(name).suffix.lower()[1:]
    with av.open(io.BytesIO(data), "r", suffix if headerless else None) as source:
        container = source.format.name.split(",")[0]
        codec = source.streams.audio[0].codec_context
        encoder, layout, bit_rate = _ENCODERS.get(codec.name, codec.name), codec.layout.name, codec.bit_rate
    container = "webm" if suffix == "webm" else _CONTAINERS.get(container, container)

    def encode(samples: Floats) -> bytes:
        try:
            with av.open(out := io.BytesIO(), "w", container) as target:
                stream = cast("av.AudioStream", target.add_stream(encoder, rate, layout=layout))
                stream.codec_context.bit_rate = bit_rate or 0
                frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples.T), "fltp", layout)
                frame.sample_rate, frame.pts = rate, 0
                target.mux([*stream.encode(frame), *stream.encode(None)])
        except av.FFmpegError, ValueError:
            raise _cannot_write(f"{encoder} cannot be written") from None
        return out.getvalue()

    return Editable(samples, rate, encode)


def _cannot_write(cause: str) -> ClearlineError:
    how = f"to convert it, give the copy one of {', '.join(WRITTEN)} that is not the original's suffix"
    return ClearlineError("bad-option", f"{cause}; {how}")
