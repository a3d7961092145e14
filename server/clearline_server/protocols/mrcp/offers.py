"""Answering an SDP offer (RFC 3264): one `speechrecog` channel and its audio, and port 0 for the rest."""

from typing import NamedTuple

from clearline.codecs import CODECS
from clearline.errors import ClearlineError
from clearline.rtp.payloads import COMFORT_NOISE, DTMF
from clearline.rtp.sdp import STATIC_TYPES, Section, clock_of, encoding_of

NOT_ACCEPTABLE = "not-acceptable"
RESOURCE = "speechrecog"

_CONTROL, _AUDIO = "TCP/MRCPv2", "RTP/AVP"
_FIRST_DYNAMIC_TYPE = 96


class Offer(NamedTuple):
    sections: list[Section]
    control: Section | None
    audio: Section | None


def read_offer(sections: list[Section], is_first: bool) -> Offer:
    """A later offer may take the channel away, and a first one may be empty."""
    controls = (one for one in sections if one.port and one.protocol.upper() == _CONTROL.upper())
    control = next((one for one in controls if one.attribute("resource") == RESOURCE), None)
    if is_first and sections and not control:
        raise ClearlineError(NOT_ACCEPTABLE, f"the offer has no {_CONTROL} channel for {RESOURCE}")
    offered = [one for one in sections if one.port and one.media == "audio"]
    usable = [one for one in offered if one.protocol == _AUDIO and _formats(one)]
    if control and offered and not usable:
        codecs = ", ".join(map(encoding_of, CODECS))
        raise ClearlineError(NOT_ACCEPTABLE, f"the audio must be {_AUDIO} with one of {codecs}")
    linked = control.attribute("cmid") if control else ""
    audio = min(usable, key=lambda one: (not _sends(one), one.attribute("mid") != linked), default=None)
    return Offer(sections, control, audio)


def answer(offer: Offer, channel: str, control_port: int, audio_port: int) -> list[Section]:
    sections = []
    for offered in offer.sections:
        section = Section(offered.media, 0, offered.protocol, offered.formats[:1])
        if offered is offer.control:
            section.port, section.formats = control_port, ["1"]
            section.attributes = [
                ("setup", "passive"),
                ("connection", "existing" if offered.attribute("connection") == "existing" else "new"),
                ("channel", channel),
            ]
        elif offered is offer.audio:
            formats = _formats(offered)
            section.port, section.formats = audio_port, list(map(str, formats))
            section.attributes = [("rtpmap", f"{number} {encoding}") for number, encoding in formats.items()]
            section.attributes += _key_ranges(formats) + [("ptime", offered.attribute("ptime"))]
            section.direction = "recvonly" if _sends(offered) else "inactive"
        elif resource := offered.attribute("resource"):
            # UniMRCP learns which resource was refused from the channel's name.
            section.attributes = [("channel", f"{channel.partition('@')[0]}@{resource}")]
        section.attributes += [(name, offered.attribute(name)) for name in ("cmid", "mid")]
        sections.append(section)
    return sections


def capabilities() -> list[Section]:
    """For OPTIONS."""
    static = {encoding: int(number) for number, encoding in STATIC_TYPES.items()}
    encodings = enumerate([*map(encoding_of, CODECS), "telephone-event/8000"], _FIRST_DYNAMIC_TYPE)
    formats = {static.get(encoding, number): encoding for number, encoding in encodings}
    maps = [("rtpmap", f"{number} {encoding}") for number, encoding in formats.items()]
    return [
        Section("application", 0, _CONTROL, ["1"], [("resource", RESOURCE)]),
        Section("audio", 0, _AUDIO, list(map(str, formats)), maps + _key_ranges(formats)),
    ]


def _sends(section: Section) -> bool:
    return section.direction in ("sendrecv", "sendonly")


def _formats(section: Section) -> dict[int, str]:
    """The first codec that we know, with the keys and comfort noise that share its clock."""
    encodings, names = section.encodings(), section.payload_types()
    codec = next((number for number, name in names.items() if name in CODECS), None)
    if codec is None:
        return {}
    clock = clock_of(encodings[codec])
    others = [number for number, name in names.items() if name in (DTMF, COMFORT_NOISE)]
    matching = [number for number in others if clock_of(encodings[number]) == clock]
    return {number: encodings[number] for number in (codec, *(matching or others))}


def _key_ranges(formats: dict[int, str]) -> list[tuple[str, str]]:
    return [("fmtp", f"{number} 0-15") for number, name in formats.items() if "event" in name.lower()]
