"""Coverage-guided fuzzing of the packet, trace and setting parsers. Only ClearlineError may come out.

pip install atheris
python fuzz/transport.py packets -max_total_time=60      # or link, text
"""

import sys
from collections.abc import Iterator
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["clearline", "clearline_channel"]):
    from clearline.addresses import host_and_port, websocket_base
    from clearline.call.jitter import JitterBuffer
    from clearline.call.playout import Playout
    from clearline.call.timeline import GAP_PER_AUDIO, LONGEST_GAP_SECONDS, Timeline
    from clearline.errors import ClearlineError
    from clearline.keys import KEYS, MISSED, Press
    from clearline.options import validated
    from clearline.rtp.packet import RtpPacket, parse_packet
    from clearline.rtp.payloads import PAYLOAD_TYPES, parse_payload_types, read_media
    from clearline.units import RATE, Floats, Mask
    from clearline_channel import Link, LinkSettings
    from clearline_channel.sources import parse_trace

ROUGH = LinkSettings(preset="mobile", noise="bursts", bit_errors=0.01, duplicate=0.1, reorder=0.1)


class Tally:
    samples = 0

    def feed(self, samples: Floats, lost: Mask | None = None) -> None:
        self.samples += len(samples)

    def press(self, key: str) -> Press:
        assert key in (*KEYS, MISSED)
        return Press(key, self.samples)


def datagrams(data: bytes) -> Iterator[bytes]:
    """Raw bytes, or a plausible next packet with a raw payload, which reaches further in."""
    source = atheris.FuzzedDataProvider(data)
    sequence = timestamp = 0
    while source.remaining_bytes():
        body = source.ConsumeBytes(source.ConsumeIntInRange(0, 60))
        sequence += source.ConsumeIntInRange(-2, 5)
        timestamp += source.ConsumeIntInRange(-2, 13) << source.ConsumeIntInRange(0, 28)
        kind, ssrc = source.PickValueInList([None, *PAYLOAD_TYPES]), source.ConsumeIntInRange(0, 9) // 8
        yield body if kind is None else bytes(RtpPacket(kind, sequence, timestamp, ssrc, body))


def packets(data: bytes) -> None:
    playout = Playout(Timeline(tally := Tally()))
    buffer, count, audio = JitterBuffer(playout), 0, 0.0
    for datagram in datagrams(data):
        with suppress(ClearlineError):
            if packet := parse_packet(datagram):
                media = read_media(packet, PAYLOAD_TYPES)
                audio += sum(m.ticks * RATE / m.codec.clock for m in (media, *media.copies) if m.codec)
                count += 1
                buffer.push(media)
    buffer.flush()
    playout.deliver()
    assert abs(tally.samples - playout.position) <= count
    assert playout.position <= LONGEST_GAP_SECONDS * RATE + (GAP_PER_AUDIO + 1) * audio + 1


def link(data: bytes) -> None:
    line = Link(ROUGH)
    sent = list(datagrams(data))
    arrived = [arrival for datagram in sent for arrival in line.send(datagram)] + line.drain()
    assert len(arrived) == len(sent) - line.report.lost + line.report.duplicated


def text(data: bytes) -> None:
    typed = data.decode(errors="replace")
    for parse in (parse_trace, parse_payload_types, host_and_port, websocket_base):
        with suppress(ClearlineError):
            parse(typed)
    with suppress(ClearlineError):
        assert all(0 <= share <= 1 for share in validated(LinkSettings, {"gemodel": typed}).loss_model)


if __name__ == "__main__":
    atheris.Setup(sys.argv[:1] + sys.argv[2:], {"packets": packets, "link": link, "text": text}[sys.argv[1]])
    atheris.Fuzz()
