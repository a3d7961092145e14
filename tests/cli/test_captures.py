import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from dpkt import ip, pcapng

from clearline import transcribe
from clearline.errors import ClearlineError
from clearline.rtp.packet import RtpPacket
from clearline.rtp.payloads import parse_payload_types
from clearline.sample import SAMPLE_TEXT
from clearline_channel import Channel, LinkSettings
from clearline_channel.link import Link
from clearline_client import Sending
from clearline_client.packetizer import Packetizer
from tests.core.calling import PAUSE, SPEECH, packets
from tests.core.capturing import CALLEE, CALLER, captured, datagram, on_ethernet, timed

SIPP = Path("/usr/share/sip-tester")
CALL = timed(packets(SPEECH))
SIP = ("192.0.2.2", 5060), ("192.0.2.1", 5060)


@pytest.fixture
def save(tmp_path):
    def write(data, name="call.pcap"):
        (path := tmp_path / name).write_bytes(data if isinstance(data, bytes) else captured(data))
        return path

    return write


def heard(path):
    return [(final.track, final.status, final.text) for final in transcribe(path, model="neural").finals]


def described(media, *attributes, padding=0):
    lines = ["SIP/2.0 200 OK", "Call-ID: a", "Subject: " + "x" * padding, "", "v=0", "c=IN IP4 192.0.2.2"]
    return datagram("\r\n".join([*lines, f"m={media}", *attributes, ""]).encode(), *SIP)


def numbered(payload, payload_type=0, count=100, *ends):
    each = (bytes(RtpPacket(payload_type, 65500 + n, 160 * n, 7, payload)) for n in range(count))
    return timed(((packet, 0.02) for packet in each), 0, *ends)


@pytest.mark.skipif(not SIPP.is_dir(), reason="needs sipp's captures, from Debian's sip-tester")
def test_sipps_captures_give_their_keys():
    for name, key in {**{str(n): str(n) for n in range(10)}, "star": "*", "pound": "#"}.items():
        path = SIPP / f"dtmf_2833_{name}.pcap"
        (final,) = transcribe(path, model="neural", dtmf_terminator="").finals
        assert final.mode == "dtmf" and (final.value if key.isdigit() else final.text) == key


@pytest.mark.parametrize(
    "settings",
    [
        {"nano": True},
        {"writer": pcapng.Writer},
        {"linktype": 101, "frame": bytes},
        {"linktype": 113, "frame": lambda packet: bytes(14) + b"\x08\0" + bytes(packet)},
        {"frame": lambda packet: bytes(12) + b"\x81\0\0\5" + on_ethernet(packet)[12:] + b"FCS!"},
    ],
)
def test_each_way_of_saving_a_call(save, settings):
    assert heard(save(captured(CALL, **settings))) == [(0, "match", SAMPLE_TEXT)]


def test_interfaces_of_different_kinds_in_one_file(save):
    halves = captured(CALL[:99], pcapng.Writer), captured(CALL[99:], pcapng.Writer, bytes, linktype=101)
    assert heard(save(b"".join(halves))) == [(0, "match", SAMPLE_TEXT)]


def test_each_stream_is_a_track_and_a_bad_one_costs_the_others_nothing(save, clearline):
    keys = Packetizer(Sending(), parse_payload_types("100=dtmf")).press("42#")
    others = timed(keys, 0.5, ("2001:db8::1", 4000), ("2001:db8::2", 4002))
    others += numbered(bytes(24), 4, 9, CALLEE, CALLER)
    others += [(n / 10, datagram(b"\x80\1\1\0" + bytes(20), CALLER, ("192.0.2.9", 53))) for n in range(9)]
    path = save(CALL + others)
    status, out, err = clearline("transcribe", path, "--model", "neural")
    assert (status, out) == (1, f"[track 2] 42 [track 0] {SAMPLE_TEXT}\n")
    assert "track 1, 192.0.2.2:50000 to 192.0.2.1:40000: payload type 4 is G.723" in err
    streams = json.loads(clearline("transcribe", path, "--model", "neural", "--json").out)["streams"]
    assert [stream["payloads"] for stream in streams] == [["pcmu"], [], ["dtmf"]]
    assert (streams[2]["source"], streams[2]["start"]) == ("[2001:db8::1]:4000", 0.5)


def test_sdp_names_the_codec_even_from_two_fragments(save):
    call = timed(Packetizer(Sending(codec="pcma"), {97: "pcma"}).push(SPEECH, flush=True), 1)
    with pytest.raises(ClearlineError, match="97 fits no known codec and has no SDP"):
        heard(save(call))
    whole = described("audio 50000 RTP/AVP 97", "a=rtpmap:97 PCMA/8000", padding=1400)
    data, same = bytes(whole.data), {"src": whole.src, "dst": whole.dst, "p": 17, "id": 9}
    first, second = ip.IP(data=data[:1480], **same), ip.IP(data=data[1480:], **same)
    first.mf, second.offset = 1, 1480 // 8
    assert heard(save([(0, first), (0.1, second), *call])) == [(0, "match", SAMPLE_TEXT)]


def test_disorder_is_mended_and_loss_is_counted(save):
    rng = np.random.default_rng(0)
    arrived = [(time + rng.uniform(0, 0.08), packet) for time, packet in CALL[:50] + CALL[52:] + CALL[70:73]]
    (final,) = transcribe(save(arrived), model="neural").finals
    assert (final.text, final.channel.lost, final.channel.duplicate) == (SAMPLE_TEXT, 2, 3)


def test_a_gap_at_a_change_of_source_is_loss_but_a_later_call_is_its_own(save):
    first, rest = packets(SPEECH[:11200]), packets(SPEECH[20000:], PAUSE)
    found = heard(save(timed(first) + timed(rest, 2.5) + timed(packets(SPEECH), 100)))
    assert [final[:2] for final in found] == [(0, "no-match"), (1, "match")]


def test_a_stall_is_heard_as_a_server_would_hear_it(save):
    stalled = CALL[:80] + [(max(time, 6.0), packet) for time, packet in CALL[80:]]
    assert {status for _, status, _ in heard(save(stalled))} == {"no-match"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (captured(CALL)[:-9], "truncated after"),
        (captured(CALL)[:10], "truncated after 0"),
        (captured(CALL, pcapng.Writer)[:-9], "truncated after"),
        (captured(CALL)[:24] + b"\xff" * 99, "damaged"),
        (captured([(0, described("audio 50000 RTP/AVP 0"))]), "no RTP"),
        (captured([(-1, described("video 50000 RTP/AVP 0")), *CALL]), "no RTP audio"),
        (captured([(-1, described("audio 50000 RTP/SAVP 0")), *CALL]), "SRTP"),
        (captured(numbered(bytes(170))), "it is SRTP"),
        (captured(CALL, frame=lambda packet: on_ethernet(packet)[:96]), "only the start of each packet"),
        (gzip.compress(captured(CALL)), "gunzip"),
        (captured(CALL, linktype=127), "link type 127"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_capture_is_named(save, clearline, data, cause):
    status, out, err = clearline("transcribe", save(data), "--model", "neural")
    assert (status, out) == (1, "") and "call.pcap" in err and cause in err


def test_a_compressed_capture_is_named_as_a_trace_too(save):
    with pytest.raises(ClearlineError, match="gunzip"):
        Channel(LinkSettings(trace=save(gzip.compress(captured(CALL))))).degrade(SPEECH)


@pytest.mark.parametrize("writer", [{}, {"writer": pcapng.Writer}])
def test_any_damage_to_the_file_gives_a_result_or_a_message(save, writer):
    rng, whole = np.random.default_rng(0), captured(numbered(bytes(8), count=8), **writer)
    for _ in range(40):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.integers(4, len(data), 3)] = rng.integers(256, size=3)
        path = save(data.tobytes())
        try:
            assert heard(path) and Link(LinkSettings(trace=path))
        except ClearlineError as error:
            assert error.code == "bad-capture"


def test_a_capture_is_a_trace_of_loss_and_delay(save):
    sent = numbered(bytes(170))  # encrypted, which does not matter
    delays = {20: 0.05, 40: 0.5} | {n: 0.02 * (90 - n) for n in range(70, 90)}
    arrived = [(time + delays.get(n, 0), packet) for n, (time, packet) in enumerate(sent) if n not in (5, 6)]
    path = save(numbered(bytes(160), 0, 200, CALLEE, CALLER) + arrived)

    link = Link(LinkSettings(trace=path))
    order = [data for _, packet in sent for data in link.send(packet.data.data)] + link.drain()
    numbers = [(int.from_bytes(data[2:4]) - 65500) % 65536 for data in order]
    assert numbers[:7] == [0, 1, 2, 3, 4, 7, 8] and numbers[18:21] == [21, 22, 20]
    for settings, lost in (({}, [5, 6, 40]), ({"trace_track": 0}, [])):
        (channel := Channel(trace=path, **settings)).degrade(SPEECH[:16000])
        assert np.flatnonzero(channel.lost_packets).tolist() == lost
    with pytest.raises(ClearlineError, match="no track 2"):
        Channel(trace=path, trace_track=2)
