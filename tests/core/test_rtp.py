from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clearline.addresses import host_and_port, http_base, websocket_base
from clearline.errors import ClearlineError
from clearline.rtp.dtmf import TelephoneEvent
from clearline.rtp.packet import RtpPacket, parse_packet
from clearline.rtp.payloads import PAYLOAD_TYPES, parse_payload_types, payload_type, read_media
from clearline.rtp.redundancy import Block, pack_blocks, parse_blocks
from clearline.rtp.serial import sequence_step, timestamp_step

seeded = settings(derandomize=True, deadline=None)
words = st.integers(0, 2**32 - 1)
packets = st.builds(
    RtpPacket,
    st.sampled_from(list(PAYLOAD_TYPES)),
    st.integers(0, 65535),
    words,
    words,
    st.binary(),
    st.booleans(),
)
blocks = st.builds(Block, st.integers(0, 127), st.integers(0, 16383), st.binary(max_size=1023))


@seeded
@given(packets)
def test_a_packet_survives_writing_and_parsing(packet):
    assert parse_packet(bytes(packet)) == packet


def test_sources_extension_and_padding_are_stripped():
    data = bytes.fromhex("b288 0001 000000a0 00000007  00000001 00000002  bede0001 11223344  abcd 000003")
    assert parse_packet(data) == RtpPacket(8, 1, 160, 7, b"\xab\xcd", marker=True)


@pytest.mark.parametrize("data", ["80c90001 00000007", "80c80006" + "00" * 24])
def test_rtcp_is_recognised(data):
    assert parse_packet(bytes.fromhex(data)) is None


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "12 bytes"),
        (b"RIFF" + bytes(40), "version 2"),
        (b"\x8f" + bytes(20), "longer than the packet"),
        (b"\x90" + bytes(11), "longer than the packet"),
        (b"\xa0" + bytes(11) + b"\x09", "longer than the packet"),
        (bytes(RtpPacket(4, 0, 0, 0, b"a")), "payload type 4"),
        (bytes(RtpPacket(0, 0, 0, 0, bytes(8001))), "at most 1 s"),
        (bytes(RtpPacket(96, 0, 0, 0, b"odd")), "even length"),
        (bytes(RtpPacket(101, 0, 0, 0, b"\x01")), "4 bytes"),
        (bytes(RtpPacket(121, 0, 0, 0, b"\x80\x00\x00\x09\x00")), "shorter"),
        (bytes(RtpPacket(121, 0, 0, 0, b"\x79\x00")), "another"),
        (bytes(RtpPacket(121, 0, 0, 0, b"\x80\x00\x00\x00" * 99)), "16 blocks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_packet_is_refused_with_its_cause(data, cause):
    with pytest.raises(ClearlineError, match=cause):
        read_media(parse_packet(data), PAYLOAD_TYPES)


@seeded
@given(st.binary(max_size=40) | packets.map(bytes))
def test_any_bytes_give_media_or_an_error(data):
    with suppress(ClearlineError):
        if packet := parse_packet(data):
            assert 0 <= read_media(packet, PAYLOAD_TYPES).ticks <= 48000


@seeded
@given(st.lists(blocks, max_size=8), blocks)
def test_redundant_blocks_survive_packing(copies, primary):
    both = [*copies, primary._replace(age=0)]
    assert parse_blocks(pack_blocks(both)) == both


def test_redundancy_and_key_presses_have_the_layout_of_their_rfcs():
    assert pack_blocks([Block(7, 160, b"ab"), Block(5, 0, b"c")]) == bytes.fromhex("87028002 05") + b"abc"
    (event,) = TelephoneEvent.parse(bytes.fromhex("0b8a0320"))
    assert (event.key, event.ended, event.duration, bytes(event).hex()) == ("#", True, 800, "0b8a0320")
    assert TelephoneEvent(16, False, 0).key == ""


def test_steps_wrap():
    assert (sequence_step(65535, 2), sequence_step(2, 65535)) == (3, -3)
    assert (timestamp_step(2**32 - 60, 100), timestamp_step(100, 2**32 - 60)) == (160, -160)


def test_payload_types_are_configurable():
    types = parse_payload_types(" 97 = OPUS, 96=telephone-event;")
    assert (types[97], types[96], types[0], payload_type("opus", types)) == ("opus", "dtmf", "pcmu", 97)
    for bad in ("opus", "200=opus", "72=opus", "97=ilbc"):
        with pytest.raises(ClearlineError):
            parse_payload_types(bad)


def test_addresses_are_read_as_people_type_them():
    for url in ("ws://host:1", "http://host:1/", "host:1", " WS://host:1/v1/stream"):
        assert (websocket_base(url), http_base(url)) == ("ws://host:1", "http://host:1")
    assert websocket_base("https://host/asr/") == "wss://host/asr"
    assert (host_and_port(":8001"), host_and_port("[::1]:9")) == (("127.0.0.1", 8001), ("::1", 9))
    for bad in ("", "ftp://host", "ws://host:99999", "ws://host?api_key=secret", "ws://[", "ws://a:secret@b"):
        with pytest.raises(ClearlineError) as caught:
            websocket_base(bad)
        assert "secret" not in caught.value.message
