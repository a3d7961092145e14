import json
import time
from contextlib import ExitStack

import numpy as np
import pytest

from clearline.codecs.g711 import A_LAW
from clearline.rtp.packet import parse_packet
from clearline.sample import SAMPLE_TEXT
from tests.server.support import (
    END,
    SPEECH,
    converse,
    dial,
    heard,
    of_type,
    receive,
    receive_until,
    refusal,
    rest,
    rtp,
    send,
    silence,
)


def words(events):
    return [(w["word"], w["start"], w["end"]) for final in of_type(events, "final") for w in final["words"]]


@pytest.fixture(scope="module")
def alone(server):
    return converse(server, [*rtp(), END])


def test_a_call_gives_partials_then_a_final_and_closes_well(server):
    with dial(server) as socket:
        send(socket, [*rtp(), END])
        events = rest(socket)
    assert socket.close_code == 1000
    assert events[0]["type"] == "speech-start" and of_type(events, "partial")
    final = events[-1]
    assert (final["status"], final["text"], final["value"]) == ("match", SAMPLE_TEXT, "41592608")
    assert final["channel"]["received"] == len(rtp())


def test_the_final_counts_lost_and_repeated_packets(server):
    packets = rtp()
    arrived = [*packets[:100], packets[99], packets[101], packets[100], *packets[104:]]
    (final,) = of_type(converse(server, [*arrived, END]), "final")
    assert (final["text"], final["channel"]["lost"], final["channel"]["duplicate"]) == (SAMPLE_TEXT, 2, 1)


def test_a_stall_and_catch_up_changes_nothing(server, alone):
    with dial(server) as socket:
        send(socket, rtp()[:95])
        time.sleep(1)
        send(socket, [*rtp()[95:], END])
        assert words(rest(socket)) == words(alone)


def test_calls_that_trickle_together_get_the_answers_that_they_get_alone(server, alone):
    with ExitStack() as stack:
        sockets = [stack.enter_context(dial(server)) for _ in range(20)]
        for number, packet in enumerate(rtp()):
            for socket in sockets:
                socket.send(packet)
            time.sleep(0.02 * (number % 8 == 0))
        for socket in sockets:
            socket.send(END)
        assert all(words(rest(socket)) == words(alone) for socket in sockets)


def test_a_fast_sender_that_reads_only_at_the_end_loses_nothing(server):
    events = converse(server, [*rtp(np.tile(np.concatenate([SPEECH, silence(3)]), 12)), END])
    assert heard(events) == " ".join([SAMPLE_TEXT] * 12)
    assert not of_type(events, "error")


def test_a_muted_caller_times_out_once_with_no_packets(server):
    with dial(server, "/v1/stream?no_input_ms=300") as socket:
        assert receive(socket)["status"] == "no-input"
        time.sleep(0.7)
        socket.send(END)
        assert rest(socket) == []


def test_a_held_timer_runs_from_start_timers(server):
    packets = rtp(silence(6))
    messages = [*packets[:150], '{"type": "start-timers"}', *packets[150:], END]
    (final,) = converse(server, messages, "/v1/stream?no_input_ms=1000&hold_timers=true")
    assert final["reason"] == "no-input" and final["time"] == pytest.approx(4, abs=0.3)


def test_end_may_reveal_loss_at_the_very_end(server):
    end = json.dumps({"type": "end", "last_sequence": parse_packet(rtp()[-1]).sequence})
    assert converse(server, [*rtp()[:-4], end])[-1]["channel"]["lost"] == 4


def test_listen_starts_anew_at_its_place_in_the_stream(server):
    packets = rtp(np.concatenate([SPEECH, silence(3), SPEECH]))
    at = len(rtp()) + 140
    listen = json.dumps({"type": "listen", "grammar": "digits?length=3"})
    first, second = of_type(converse(server, [*packets[:at], listen, *packets[at:], END]), "final")[:2]
    assert (first["status"], first["text"]) == ("match", SAMPLE_TEXT)
    assert second["words"][0]["start"] > at * 0.02 and second["value"] != first["value"]


def test_listening_comes_after_the_earlier_answers(server):
    listen = json.dumps({"type": "listen", "grammar": "boolean"})
    packets = rtp(np.concatenate([SPEECH, silence(1.2)]))
    events = converse(server, [*packets, listen, END], "/v1/stream?grammar=digits?length=8")
    earlier, listening, last = events[-3:]
    assert (earlier["value"], listening, last["value"]) == ("41592608", {"type": "listening"}, None)


def test_a_packet_may_come_in_fragments(server, alone):
    messages = [[packet[:5], packet[5:]] if i % 3 else packet for i, packet in enumerate(rtp())]
    assert words(converse(server, [*messages, END])) == words(alone)


def test_payload_types_come_from_the_query(server):
    packets = rtp(payload_type=97, encode=A_LAW.encode)
    assert heard(converse(server, [*packets, END], "/v1/stream?payload_types=97=pcma")) == SAMPLE_TEXT


@pytest.mark.parametrize(
    ("message", "code", "cause"),
    [
        (b"", "bad-packet", "12 bytes"),
        (b"RIFF" + bytes(40), "bad-packet", "not RTP"),
        (rtp(payload_type=55)[0], "bad-packet", "55"),
        ("end", "bad-message", "JSON object"),
        ("[" * 5000, "bad-message", "JSON object"),
        ('{"type": "end", "last_sequence": -1}', "bad-message", "last_sequence"),
        ('{"type": ["end"]}', "bad-message", '"type"'),
        ('{"type": "listen", "grammar": "builtin:grammar/banana"}', "bad-grammar", "banana"),
        ('{"type": "listen", "model": "/etc/hostname"}', "bad-option", "unknown model"),
        ('{"type": "listen", "\\ud800": 1}', "bad-option", ""),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_message_is_named_and_the_call_goes_on(server, message, code, cause):
    events = converse(server, [*rtp()[:50], message, *rtp()[50:], END])
    (error,) = of_type(events, "error")
    assert error["code"] == code and cause in error["message"] and "\n" not in error["message"]
    assert heard(events) == SAMPLE_TEXT


def test_the_same_bad_packet_is_reported_once(server):
    assert len(of_type(converse(server, [*rtp(payload_type=55), END]), "error")) == 1


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("gramar=card", "gramar"),
        ("model=neural&grammar=yes|maybe", "maybe"),
        ("threshold=2", "threshold"),
        ("payload_types=x", "x"),
    ],
)
def test_a_bad_option_is_named_and_closes_the_call(server, query, cause):
    with dial(server, f"/v1/stream?{query}") as socket:
        assert cause in receive_until(socket, "error")["message"]
        assert rest(socket) == []
    assert socket.close_code == 1008


@pytest.mark.parametrize("path", ["/nowhere", "/static/page.js", "/healthz"])
def test_a_websocket_on_another_path_is_refused(server, path):
    assert 400 <= refusal(server, path).status_code < 500
