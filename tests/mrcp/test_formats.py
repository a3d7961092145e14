"""SIP, MRCP and NLSML as bytes. Damaged input gives a result or a ClearlineError, and nothing else."""

import random
from contextlib import suppress
from itertools import pairwise

import pytest

from clearline.errors import ClearlineError
from clearline.mrcp.framing import LONGEST_HEAD, Frame, FrameReader, Headers, TooLarge, read_datagram
from clearline.mrcp.message import CHANNEL, Cause, MrcpMessage, read_ours, write_ours
from clearline.mrcp.nlsml import Interpretation, read_interpretations, write_matches
from clearline.mrcp.outcome import Cited, completion, failure, final_of
from clearline.results import Alternative, Final
from tests.mrcp.support import mutants

REQUEST = MrcpMessage(7, Headers([(CHANNEL, "a@speechrecog")]), b"digits", "RECOGNIZE")
GRAMMARS = [Cited("session:menu", "a|b"), Cited("builtin:grammar/boolean", "builtin:grammar/boolean")]
MATCH = Final(
    status="match",
    text="a <b> & c",
    value={"list": ["1", {"not a name": "</instance>"}], "empty": []},
    grammar=0,
    confidence=0.9,
    reason="silence",
    time=1.5,
    alternatives=[Alternative(text="yeah", value="yes", confidence=0.05, grammar=1)],
    channel={"received": 70, "lost": 5},
)


def read(data):
    return MrcpMessage.of(read_datagram(bytes(data)))


def test_the_length_counts_every_byte_even_where_it_gains_a_digit():
    for size in range(1100):
        data = bytes(MrcpMessage(1, Headers(), b"x" * size, "STOP"))
        assert int(data.split()[1]) == len(data)


def test_leading_zeros_bare_line_feeds_and_folded_headers_are_read():
    message = read(b"MRCP/2.0 0000090 recognize 12\nchannel-identifier:a\nX: one\n\ttwo\n\n")
    assert (message.name, message.id) == ("RECOGNIZE", 12)
    assert (message.headers[CHANNEL], message.headers["x"]) == ("a", "one two")


def test_a_stream_gives_the_same_messages_however_it_is_cut():
    large = MrcpMessage(8, Headers(), b"\r\n\r\n" * 300, "DEFINE-GRAMMAR")
    data, chance = bytes(REQUEST) + b"\r\n\r\n" + bytes(large) + bytes(REQUEST.reply(200)), random.Random(0)
    for _ in range(200):
        cuts, reader = sorted(chance.sample(range(len(data)), chance.choice([0, 3, 400]))), FrameReader(1000)
        first, second, third = (f for a, b in pairwise([0, *cuts, None]) for f in reader.push(data[a:b]))
        assert (first.body, type(second), MrcpMessage.of(third).status) == (b"digits", TooLarge, 200)


@pytest.mark.parametrize(
    "data",
    [b"x" * LONGEST_HEAD, b"x\nno colon\n\n", b"x\nl: -1\n\n", b"x\nl: 1\nContent-Length: 2\n\n"],
    ids=["endless", "no colon", "negative length", "two lengths"],
)
def test_a_stream_that_cannot_be_framed_is_refused(data):
    with pytest.raises(ClearlineError):
        list(FrameReader(1000).push(data))


def test_text_cannot_leave_its_header():
    ours = {"pronunciations": 'a = b; c = "d\\"', "model": "neural"}
    given = [write_ours(ours), ("X", "a\r\nY: b"), *failure(Cause.ERROR, '"\r\nY: é' * 999)]
    reply = REQUEST.reply(407, given)
    assert read_ours(headers := read(reply).headers) == ours and not headers["Y"]
    assert len(bytes(reply)) < 1000


def test_a_final_comes_back_as_it_was_sent():
    event = read(completion(REQUEST, MATCH, GRAMMARS))
    assert final_of(event, GRAMMARS) == MATCH
    assert event.headers["Completion-Cause"] == "000 success" and b"<instance>true<" in event.body


@pytest.mark.parametrize(
    ("status", "reason", "cause"),
    [("no-match", "silence", "001"), ("no-match", "max-speech", "015"), ("no-input", "no-input", "002")],
)
def test_a_rejected_guess_is_not_sent(status, reason, cause):
    event = completion(REQUEST, MATCH.model_copy(update={"status": status, "reason": reason}), GRAMMARS)
    assert event.headers["Completion-Cause"].startswith(cause)
    assert read_interpretations(event.body) == [Interpretation("", "", "", 0, "speech")]


def test_characters_that_xml_forbids_are_replaced():
    body = write_matches([Interpretation('"\x00', "\ud800", "a\x1b", 1, "speech")])
    assert read_interpretations(body)[0][:3] == ('"\ufffd', "\ufffd", "a\ufffd")


def test_another_engines_result_is_read():
    body = b'<result grammar="g"><interpretation confidence="97"><input>one</input></interpretation></result>'
    assert read_interpretations(body) == [Interpretation("g", "one", "one", 0.97, "speech")]


def test_damaged_events():
    data, finals = bytes(completion(REQUEST, MATCH, GRAMMARS)), []
    for mutant in mutants(data, 3000):
        with suppress(ClearlineError):
            for frame in FrameReader(2000).push(mutant + b" " * 50):
                finals += [final_of(MrcpMessage.of(frame), GRAMMARS)] if isinstance(frame, Frame) else []
    assert len(finals) > 100
