"""Holding a file's header to its real length.

A recorder that was killed leaves a size that is out of date, and decoders stop there. A copy that was
interrupted leaves less than the header promises, and decoders end without a word.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from clearline.audio.flac import TOTAL_BITS, TOTAL_FIELD, samples_held
from clearline.errors import ClearlineError

# Writers miscount by as much as their own header.
_SLACK_BYTES = 64
# A writer that cannot seek back gives 0, or something near the largest number.
_PLACEHOLDER = 0x7F000000
_METADATA = re.compile(
    rb"LIST|list|JUNK|id3 |ID3[ \x02-\x04]|cue |bext|iXML|_PMX|smpl|COMM|ANNO|NAME|MARK|APETAGEX"
)
_LONGEST_METADATA = 1 << 16
_ID3V1_BYTES = 128
_MOST_CHUNKS = 1000


class Mended(NamedTuple):
    data: bytes
    is_cut: bool


class _Layout(NamedTuple):
    """How a container lays out its chunks: each is a name, a size and a body."""

    order: Literal["little", "big"]
    first: int = 12
    audio: bytes = b"data"
    name_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    counted_head: int = 0

    def body(self, data: bytes, chunk: int) -> tuple[int, int]:
        start = chunk + self.name_bytes + self.size_bytes
        size = int.from_bytes(data[start - self.size_bytes : start], self.order)
        return start, max(0, size - self.counted_head)

    def after(self, start: int, size: int) -> int:
        return start + size + -size % self.alignment


def mend(data: bytes) -> Mended:
    """The file with a header that covers all its audio, and whether audio is missing from its end."""
    for signature, check in _CHECKS:
        if signature.match(data):
            return check(data)
    return Mended(data, False)


def _chunked(layout: _Layout, data: bytes) -> Mended:
    chunk = layout.first
    for _ in range(_MOST_CHUNKS):
        if chunk >= len(data) or data.startswith(layout.audio, chunk):
            break
        chunk = layout.after(*layout.body(data, chunk))
    if not data.startswith(layout.audio, min(chunk, len(data))):
        return Mended(data, False)
    start, size = layout.body(data, chunk)
    field, width = start - layout.size_bytes, layout.size_bytes
    if data.startswith(b"ds64", 12):
        field, width = 28, 8
        size = int.from_bytes(data[field : field + width], "little")
    if _is_short(data, start, size):
        return Mended(data, True)
    end = _audio_end(data, start + size if size < _PLACEHOLDER else start, layout)
    if end == start + size:
        return Mended(data, False)
    mended = bytearray(memoryview(data)[:end])
    mended[field : field + width] = (end - start + layout.counted_head).to_bytes(width, layout.order)
    if width == 4:
        mended[4:8] = (end - 8).to_bytes(4, layout.order)
    return Mended(bytes(mended), False)


def _is_short(data: bytes, start: int, size: int) -> bool:
    return size < _PLACEHOLDER and start + size > len(data) + _SLACK_BYTES


def _audio_end(data: bytes, declared: int, layout: _Layout) -> int:
    """What follows the declared end is audio too, up to any metadata."""
    if len(data) - declared <= _SLACK_BYTES or data.count(0, declared) == len(data) - declared:
        return declared
    for at in range(declared, declared + layout.alignment):
        if data.startswith(data[:4], at):
            raise ClearlineError("unreadable-audio", "several files are joined end to end; send each alone")
        if _METADATA.match(data, at) or _is_chunks(data, at, layout):
            return declared
    names = _METADATA.finditer(data, max(declared, len(data) - _LONGEST_METADATA))
    starts = (name.start() for name, _ in zip(names, range(_MOST_CHUNKS), strict=False))
    return next((at for at in starts if _is_chunks(data, at, layout)), len(data))


def _is_chunks(data: bytes, at: int, layout: _Layout) -> bool:
    """Whether named chunks fill the rest of the file."""
    for _ in range(_MOST_CHUNKS):
        if len(data) - at == _ID3V1_BYTES and data.startswith(b"TAG", at):
            return True
        start, size = layout.body(data, at)
        if not re.fullmatch(rb"[ -~]{4}", data[at : at + 4]) or start + size > len(data):
            return False
        if (at := layout.after(start, size)) > len(data) - 8:
            return True
    return False


def _au(data: bytes) -> Mended:
    start, size = int.from_bytes(data[4:8]), int.from_bytes(data[8:12])
    return Mended(data[:8] + b"\xff" * 4 + data[12:], _is_short(data, start, size))


def _sphere(data: bytes) -> Mended:
    head = data[:1024]
    fields = dict(re.findall(rb"(\w+) -(?:i|s1) (\d{1,12})\s", head))
    frame = int(fields.get(b"channel_count", 1)) * int(fields.get(b"sample_n_bytes", 1))
    size = 0 if b"embedded" in head else frame * int(fields.get(b"sample_count", 0))
    return Mended(data, _is_short(data, len(head), size))


def _flac(data: bytes) -> Mended:
    rest, declared = divmod(int.from_bytes(data[TOTAL_FIELD]), 1 << TOTAL_BITS)
    held = samples_held(data) or declared
    if 0 < declared < held:
        unknown = (rest << TOTAL_BITS).to_bytes(TOTAL_FIELD.stop - TOTAL_FIELD.start)
        data = data[: TOTAL_FIELD.start] + unknown + data[TOTAL_FIELD.stop :]
    return Mended(data, held < declared)


def _ogg(data: bytes) -> Mended:
    """The last page must be whole. Many recorders never flag it as the last, so that is not asked."""
    page = data.rfind(b"OggS\0")
    segments = int.from_bytes(data[page + 26 : page + 27])
    return Mended(data, page + 27 + segments + sum(data[page + 27 : page + 27 + segments]) > len(data))


def _matroska(data: bytes) -> Mended:
    field = data.find(b"\x18\x53\x80\x67", 0, 1024) + 4
    width = 9 - int.from_bytes(data[field : field + 1]).bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(data[field : field + width]) & unknown
    return Mended(data, size != unknown and _is_short(data, field + width, size))


def _mp4(data: bytes) -> Mended:
    box = 0
    for _ in range(_MOST_CHUNKS):
        size = int.from_bytes(data[box : box + 4])
        size = int.from_bytes(data[box + 8 : box + 16]) if size == 1 else size
        if size < 8 or box + size >= len(data):
            return Mended(data, data[box + 4 : box + 8] in (b"mdat", b"moof") and _is_short(data, box, size))
        box += size
    return Mended(data, False)


def _mp3(data: bytes) -> Mended:
    """Encoders put the stream's size in a first frame named Xing or Info."""
    start = 0
    if data.startswith(b"ID3"):
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(data[9:5:-1]))
    found = re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", data[start : start + 64], re.S)
    return Mended(data, found is not None and _is_short(data, start, int.from_bytes(found[1])))


_CHECKS: list[tuple[re.Pattern[bytes], Callable[[bytes], Mended]]] = [
    (re.compile(rb"RIFF|RF64"), partial(_chunked, _Layout("little"))),
    (re.compile(rb"RIFX"), partial(_chunked, _Layout("big"))),
    (re.compile(rb"FORM"), partial(_chunked, _Layout("big", audio=b"SSND"))),
    (re.compile(rb"caff"), partial(_chunked, _Layout("big", 8, size_bytes=8, alignment=1))),
    (re.compile(rb"riff"), partial(_chunked, _Layout("little", 40, b"data", 16, 8, 8, counted_head=24))),
    (re.compile(rb"\.snd"), _au),
    (re.compile(rb"NIST_1A"), _sphere),
    (re.compile(rb"fLaC"), _flac),
    (re.compile(rb"OggS"), _ogg),
    (re.compile(rb"\x1aE\xdf\xa3"), _matroska),
    (re.compile(rb"....ftyp", re.S), _mp4),
    (re.compile(rb"ID3|\xff[\xe0-\xff]"), _mp3),
]
