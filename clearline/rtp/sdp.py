"""Session descriptions (RFC 8866): where each stream goes, and what its payload types mean."""

import re
from dataclasses import dataclass, field

from clearline.codecs import CODECS
from clearline.errors import ClearlineError
from clearline.rtp.payloads import COMFORT_NOISE, DTMF, REDUNDANCY, PayloadTypes

STATIC_TYPES = {
    "0": "PCMU/8000",
    "3": "GSM/8000",
    "8": "PCMA/8000",
    "9": "G722/8000",
    "13": "CN/8000",
    "18": "G729/8000",
}
_NOT_CODECS = {"telephone-event": DTMF, "cn": COMFORT_NOISE, "red": REDUNDANCY}
_DIRECTIONS = ("sendrecv", "sendonly", "recvonly", "inactive")
_MEDIA = re.compile(r"(\S+) +([0-9]{1,5})(?:/[0-9]+)? +(\S+)(.*)")
_ENCODING = re.compile(r"([^/]+)/([0-9]{1,6})(?:/([0-9]+))?")
_MOST_SECTIONS = 32


@dataclass
class Section:
    """An `m=` line and what follows it. Port 0 refuses or removes the stream."""

    media: str
    port: int
    protocol: str
    formats: list[str]
    attributes: list[tuple[str, str]] = field(default_factory=list)
    host: str = ""
    direction: str = ""

    def attribute(self, name: str) -> str:
        return next((value for key, value in self.attributes if key == name), "")

    def encodings(self) -> dict[int, str]:
        """Each payload type's `rtpmap`, such as `PCMU/8000`, in the order of preference."""
        maps = (value.partition(" ") for key, value in self.attributes if key == "rtpmap")
        known = STATIC_TYPES | {number: encoding.strip() for number, _, encoding in maps}
        numbers = (number for number in self.formats if re.fullmatch("[0-9]{1,3}", number))
        return {int(number): known[number] for number in numbers if number in known and int(number) < 128}

    def payload_types(self) -> PayloadTypes:
        """Those that we can read, by our names for them."""
        named = {number: _payload_name(encoding) for number, encoding in self.encodings().items()}
        return {number: name for number, name in named.items() if name}


def parse_sdp(body: bytes) -> list[Section]:
    """The sections in order, each with the session's address and direction unless it has its own."""
    session = current = Section("", 0, "", [], direction="sendrecv")
    sections: list[Section] = []
    for line in body.decode(errors="replace").splitlines():
        kind, _, value = line.strip().partition("=")
        if kind == "m":
            found = _MEDIA.fullmatch(value)
            if not found or int(found[2]) > 65535 or len(sections) == _MOST_SECTIONS:
                raise ClearlineError("bad-message", "the SDP has a malformed m= line, or too many")
            current = Section(found[1], int(found[2]), found[3], found[4].split())
            current.host, current.direction = session.host, session.direction
            sections.append(current)
        elif kind == "c":
            current.host = value.rpartition(" ")[2].partition("/")[0]
        elif kind == "a" and value in _DIRECTIONS:
            current.direction = value
        elif kind == "a":
            name, _, text = value.partition(":")
            current.attributes.append((name.lower(), text.strip()))
    return sections


def write_sdp(host: str, sections: list[Section], session: int = 0, version: int = 0) -> bytes:
    address = f"IN {'IP6' if ':' in host else 'IP4'} {host}"
    lines = ["v=0", f"o=clearline {session} {version} {address}", "s=-", f"c={address}", "t=0 0"]
    for section in sections:
        lines.append(" ".join([f"m={section.media}", str(section.port), section.protocol, *section.formats]))
        lines += [f"a={name}:{value}" for name, value in section.attributes if value]
        lines += [f"a={section.direction}"] if section.direction else []
    return "".join(f"{line}\r\n" for line in lines).encode()


def encoding_of(name: str) -> str:
    """The `rtpmap` of one of our codecs."""
    return f"{name.partition('/')[0].upper()}/{CODECS[name].clock}{'/2' if name == 'opus' else ''}"


def clock_of(encoding: str) -> int:
    found = _ENCODING.fullmatch(encoding)
    return int(found[2]) if found else 0


def _payload_name(encoding: str) -> str | None:
    if not (found := _ENCODING.fullmatch(encoding.lower())):
        return None
    name, clock, channels = found[1], int(found[2]), found[3] or "1"
    if name in _NOT_CODECS:
        return _NOT_CODECS[name]
    # Opus always claims two channels, whatever it carries.
    if channels != "1" and name != "opus":
        return None
    names = (f"{name}/{clock}", name)
    return next((ours for ours in names if ours in CODECS and CODECS[ours].clock == clock), None)
