import numpy as np
import pytest

from clearline.codecs import CODECS
from clearline.rtp.packet import RtpPacket, parse_packet
from clearline.rtp.payloads import PAYLOAD_TYPES, read_media
from clearline_channel import Channel, Link, LinkSettings
from clearline_client.packetizer import Packetizer
from clearline_client.settings import Sending

PACKETS = [bytes(RtpPacket(0, n, 2**32 - 999 + 160 * n, 7, b"\xff" * 160)) for n in range(5000)]
TONE = (0.1 * np.sin(np.arange(32_000) / 5)).astype(np.float32)


def carried(packets, **keywords):
    link = Link(LinkSettings(**keywords))
    return [arrival for packet in packets for arrival in link.send(packet)] + link.drain(), link.report


def numbers(packets):
    return [parse_packet(packet).sequence for packet in packets]


def waits(**keywords):
    """How many packets later each one arrives."""
    link = Link(LinkSettings(**keywords))
    return np.array(
        [now - n for now, packet in enumerate(PACKETS) for n in numbers(link.send(packet))]
    ), link.report


def test_a_clean_link_passes_each_packet_at_once():
    link = Link(LinkSettings())
    assert all(link.send(packet) == [packet] for packet in PACKETS[:99]) and link.longest_wait is None


def test_packets_and_files_lose_the_same_for_a_seed():
    arrived, report = carried(PACKETS[:200], loss=0.2, burst=3, seed=4)
    lost = Channel(loss=0.2, burst=3, seed=4).degrade(TONE).lost[::160]
    assert numbers(arrived) == np.flatnonzero(~lost).tolist()
    assert report.lost_packets == np.flatnonzero(lost).tolist()


def test_realised_duplication_and_reordering():
    arrived, report = carried(PACKETS, duplicate=0.1)
    assert len(arrived) - 5000 == report.duplicated == pytest.approx(500, rel=0.15)
    arrived, report = carried(PACKETS, reorder=0.05)
    order = np.array(numbers(arrived))
    assert (order < np.maximum.accumulate(order)).sum() == report.reordered == pytest.approx(250, rel=0.2)
    assert sorted(arrived) == sorted(PACKETS)


def test_jitter_spreads_packets_over_its_range():
    assert set(waits(jitter_ms=100)[0]) == {1, 2, 3, 4, 5}


def test_a_stall_holds_packets_back_and_keeps_their_order():
    late, report = waits(stall_ms=1000, stall_every_s=4)
    assert late.max() in (50, 51) and report.reordered == 0
    assert report.stalls == pytest.approx(20, abs=8)
    assert (late > 0).mean() == pytest.approx(report.stalls / 100, abs=0.02)


def test_what_is_not_rtp_always_passes():
    others = [b"", b"hello, this is not RTP", bytes.fromhex("80c90001 00000007")]
    assert carried([*others, PACKETS[0]], loss=1)[0] == others


def test_bit_errors_spare_the_header_and_key_presses():
    extended = [b"\x90" + packet[1:12] + b"\xbe\xde\0\0" + packet[12:] for packet in PACKETS[:500]]
    press = bytes(RtpPacket(101, 500, 0, 7, b"\x01\x8a\x03\x20"))
    (*arrived, last), report = carried([*extended, press], bit_errors=0.02)
    assert [packet[:16] for packet in arrived] == [packet[:16] for packet in extended] and last == press
    flipped = sum(1280 - int.from_bytes(packet[16:]).bit_count() for packet in arrived)
    assert flipped == report.flipped_bits == pytest.approx(0.02 * 1280 * 500, rel=0.05)


@pytest.mark.parametrize("codec", ["pcmu", "pcma", "l16", "g722", "opus"])
def test_noise_reaches_packets_in_their_own_codec(codec):
    sent = [packet.data for packet in Packetizer(Sending(codec=codec)).push(TONE)]
    arrived, report = carried(sent, noise="shots", noise_rate=0.25, sinr_db=0)
    assert [packet[:12] for packet in arrived] == [packet[:12] for packet in sent]
    heard = CODECS[codec].decoder().decode([packet[12:] for packet in arrived])
    assert heard.var() / TONE.var() == pytest.approx(2, rel=0.3)
    assert report.snr_db == pytest.approx(0, abs=0.5)


def test_redundant_copies_carry_the_same_noise():
    sent = [packet.data for packet in Packetizer(Sending(redundancy=1)).push(TONE)]
    arrived = [
        read_media(parse_packet(packet), PAYLOAD_TYPES) for packet in carried(sent, noise="impulses")[0]
    ]
    assert [m.copies[0].packet.payload for m in arrived[1:]] == [m.packet.payload for m in arrived[:-1]]
    assert arrived[9].packet.payload != sent[9][-160:]


def test_an_unknown_codec_is_carried_and_reported_as_untouched():
    g729 = [bytes(RtpPacket(18, n, 160 * n, 7, bytes(20))) for n in range(9)]
    arrived, report = carried(g729, noise="bursts")
    assert arrived == g729 and "9 left without noise" in str(report)
