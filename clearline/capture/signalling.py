"""What a capture's session descriptions say of each media port, whatever protocol carried them."""

import re
from collections import defaultdict
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple

from clearline.capture.datagrams import Endpoint
from clearline.errors import ClearlineError
from clearline.rtp.payloads import PayloadTypes
from clearline.rtp.sdp import parse_sdp

_DESCRIPTION = re.compile(rb"\nv=0\r?\n(?:[a-z]=[^\n]*\n?)+")
_CALL_ID = re.compile(rb"\n(?:call-id|i) *: *(\S+)", re.IGNORECASE)
_EARLY_SECONDS = 2.0  # media may outrun the answer that describes it


class Agreement(NamedTuple):
    types: PayloadTypes  # by our names, or the SDP's where we have none
    call: bytes = b""
    is_audio: bool = True
    is_encrypted: bool = False


class Signalling:
    def __init__(self) -> None:
        self._said: dict[Endpoint | int, list[tuple[float, Agreement]]] = defaultdict(list)

    def read(self, message: bytes, time: float) -> None:
        for found in _DESCRIPTION.finditer(message):
            call = _CALL_ID.search(message)
            with suppress(ClearlineError):
                # Audio goes last, so that it has a port which it shares with video.
                for section in sorted(parse_sdp(found[0]), key=lambda section: section.media == "audio"):
                    types = {**section.encodings(), **section.payload_types()}
                    secure = "SAVP" in section.protocol.upper()
                    said = time, Agreement(types, call[1] if call else b"", section.media == "audio", secure)
                    self._said[section.port].append(said)
                    with suppress(ValueError):
                        self._said[Endpoint(ip_address(section.host).packed, section.port)].append(said)

    def agreement(self, source: Endpoint, destination: Endpoint, start: float, end: float) -> Agreement:
        """The receiver's description counts most. Behind a NAT, only its port may still be true."""
        for place in (destination, source, destination.port, source.port):
            said = self._said.get(place, [])
            before = [one for time, one in said if time <= start]
            if known := before[-1:] or [one for time, one in said if time <= start + _EARLY_SECONDS]:
                later = [one for time, one in said if start < time <= end and one.call == known[0].call]
                types = {number: name for one in (*known, *later) for number, name in one.types.items()}
                return known[0]._replace(types=types)
        return Agreement({})
