"""SIP dialogs and SDP offers, without sockets or a clock."""

from contextlib import suppress

import pytest

from clearline.errors import ClearlineError
from clearline.mrcp.framing import read_datagram
from clearline.mrcp.sip import SipMessage, parameter
from clearline.rtp.sdp import parse_sdp, write_sdp
from clearline_server.protocols.mrcp.agent import Agent, Peer, reply_port
from clearline_server.protocols.mrcp.offers import answer, capabilities, read_offer
from tests.mrcp.support import mutants

OFFER = """v=0
c=IN IP4 127.0.0.1
m=application 9 TCP/MRCPv2 1
a=setup:active
a=connection:existing
a=resource:speechrecog
a=cmid:1
m=audio 4000 RTP/AVP 97 8 0 101
a=rtpmap:97 PCMU/16000
a=rtpmap:101 telephone-event/8000
a=sendonly
a=ptime:20
a=mid:1
"""


def request(method, sequence=1, tag="", body="", more="", branch=None):
    return f"""{method} sip:x@127.0.0.1 SIP/2.0
v: SIP/2.0/UDP 127.0.0.1:5070;rport;branch=z9hG4bK{branch or sequence}, SIP/2.0/UDP first.invalid
f: "A; B" <sip:a@127.0.0.1;tag=no>;tag=theirs
t: <sip:x@127.0.0.1>{tag and ";tag=" + tag}
i: call
CSeq: {sequence} {method}
m: <sip:a@127.0.0.1:5070>
Record-Route: <sip:proxy.invalid;lr>
{more}c: application/sdp

{body}""".encode()


class Rig:
    """The agent's exchange, and each of its calls."""

    def __init__(self):
        self.agent, self.sent, self.accepted, self.closed, self.now = Agent(self), [], 0, [], 0
        self.peer = Peer(self.note, "UDP", "127.0.0.1", 6000, "127.0.0.1", ("127.0.0.1", 8060))
        self.close, self.refused = self.closed.append, lambda error: None

    def note(self, data):
        self.sent.append(SipMessage.of(read_datagram(data)))

    def accept(self, peer, hang_up):
        self.accepted, self.hang_up = self.accepted + 1, hang_up
        return self

    def answer(self, offer):
        return write_sdp("127.0.0.1", answer(read_offer(parse_sdp(offer), True), "id@speechrecog", 8060, 2))

    def describe(self, peer):
        return write_sdp("127.0.0.1", capabilities())

    def take(self, data):
        self.sent.clear()
        self.agent.receive(SipMessage.of(read_datagram(data)), self.peer)
        return self.sent[0] if self.sent else None

    def call(self):
        tag = parameter(self.take(request("INVITE", body=OFFER)).headers["To"], "tag")
        self.take(request("ACK", tag=tag))
        return tag

    def wait(self, seconds):
        self.sent.clear()
        for _ in range(4 * seconds):
            self.now += 0.25
            self.agent.tick(self.now)
        return [(message.method, message.status) for message in self.sent]


@pytest.fixture
def rig():
    return Rig()


def test_the_answer_keeps_the_offers_order_and_refuses_other_resources(rig):
    offer = OFFER + "m=application 9 TCP/MRCPv2 1\na=resource:speechsynth\n"
    response = rig.take(request("INVITE", body=offer))
    control, audio, synthesis = parse_sdp(response.body)
    assert (control.port, audio.port, synthesis.port) == (8060, 2, 0)
    assert dict(control.attributes) == {
        "setup": "passive",
        "connection": "existing",
        "channel": "id@speechrecog",
        "cmid": "1",
    }
    assert (audio.formats, audio.direction, audio.attribute("mid")) == (["8", "101"], "recvonly", "1")
    assert ";rport=6000;" in response.via and response.headers["Via"].endswith("first.invalid")


@pytest.mark.parametrize(("old", "new"), [("8 0 ", ""), ("RTP/AVP", "RTP/SAVP"), ("TCP/", "TCP/TLS/")])
def test_an_offer_that_we_cannot_serve_is_refused_with_the_reason(rig, old, new):
    response = rig.take(request("INVITE", body=OFFER.replace(old, new)))
    assert (response.status, rig.closed) == (488, ["not-acceptable"]) and "399 " in response.headers[
        "Warning"
    ]


def test_repeated_requests_get_the_same_answer_and_do_nothing(rig):
    invite = request("INVITE", body=OFFER)
    response = rig.take(invite)
    assert bytes(response) == bytes(rig.take(invite))
    assert rig.take(request("CANCEL")).status == 200
    assert rig.take(request("INVITE", body=OFFER, branch="forked")).status == 482
    bye = request("BYE", 2, parameter(response.headers["To"], "tag"))
    assert [rig.take(bye).status, rig.take(bye).status] == [200, 200]
    assert (rig.accepted, rig.closed, rig.wait(40)) == (1, ["completed"], [])


def test_an_answer_is_repeated_until_its_ack_and_without_one_the_call_ends(rig):
    rig.take(request("INVITE", body=OFFER))
    assert rig.wait(31) == [("INVITE", 200)] * 9 and not rig.closed
    assert rig.wait(1)[-1] == ("BYE", 0) and rig.closed == ["disconnected"]
    assert rig.wait(40) == [("BYE", 0)] * 10 and not rig.wait(40)


def test_our_bye_follows_the_dialog_and_stops_once_it_is_answered(rig):
    tag = rig.call()
    assert not rig.wait(40)
    rig.hang_up("idle")
    (bye,) = rig.sent
    assert (bye.target, bye.headers["Route"]) == ("sip:a@127.0.0.1:5070", "<sip:proxy.invalid;lr>")
    assert [parameter(bye.headers[name], "tag") for name in ("From", "To")] == [tag, "theirs"]
    rig.take(bytes(bye.reply(200, "")))
    assert not rig.wait(40)


def test_bad_requests_leave_the_call_as_it_was(rig):
    tag = rig.call()
    for data, status in [
        (request("BYE", 2, "wrong"), 481),
        (request("INVITE", 3, tag, OFFER.replace("8 0 ", "")), 488),
        (request("INVITE", 1, tag, OFFER, branch="stale"), 500),
        (request("INVITE", 4, tag, OFFER, "Require: 100rel\n"), 420),
        (request("REFER", 5, tag), 405),
        (request("OPTIONS", 6, tag), 200),
        (request("INVITE", 7, tag, OFFER), 200),
    ]:
        assert rig.take(data).status == status
    assert (rig.accepted, rig.closed) == (1, [])


def test_options_lists_the_resource_and_codecs(rig):
    control, audio = parse_sdp(rig.take(request("OPTIONS")).body)
    assert control.attribute("resource") == "speechrecog"
    assert {"pcmu", "pcma", "g722", "dtmf"} <= set(audio.payload_types().values())


def test_a_reply_goes_to_the_port_in_via_unless_rport_is_asked_for():
    plain, asking = (request("BYE").replace(b";rport", kept) for kept in (b"", b";rport"))
    assert [reply_port(SipMessage.of(read_datagram(one)), 6000) for one in (plain, asking)] == [5070, 6000]


def test_damaged_invites_get_one_readable_answer_and_leave_nothing_behind():
    statuses = set()
    for mutant in mutants(request("INVITE", body=OFFER), 2000):
        with suppress(ClearlineError):
            message, rig = SipMessage.of(read_datagram(mutant)), Rig()
            assert 0 < reply_port(message, 1) < 65536
            rig.peer = rig.peer._replace(send=rig.sent.append)
            rig.agent.receive(message, rig.peer)
            rig.agent.hang_up_all("shutdown")
            assert len(rig.closed) == rig.accepted
            statuses.add(int(rig.sent[0].split()[1]))
            assert len(rig.sent) == 1 + rig.closed.count("shutdown")
    assert statuses - {481} == {200, 400, 415, 488}  # an edit seldom puts a tag in To
