import json
import random
from base64 import b64encode
from contextlib import suppress
from uuid import uuid4

import numpy as np
import pytest
from starlette.testclient import TestClient
from twilio.request_validator import RequestValidator
from websockets.exceptions import ConnectionClosed

from clearline.codecs.g711 import MU_LAW
from clearline.errors import ClearlineError
from clearline.sample import SAMPLE_TEXT
from clearline_server.app import create_app
from clearline_server.protocols.twilio.messages import Clock, Media
from clearline_server.protocols.twilio.signature import check_signature
from clearline_server.settings import Settings
from tests.server.support import (
    AUTHORIZED,
    KEY,
    SPEECH,
    TWILIO_TOKEN,
    chunks,
    converse,
    dial,
    refusal,
    rest,
    send,
    silence,
)

VALIDATOR = RequestValidator(TWILIO_TOKEN)


def event(name, /, **fields):
    return json.dumps({"event": name, "sequenceNumber": "1", "streamSid": "MZ1", name: fields})


def opening(call="CA1", tracks=("inbound",), **parameters):
    ids = {"accountSid": "AC1", "callSid": call, "streamSid": "MZ1"}
    audio = {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1}
    return [
        '{"event": "connected", "protocol": "Call", "version": "1.0.0"}',
        event(
            "start",
            **ids,
            tracks=tracks,
            mediaFormat=audio,
            customParameters={"model": "neural"} | parameters,
        ),
    ]


def media(samples, track="inbound"):
    return [
        event(
            "media",
            track=track,
            chunk=str(n + 1),
            timestamp=str(20 * n + 5),
            payload=b64encode(data).decode(),
        )
        for n, data in enumerate(chunks(MU_LAW.encode(samples), 160))
    ]


def signed(server):
    return {"X-Twilio-Signature": VALIDATOR.compute_signature(f"wss://127.0.0.1:{server.port}/twilio", {})}


@pytest.fixture
def call(strict, receiver):
    def place(messages, **keywords):
        sid = uuid4().hex
        messages = [*opening(sid, **keywords), *messages, event("stop")]
        assert converse(strict, messages, "/twilio", signed(strict)) == []  # Twilio takes nothing of ours
        return receiver.about(sid)

    return place


def test_the_callers_answer_reaches_the_webhook_with_the_calls_ids(call, receiver):
    both = [m for pair in zip(media(SPEECH), media(SPEECH[::-1], "outbound"), strict=True) for m in pair]
    keywords = {"grammar": "boolean", "grammar2": "digits", "api_key": KEY, "step": "pin"}
    (final,) = call([*both, event("mark", name="a")], tracks=["inbound", "outbound"], **keywords)
    assert (final["status"], final["text"], final["grammar"]) == ("match", SAMPLE_TEXT, 1)
    assert (final["accountSid"], final["streamSid"], final["customParameters"]) == (
        "AC1",
        "MZ1",
        {"step": "pin"},
    )
    assert receiver.posts[-1][0]["Clearline-Signature"].startswith("t=")


def test_audio_that_twilio_discarded_is_loss(call):
    messages = media(SPEECH)
    (final, *_) = call(messages[:50] + messages[95:])
    assert (final["status"], final["value"]) == ("no-match", None)


def test_keys_answer(call):
    keys = [event("dtmf", track="inbound_track", digit=digit) for digit in "12#"]
    (final,) = call([*media(silence(0.1)), *keys])
    assert (final["value"], final["mode"]) == ("12", "dtmf")


def test_once_closes_the_stream_after_the_first_final(strict, receiver):
    *before, last = [*opening("once", once="true", no_input_ms="100"), *media(silence(1))]
    with dial(strict, "/twilio", signed(strict)) as socket:
        with suppress(ConnectionClosed):
            send(socket, before)
            assert [final["status"] for final in receiver.about("once")] == ["no-input"]
            socket.send(last)  # Twilio's audio never pauses
        assert rest(socket) == []
    assert len(receiver.about("once")) == 1


def test_an_error_goes_to_the_webhook(strict, receiver):
    assert converse(strict, opening("bad", threshold="2"), "/twilio", signed(strict)) == []
    assert receiver.about("bad")[0]["code"] == "bad-option"


def test_no_call_is_taken_whose_answer_would_be_lost(server):
    assert b"--webhook" in refusal(server, "/twilio").body


@pytest.mark.parametrize("headers", [{}, AUTHORIZED, {"X-Twilio-Signature": "AAAA"}])
def test_with_a_token_only_a_signature_gets_in(strict, headers):
    assert refusal(strict, "/twilio", headers).status_code == 401


@pytest.mark.parametrize("url", ["wss://a.example/x/twilio", "wss://a.example:443/x/twilio/"])
@pytest.mark.parametrize("algorithm", ["HMAC_SHA1", "HMAC_SHA256"])
def test_the_public_address_is_what_is_signed(url, algorithm):
    headers = {
        "host": "inner:8000",
        "x-twilio-signature": VALIDATOR.compute_signature(url, {}, algorithm),
        "x-twilio-webhooks-signature-settings": f"key=k,algorithm={algorithm}",
    }
    check_signature(headers, TWILIO_TOKEN, "wss://a.example/x/twilio", "/twilio")
    with pytest.raises(ClearlineError, match="wrong"):
        check_signature(headers, TWILIO_TOKEN, "wss://b.example/x/twilio", "/twilio")


@pytest.mark.parametrize(("key", "cause"), [("", "needed"), ("wrong", "wrong"), (KEY, "threshold")])
def test_without_a_token_the_key_is_a_parameter_and_strangers_take_no_place(receiver, key, cause):
    app = create_app(Settings(api_key=[KEY], webhook=receiver.url))
    with TestClient(app).websocket_connect("/twilio") as socket:
        assert app.state.service.calls.used == 0
        for message in opening(api_key=key, threshold="2"):
            socket.send_text(message)
        close = socket.receive()
    assert close["code"] == 1008 and cause in close["reason"]


@pytest.mark.parametrize("jumps", ["chunk", "timestamp", "both"])
def test_the_clock_finds_each_gap_whichever_count_shows_it(jumps):
    rng, clock = random.Random(1), Clock(trusts_chunks=True)
    kept = [0, *sorted(rng.sample(range(1, 500), 400))]
    places = []
    for index, number in enumerate(kept):
        stamp = 100 + 20 * (index if jumps == "chunk" else number) + (rng.randint(-2, 2) if index else 0)
        chunk = index if jumps == "timestamp" else number
        places.append(clock.place(Media(chunk=chunk, timestamp=stamp, payload=b64encode(bytes(160)))))
    assert np.array_equal(np.diff(places) > 160, np.diff(kept) > 1)
    assert abs(places[-1] - places[0] - 160 * kept[-1]) <= 16
