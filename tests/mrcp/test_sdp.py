import pytest

from clearline.codecs import CODECS
from clearline.errors import ClearlineError
from clearline.rtp.sdp import Section, encoding_of, parse_sdp, write_sdp

DESCRIPTION = b"""v=0
c=IN IP4 192.0.2.1
a=sendonly
m=audio 4000 RTP/AVP 97 8 96 98 99 101
a=rtpmap:97 PCMU/16000
a=rtpmap:96 l16/8000
a=rtpmap:98 L16/16000/2
a=rtpmap:99 L16/16000
a=rtpmap:101 telephone-event/8000
m=audio 4002/2 RTP/AVP 0
c=IN IP6 2001:db8::1
a=inactive
"""


def test_sections_inherit_the_address_and_direction():
    found = [(one.host, one.port, one.direction) for one in parse_sdp(DESCRIPTION)]
    assert found == [("192.0.2.1", 4000, "sendonly"), ("2001:db8::1", 4002, "inactive")]


def test_a_codec_at_another_rate_or_in_stereo_is_not_ours():
    assert parse_sdp(DESCRIPTION)[0].payload_types() == {8: "pcma", 96: "l16", 99: "l16/16000", 101: "dtmf"}


@pytest.mark.parametrize("name", CODECS)
def test_each_codec_is_read_as_it_is_written(name):
    section = Section("audio", 2, "RTP/AVP", ["100"], [("rtpmap", f"100 {encoding_of(name)}")])
    assert parse_sdp(write_sdp("::1", [section]))[0].payload_types() == {100: name}


@pytest.mark.parametrize("body", [b"m=audio", b"m=audio 70000 RTP/AVP 0", b"m=audio 2 RTP/AVP 0\n" * 33])
def test_bad_sections_are_refused(body):
    with pytest.raises(ClearlineError, match="m= line"):
        parse_sdp(body)
