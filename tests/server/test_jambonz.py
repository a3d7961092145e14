import json
from contextlib import suppress

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

from clearline.audio.resampling import resample
from clearline.codecs.pcm import encode_pcm
from clearline.sample import SAMPLE_TEXT
from tests.server.support import AUTHORIZED, SPEECH, chunks, converse, dial, refusal, rest, send, silence

STOP = '{"type": "stop"}'
ORIGIN = {"Origin": "http://127.0.0.1"}  # its WebSocket library makes one from the host's name


def start(rate=8000, interim=False, **options):
    fields = {"type": "start", "language": "en-US", "format": "raw", "encoding": "LINEAR16"}
    options = {"model": "neural", "callSid": "c1", "hints": ["one"], "hintsBoost": 5} | options
    return json.dumps(fields | {"interimResults": interim, "sampleRateHz": rate, "options": options})


def call(server, first, samples=SPEECH):
    return converse(server, [first, *chunks(encode_pcm(samples)), STOP], "/jambonz", AUTHORIZED | ORIGIN)


def test_an_answer_comes_after_its_interim_results(strict):
    *interim, final = call(strict, start(16000, True), resample(SPEECH, 8000, 16000))
    assert interim and not any(result["is_final"] for result in interim)
    assert (final["type"], final["is_final"], final["language"], final["channel"]) == (
        "transcription",
        True,
        "en-US",
        1,
    )
    assert final["alternatives"][0]["transcript"] == SAMPLE_TEXT
    assert final["alternatives"][0]["confidence"] > 0.8 and final["clearline"]["value"] == "41592608"


def test_only_a_rejection_fails_gathers_confidence_check(strict):
    results = call(strict, start(interim=True, no_input_ms=200), np.concatenate([silence(0.5), SPEECH]))
    unscored = [r for r in results if not r["is_final"] or r["clearline"]["status"] == "no-input"]
    assert {result["is_final"] for result in unscored} == {True, False}
    assert {result["alternatives"][0]["confidence"] for result in unscored} == {0}


def test_a_value_may_be_any_json_from_any_grammar(strict):
    tagged = "#ABNF 1.0; root $a; $a = " + SAMPLE_TEXT + " {out.id = 7};"
    (final,) = call(strict, start(grammar=["boolean", tagged], numerals=True))
    assert (final["clearline"]["value"], final["clearline"]["grammar"]) == ({"id": 7}, 1)
    assert final["alternatives"][0]["transcript"] == SAMPLE_TEXT


@pytest.mark.parametrize("unclear", ["", "[unclear]"])
def test_a_rejected_guess_is_not_sent_and_fails_any_confidence_check(strict, unclear):
    (final,) = call(strict, start(threshold=1, alternatives=2, unclear=unclear))
    assert final["alternatives"] == [{"transcript": unclear, "confidence": 0.001}]
    assert final["clearline"]["status"] == "no-match" and "four" not in str(final)


def test_errors_have_its_shape(strict):
    (error,) = converse(strict, [start(threshold=2)], "/jambonz", AUTHORIZED)
    assert error["type"] == "error" and "threshold" in error["error"]


def test_a_flood_of_single_samples_is_cut_off(strict):
    with dial(strict, "/jambonz", AUTHORIZED) as socket:
        with suppress(ConnectionClosed):
            send(socket, [start(), *[bytes(2)] * 3000, STOP])
        assert [message.get("code") for message in rest(socket)] == ["too-many-messages"]


def test_a_page_cannot_pass_for_jambonz(server, strict):
    assert refusal(server, "/jambonz", ORIGIN).status_code == 403
    assert refusal(strict, "/jambonz", ORIGIN | {"Authorization": "Bearer wrong"}).status_code == 401
