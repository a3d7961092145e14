"""Running every kernel once, so that the first call is as fast as the hundredth."""

from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from clearline.audio.files import read_audio
from clearline.call.session import Session, advance_sessions
from clearline.codecs import CODECS
from clearline.codecs.framing import Framer
from clearline.errors import ClearlineError
from clearline.options import Compensation, Detector
from clearline.rtp.packet import RtpPacket
from clearline.rtp.payloads import PAYLOAD_TYPES, payload_type
from clearline.sample import SAMPLE_PATH
from clearline.units import RATE, Floats
from clearline_channel import Channel
from clearline_server.catalogue import Catalogue

_PACKET_SAMPLES = 160
_LOST_EVERY = 10
_UNLISTED_NAME = "zorblat"  # runs the letter-to-sound model


def warm_up(catalogue: Catalogue) -> None:
    clean = read_audio(SAMPLE_PATH)[:RATE]
    # Clicks and losses, as the kernels that repair them run only when there is something to repair.
    damaged = Channel(preset="crackle").push(clean, last=True).samples
    packets = list(_packets(damaged, "pcmu"))
    variants = [
        *({"compensation": compensation} for compensation in get_args(Compensation)),
        *({"compensation": "frc-afop", "detector": detector} for detector in get_args(Detector)),
        *({"grammar": grammar} for grammar in ("card", "boolean", _UNLISTED_NAME)),
    ]
    for model in catalogue.models:
        for variant in variants:
            # Not every model has every method, or the words of every grammar.
            with suppress(ClearlineError):
                _run(Session(*catalogue.choose({"model": model, **variant})), packets)
    for codec in CODECS.keys() & PAYLOAD_TYPES.values():
        with suppress(ClearlineError):
            _run(Session(*catalogue.choose({})), list(_packets(clean, codec)))


def _packets(samples: Floats, name: str) -> Iterator[bytes]:
    codec = CODECS[name]
    ticks = _PACKET_SAMPLES * codec.clock // RATE
    for index, payload in enumerate(Framer(codec, _PACKET_SAMPLES).push(samples, last=True)):
        if (index + 1) % _LOST_EVERY:
            yield bytes(RtpPacket(payload_type(name, PAYLOAD_TYPES), index, index * ticks, 0, payload))


def _run(session: Session, packets: list[bytes]) -> None:
    for packet in packets:
        session.receive(packet, 0)
    advance_sessions([session])
    session.end()
    advance_sessions([session])
    if session.fault:
        raise session.fault
