"""What each payload type means, and reading a packet by it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

from clearline.codecs import CODECS
from clearline.codecs.interface import Codec
from clearline.errors import ClearlineError
from clearline.rtp.dtmf import TelephoneEvent
from clearline.rtp.packet import RtpPacket, bad_packet
from clearline.rtp.redundancy import parse_blocks
from clearline.rtp.serial import TIMESTAMP_MASK

COMFORT_NOISE, DTMF, REDUNDANCY = "cn", "dtmf", "red"
LONGEST_PACKET_SECONDS = 1

PayloadTypes = Mapping[int, str]
PAYLOAD_TYPES: PayloadTypes = MappingProxyType(
    {
        0: "pcmu",
        3: "gsm",
        8: "pcma",
        9: "g722",
        13: COMFORT_NOISE,
        18: "g729",
        96: "l16",
        101: DTMF,
        111: "opus",
        107: "opus",
        118: "l16/16000",
        121: REDUNDANCY,
    }
)
_NAMES = (*CODECS, COMFORT_NOISE, DTMF, REDUNDANCY)
_SDP_NAMES = {"telephone-event": DTMF, "l16/8000": "l16"}


def parse_payload_types(text: str) -> PayloadTypes:
    """The defaults, changed by entries such as `97=opus,100=dtmf`."""
    chosen = {}
    for entry in filter(None, re.split(r"[,;]", re.sub(r"\s", "", text.lower()))):
        number, _, name = entry.partition("=")
        name = _SDP_NAMES.get(name, name)
        # With the marker bit set, types 64 to 95 would look like RTCP.
        if not re.fullmatch(r"[0-9]{1,3}", number) or not (int(number) < 64 or 96 <= int(number) < 128):
            raise ClearlineError(
                "bad-option", f"payload type {entry[:40]!r} must be NUMBER=NAME, from 0 to 63 or 96 to 127"
            )
        if name not in _NAMES:
            raise ClearlineError("bad-option", f"unknown payload {name[:40]!r}; use {', '.join(_NAMES)}")
        chosen[int(number)] = name
    return chosen | {number: name for number, name in PAYLOAD_TYPES.items() if number not in chosen}


def payload_type(name: str, types: PayloadTypes) -> int:
    """The number to send a payload under."""
    for number, meaning in types.items():
        if meaning == name:
            return number
    raise ClearlineError("bad-option", f"no payload type is set to {name}")


@dataclass(slots=True)
class Media:
    """A packet's content: audio if it has a codec, telephone events, or else a note of the time."""

    packet: RtpPacket
    codec: Codec | None = None
    ticks: int = 0
    arrival: float = 0.0  # on the wall clock
    events: tuple[TelephoneEvent, ...] = ()
    comfort_noise: bool = False
    copies: tuple[Media, ...] = ()


def read_media(packet: RtpPacket, types: PayloadTypes, arrival: float = 0.0) -> Media:
    name = types.get(packet.payload_type, "")
    codec = CODECS.get(name)
    if codec is not None:
        ticks = codec.ticks(packet.payload)
        if ticks > LONGEST_PACKET_SECONDS * codec.clock:
            raise bad_packet(f"a packet may hold at most {LONGEST_PACKET_SECONDS} s of audio")
        silence = codec.announces_silence(packet.payload)
        return Media(packet, codec if ticks else None, ticks, arrival, comfort_noise=silence)
    if name == DTMF:
        return Media(packet, arrival=arrival, events=TelephoneEvent.parse(packet.payload))
    if name == COMFORT_NOISE:
        return Media(packet, arrival=arrival, comfort_noise=True)
    if name == REDUNDANCY:
        return _read_redundant(packet, types, arrival)
    known = ", ".join(f"{number} ({meaning})" for number, meaning in sorted(types.items()))
    raise bad_packet(f"unknown payload type {packet.payload_type}; the known ones are {known}")


def _read_redundant(packet: RtpPacket, types: PayloadTypes, arrival: float) -> Media:
    parts = []
    for block in parse_blocks(packet.payload):
        if types.get(block.payload_type) == REDUNDANCY:
            raise bad_packet("a redundant payload cannot hold another")
        timestamp = (packet.timestamp - block.age) & TIMESTAMP_MASK
        part = RtpPacket(
            block.payload_type, packet.sequence, timestamp, packet.ssrc, block.payload, packet.marker
        )
        parts.append(read_media(part, types, arrival))
    primary = parts.pop()
    primary.copies = tuple(parts)
    return primary
