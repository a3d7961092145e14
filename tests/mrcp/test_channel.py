"""The recogniser's requests, headers and grammars, without sockets or audio."""

import asyncio
from contextlib import suppress

import numpy as np
import pytest

from clearline.errors import ClearlineError
from clearline.grammar import compile_grammar
from clearline.mrcp.framing import Headers, read_datagram
from clearline.mrcp.message import MrcpMessage
from clearline.mrcp.nlsml import read_interpretations
from clearline.options import Options, validated
from clearline.results import Alternative, Final, SpeechStart
from clearline.rtp.dtmf import TelephoneEvent
from clearline.rtp.packet import RtpPacket
from clearline.rtp.payloads import PAYLOAD_TYPES
from clearline_client import Sending
from clearline_client.packetizer import Packetizer
from clearline_server.protocols.mrcp.between import RecentAudio, TypeAhead
from clearline_server.protocols.mrcp.channel import Channel
from tests.mrcp.support import mutants

LIST = "Content-Type: text/uri-list"
DIGITS = f"{LIST}\n\nbuiltin:grammar/digits"
RULES = "#ABNF 1.0; root $a; $a = one | two;"
PARTS = f"""Content-Type: multipart/mixed; boundary="break"

--break
Content-Type: text/grammar-ref-list

<builtin:dtmf/digits?language=en-US;length=4>;weight="0.5"
--break
Content-Type: application/srgs; charset=utf-8
Content-Id: <menu>

{RULES}
--break--"""
MATCH = Final(status="match", text="one", value="1", reason="silence", time=1)


class Rig:
    """A channel's line."""

    def __init__(self):
        self.channel, self.sent, self.running, self.count = Channel(self, self.fetch), [], None, 0
        self.send = self.sent.append

    async def fetch(self, uri):
        return Headers(), RULES.encode()

    async def prepare(self, options, language):
        compile_grammar((options := validated(Options, options)).grammar)
        return options

    def listen(self, recognition):
        self.running = recognition

    def ask(self, name, rest=""):
        self.count += 1
        frame = read_datagram(f"MRCP/2.0 0 {name} {self.count}\n{rest}\n\n".encode())
        self.sent.clear()
        asyncio.run(self.channel.obey(MrcpMessage.of(frame._replace(body=frame.body.strip()))))
        return self.sent[-1]

    def hear(self, *events):
        self.sent.clear()
        for event in events:
            self.channel.hear(event)
        return [(one.id, one.headers["Completion-Cause"][:3] or one.name) for one in self.sent]


@pytest.fixture
def rig():
    return Rig()


def test_a_requests_headers_outrank_the_sessions_and_do_not_last(rig):
    assert rig.ask("SET-PARAMS", "No-Input-Timeout: 15000\nConfidence-Threshold: .5").status == 200
    assert rig.ask("SET-PARAMS", "Sensitivity-Level: 0.5").status == 201
    rig.ask("RECOGNIZE", f"Confidence-Threshold: 0.9\nN-Best-List-Length: 3\nDTMF-Term-Timeout: 0\n{DIGITS}")
    options = rig.running.choice
    assert (options.no_input_ms, options.threshold) == (15000, 0.9)
    assert (options.alternatives, options.dtmf_complete_ms) == (2, 40)
    assert rig.ask("GET-PARAMS", "Confidence-Threshold:").headers["Confidence-Threshold"] == ".5"


def test_a_speech_timer_of_zero_does_not_end_an_answer_at_its_first_pause(rig):
    rig.ask("RECOGNIZE", f"Speech-Complete-Timeout: 0\nSpeech-Incomplete-Timeout: 0\n{DIGITS}")
    assert (rig.running.choice.complete_ms, rig.running.choice.incomplete_ms) == (800, 2000)


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ("Confidence-Threshold: 50", 404),
        ("Recognition-Mode: hotword", 409),
        ("Vendor-Specific-Parameters: clearline.modle=x", 409),
    ],
)
def test_a_bad_header_is_named_and_changes_nothing(rig, header, status):
    response = rig.ask("SET-PARAMS", f"No-Input-Timeout: 1\n{header}")
    assert (response.status, ": ".join(response.headers.pairs[-1])) == (status, header)
    assert rig.ask("GET-PARAMS").headers["No-Input-Timeout"] == "10000"


def test_grammars_are_defined_cited_and_forgotten(rig):
    assert rig.ask("DEFINE-GRAMMAR", DIGITS).status == 406
    assert rig.ask("DEFINE-GRAMMAR", f"Content-Id: <both>\n{PARTS}").status == 200
    cite = f"{LIST}\n\n# a comment\nsession:both\r\nhttp://grammars.invalid/a"
    assert rig.ask("RECOGNIZE", cite).state == "IN-PROGRESS"
    assert [one.uri for one in rig.running.grammars] == [*["session:both"] * 2, "http://grammars.invalid/a"]
    assert compile_grammar(rig.running.choice.grammar).keyed("1234").value == "1234"
    assert rig.ask("DEFINE-GRAMMAR", "Content-Id: both").status == 402
    rig.ask("STOP")
    assert rig.ask("DEFINE-GRAMMAR", "Content-Id: both").status == 200
    assert rig.ask("RECOGNIZE", cite).headers["Completion-Cause"].startswith("004")


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("", "004"),
        (f"{LIST}\n\nfile:///grammar.grxml", "004"),
        ("Content-Type: application/x-nuance-gsl\n\n[yes no]", "004"),
        (f"{LIST}\n\nbuiltin:grammar/zipcode", "005"),
        ("Content-Type: application/srgs+xml\n\nyes", "005"),
        (f"Content-Type: application/srgs\n\n{RULES[:-1]}", "005"),
    ],
)
def test_a_bad_grammar_fails_with_its_cause(rig, rest, cause):
    response = rig.ask("RECOGNIZE", rest)
    assert (response.status, response.headers["Completion-Cause"][:3]) == (407, cause)
    assert response.headers["Completion-Reason"] and not rig.running


def test_queued_recognitions_run_until_one_fails(rig):
    assert [rig.ask("RECOGNIZE", DIGITS).state for _ in range(3)] == ["IN-PROGRESS", "PENDING", "PENDING"]
    start = SpeechStart(time=0)
    assert rig.hear(start, start, MATCH) == [(1, "START-OF-INPUT"), (1, "000")]
    assert rig.hear(Final(status="no-input", reason="no-input", time=1)) == [(2, "002"), (3, "011")]
    assert not rig.running


@pytest.mark.parametrize(("threshold", "listed"), [(0.5, ["1"]), (0.3, ["1", "9"]), (0, ["1", "9", "5"])])
def test_the_n_best_list_holds_only_what_reaches_the_threshold(rig, threshold, listed):
    others = [Alternative(text="", value=value, confidence=c) for value, c in {"9": 0.3, "5": 0.1}.items()]
    rig.ask("RECOGNIZE", f"Confidence-Threshold: {threshold}\nN-Best-List-Length: 3\n{DIGITS}")
    rig.hear(MATCH.model_copy(update={"confidence": 0.6, "alternatives": others}))
    assert [one.value for one in read_interpretations(rig.sent[0].body)] == listed


def test_cancelling_and_stopping(rig):
    rig.ask("RECOGNIZE", f"Cancel-If-Queue: true\n{DIGITS}")
    assert rig.ask("RECOGNIZE", DIGITS).state == "IN-PROGRESS"
    assert rig.sent[0].headers["Completion-Cause"] == "011 cancelled"
    rig.ask("RECOGNIZE", DIGITS)
    assert rig.ask("STOP", "Active-Request-Id-List: 2").headers["Active-Request-Id-List"] == "2"
    assert rig.running.request.id == 3
    assert rig.ask("STOP").headers["Active-Request-Id-List"] == "3" and len(rig.sent) == 1
    assert [rig.ask(name).status for name in ("STOP", "START-INPUT-TIMERS", "SPEAK")] == [200, 200, 401]


def test_a_key_belongs_to_the_question_during_which_it_went_down():
    keys, types = TypeAhead(), {101: "dtmf"}

    def passes(code, ended, is_listening):
        packet = RtpPacket(101, 0, 1000 * code, 0, bytes(TelephoneEvent(code, ended, 160)))
        return keys.passes(bytes(packet), types, code, is_listening)

    assert not any([passes(1, True, False), passes(2, False, False)])
    assert keys.take(since=1.5) == ["2"]
    assert [passes(2, True, True), passes(3, False, True)] == [False, True]


@pytest.mark.parametrize("codec", ["pcma", "g722", "opus", "gsm"])
def test_recent_audio_is_the_last_two_seconds_whatever_else_came(codec):
    recent, sender = RecentAudio(), Packetizer(Sending(codec=codec))
    tone = np.sin(np.arange(40_000, dtype=np.float32) / 4) / 4
    for data, _ in [*sender.push(tone), *sender.press("1"), (b"\x80junk", 0)]:
        recent.keep(data or b"", 0)
    samples = recent.samples(PAYLOAD_TYPES, 0.5)
    assert len(samples) == 20_000 and samples[8000:16000].std() > 0.1 and not samples[16000:].any()
    assert not len(recent.samples(PAYLOAD_TYPES, 2.1))


@pytest.mark.parametrize("rest", [PARTS, f"{LIST}\n\nbuiltin:grammar/digits?length=4\nsession:a"])
def test_each_damaged_request_gets_exactly_one_response(rest):
    head = "MRCP/2.0 0 RECOGNIZE 1\nConfidence-Threshold: 0.5\nNo-Input-Timeout: 50\nContent-Id: b\n"
    head += 'Vendor-Specific-Parameters: clearline.model=neural;clearline.pronunciations="a = b"\n'

    async def answers():
        for mutant in mutants((head + rest).encode(), 600):
            request = None
            with suppress(ClearlineError):
                request = MrcpMessage.of(read_datagram(mutant))
            if request:
                await (rig := Rig()).channel.obey(request)
                (response,) = rig.sent
                yield MrcpMessage.of(read_datagram(bytes(response))).status

    async def statuses():
        return {status async for status in answers()}

    assert asyncio.run(statuses()) >= {401, 404, 407, 409}
