"""What a stream's payload types mean: by its SDP, or else by which codec fits its timestamps."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import BinaryIO

from clearline.capture.records import bad_capture
from clearline.capture.streams import Stream
from clearline.codecs import CODECS
from clearline.errors import ClearlineError
from clearline.rtp.packet import RtpPacket, parse_packet
from clearline.rtp.payloads import COMFORT_NOISE, DTMF, PAYLOAD_TYPES, REDUNDANCY, PayloadTypes, read_media
from clearline.rtp.serial import sequence_step, timestamp_step

_FIRST_DYNAMIC = 96
_UNSUPPORTED = {4: "G.723", 15: "G.728", 26: "video", 31: "video", 34: "video"}
_EXAMINED = 50  # packets of each type
_EVENT_BYTES = 4
_SRTP_TAG_BYTES = (4, 10, 16)
_ENCRYPTED = "it is SRTP, which is encrypted; capture where the media is in the clear"


def payload_types(stream: Stream, file: BinaryIO) -> PayloadTypes:
    """The types that the stream uses. Raises ClearlineError if any that holds audio cannot be played."""
    if stream.agreement.is_encrypted:
        raise bad_capture(_ENCRYPTED)
    if not all(leg.is_whole for leg in stream.legs):
        raise bad_capture("only the start of each packet was captured; capture with `tcpdump -s 0`")
    examples: dict[int, list[RtpPacket]] = defaultdict(list)
    for leg in stream.legs:
        for _, data in leg.packets(file):
            if len(examples[data[1] & 0x7F]) < _EXAMINED:
                with suppress(ClearlineError):
                    examples[data[1] & 0x7F] += filter(None, [parse_packet(data)])
    # Keep-alives are empty, or come alone under a type of their own.
    used = {n: own for n, own in examples.items() if any(packet.payload for packet in own)}
    named = {n: _name(n, own, stream.agreement.types.get(n)) for n, own in used.items()}
    for number, name in named.items():
        if name not in (*CODECS, COMFORT_NOISE, DTMF, REDUNDANCY) and _consecutive(used[number]):
            raise bad_capture(
                f"payload type {number} is {name[:40]}, which is not supported"
                if name
                else f"payload type {number} fits no known codec and has no SDP; it may be SRTP or video"
            )
    return {number: name for number, name in named.items() if name}


def _name(number: int, packets: list[RtpPacket], agreed: str | None) -> str:
    name = agreed or ""
    if not name and number < _FIRST_DYNAMIC:
        name = PAYLOAD_TYPES.get(number) or _UNSUPPORTED.get(number, "")
    if name in CODECS and not _fits(name, packets) and any(_fits(name, packets, n) for n in _SRTP_TAG_BYTES):
        raise bad_capture(_ENCRYPTED)
    if name:
        return name
    if all(len(packet.payload) == _EVENT_BYTES for packet in packets):
        return DTMF
    likeliest_first = (PAYLOAD_TYPES.get(number, "opus"), "opus", "l16", REDUNDANCY)
    return next((name for name in likeliest_first if _fits(name, packets)), "")


def _fits(name: str, packets: list[RtpPacket], tag_bytes: int = 0) -> bool:
    """Whether most packets last just until the next begins."""
    pairs, fitting = _consecutive(packets), 0
    for first, second in pairs:
        payload = first.payload[: len(first.payload) - tag_bytes]
        with suppress(ClearlineError):
            media = read_media(replace(first, payload=payload), {**PAYLOAD_TYPES, first.payload_type: name})
            fitting += 0 < media.ticks == timestamp_step(first.timestamp, second.timestamp)
    return 2 * fitting > len(pairs)


def _consecutive(packets: list[RtpPacket]) -> list[tuple[RtpPacket, RtpPacket]]:
    return [(a, b) for a, b in pairwise(packets) if sequence_step(a.sequence, b.sequence) == 1]
