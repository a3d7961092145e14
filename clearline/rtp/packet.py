"""RTP packets (RFC 3550)."""

import struct
from dataclasses import dataclass

from clearline.errors import ClearlineError
from clearline.rtp.serial import SEQUENCE_MASK, TIMESTAMP_MASK

_HEADER = struct.Struct("!BBHII")
_VERSION_2, _PADDED, _EXTENDED, _MARKER = 0x80, 0x20, 0x10, 0x80


@dataclass(slots=True)
class RtpPacket:
    payload_type: int
    sequence: int
    timestamp: int
    ssrc: int
    payload: bytes
    marker: bool = False

    def __bytes__(self) -> bytes:
        second = self.payload_type | _MARKER * self.marker
        sequence, timestamp = self.sequence & SEQUENCE_MASK, self.timestamp & TIMESTAMP_MASK
        return _HEADER.pack(_VERSION_2, second, sequence, timestamp, self.ssrc) + self.payload


def parse_packet(data: bytes) -> RtpPacket | None:
    """The packet without its contributing sources, extension and padding; None for RTCP."""
    try:
        first, second, sequence, timestamp, ssrc = _HEADER.unpack_from(data)
    except struct.error:
        if _is_rtcp(data):
            return None
        raise bad_packet(f"an RTP packet needs at least 12 bytes, and this has {len(data)}") from None
    if second >= 192 and _is_rtcp(data):
        return None
    payload = data[12:] if first == _VERSION_2 else data[payload_span(data)]
    return RtpPacket(second & 0x7F, sequence, timestamp, ssrc, payload, second >= _MARKER)


def payload_span(data: bytes) -> slice:
    """Where the payload lies in a packet of 12 bytes or more."""
    if data[0] >> 6 != 2:
        raise bad_packet("not RTP version 2: each binary message must be one RTP packet")
    start = 12 + 4 * (data[0] & 0x0F)
    if data[0] & _EXTENDED:
        start += 4 + 4 * int.from_bytes(data[start + 2 : start + 4])
    end = len(data) - (data[-1] if data[0] & _PADDED else 0)
    if start > end:
        raise bad_packet("the RTP header and padding are longer than the packet")
    return slice(start, end)


def bad_packet(cause: str) -> ClearlineError:
    return ClearlineError("bad-packet", cause)


def _is_rtcp(data: bytes) -> bool:
    return len(data) >= 4 and data[0] >> 6 == 2 and 192 <= data[1] <= 223
