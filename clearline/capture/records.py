"""A capture file's frames. dpkt's own readers pass over a cut in silence, and know only one interface."""

import struct
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from dpkt import UnpackError, pcap, pcapng

from clearline.errors import ClearlineError

_SECTION = pcapng.PCAPNG_BT_SHB.to_bytes(4)
_LARGEST_RECORD = 1 << 24


class Frame(NamedTuple):
    time: float
    link: int  # a LINKTYPE number
    data: bytes
    offset: int  # of the data in the file


class _Interface(NamedTuple):
    link: int
    tick: float
    origin: int


def read_frames(file: BinaryIO) -> Iterator[Frame]:
    start, count = file.read(4), 0
    file.seek(0)
    try:
        for frame in _pcapng(file) if start == _SECTION else _pcap(file):
            count += 1
            yield frame
    except EOFError:
        raise bad_capture(
            f"the capture is truncated after {count} packets; `editcap IN OUT` saves the whole ones"
        ) from None
    except UnpackError, struct.error, LookupError, ValueError:
        raise bad_capture(f"the capture is damaged after {count} packets") from None


def bad_capture(cause: str) -> ClearlineError:
    return ClearlineError("bad-capture", cause)


def _read(file: BinaryIO, size: int, may_end: bool = False) -> bytes:
    if not 0 <= size <= _LARGEST_RECORD:
        raise ValueError
    data = file.read(size)
    if len(data) < size and (data or not may_end):
        raise EOFError
    return data


def _pcap(file: BinaryIO) -> Iterator[Frame]:
    start = _read(file, pcap.FileHdr.__hdr_len__)
    header = (pcap.FileHdr if start[0] == 0xA1 else pcap.LEFileHdr)(start)
    record = struct.Struct(f"{header.__hdr_fmt__[0]}IIII")
    tick = 1e-9 if header.magic == pcap.TCPDUMP_MAGIC_NANO else 1e-6
    link, offset = header.linktype & 0xFFFF, len(start)
    while head := _read(file, record.size, may_end=True):
        seconds, fraction, size, _ = record.unpack(head)
        yield Frame(seconds + fraction * tick, link, _read(file, size), offset + record.size)
        offset += record.size + size


def _pcapng(file: BinaryIO) -> Iterator[Frame]:
    interfaces: list[_Interface] = []
    order, offset = "<", 0
    while head := _read(file, 12, may_end=True):
        if head.startswith(_SECTION):
            order, interfaces = ">" if head[8:] == pcapng.BYTE_ORDER_MAGIC.to_bytes(4) else "<", []
        kind, size = struct.unpack_from(f"{order}II", head)
        block = head + _read(file, size - len(head))
        if kind == pcapng.PCAPNG_BT_EPB:
            number, high, low, length = struct.unpack_from(f"{order}IIII", block, 8)
            link, tick, origin = interfaces[number]
            yield Frame(origin + (high << 32 | low) * tick, link, block[28 : 28 + length], offset + 28)
        elif kind == pcapng.PCAPNG_BT_IDB:
            parse = pcapng.InterfaceDescriptionBlockLE if order == "<" else pcapng.InterfaceDescriptionBlock
            interfaces.append(_interface(parse(block), order))
        offset += size


def _interface(block: Any, order: str) -> _Interface:
    options = {option.code: option.data for option in block.opts}
    resolution = options.get(pcapng.PCAPNG_OPT_IF_TSRESOL, b"\6")[0]
    (origin,) = struct.unpack(f"{order}q", options.get(pcapng.PCAPNG_OPT_IF_TSOFFSET, bytes(8)))
    return _Interface(block.linktype, (2.0 if resolution & 0x80 else 10.0) ** -(resolution & 0x7F), origin)
