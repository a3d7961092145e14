import json
import time
from hashlib import sha256
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from deepgram import DeepgramClient, DeepgramClientEnvironment
from deepgram.core.api_error import ApiError
from deepgram.listen.v1.types import ListenV1Metadata, ListenV1Results
from starlette.datastructures import QueryParams

from clearline.audio.resampling import resample
from clearline.codecs.g711 import MU_LAW
from clearline.codecs.pcm import encode_pcm
from clearline.sample import SAMPLE_TEXT
from clearline_server.catalogue import Catalogue
from clearline_server.protocols.deepgram.query import read_query
from clearline_server.settings import Settings
from tests.server.support import (
    KEY,
    SPEECH,
    WAV,
    chunks,
    converse,
    dial,
    http,
    of_type,
    receive,
    refusal,
    rest,
    send,
    silence,
)

LIVE = "/v1/listen?model=neural&encoding=linear16&sample_rate=8000"
FINALIZE, CLOSE = '{"type": "Finalize"}', '{"type": "CloseStream"}'
AUDIO = chunks(encode_pcm(SPEECH))


@pytest.fixture
def sdk(strict, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    where = DeepgramClientEnvironment(
        base=strict.http, production=strict.ws, agent=strict.ws, agent_rest=strict.http
    )
    with httpx.Client(trust_env=False) as plain:
        yield DeepgramClient(api_key=KEY, environment=where, httpx_client=plain).listen.v1


def transcripts(messages):
    return [result["channel"]["alternatives"][0]["transcript"] for result in of_type(messages, "Results")]


def post(server, body, **query):
    return http.post(f"{server.http}/v1/listen", content=body, params={"model": "neural"} | query)


def test_the_sdk_gets_a_live_answer(sdk):
    audio = encode_pcm(resample(SPEECH, 8000, 16000))
    flags = dict.fromkeys(("interim_results", "vad_events", "numerals", "smart_format"), "true")
    settings = {"model": "nova-3", "encoding": "linear16", "sample_rate": 16000, "endpointing": 25} | flags
    with sdk.connect(**settings, utterance_end_ms=1000, keyterm=["a", "b"]) as socket:
        for chunk in chunks(audio, 3201):
            socket.send_media(chunk)
        socket.send_keep_alive()
        socket.send_close_stream()
        started, *interim, final, ended, metadata = socket
    assert (started.type, ended.type) == ("SpeechStarted", "UtteranceEnd")
    assert interim and not any(result.is_final for result in interim)
    assert final.is_final and final.speech_final and final.channel.alternatives[0].transcript == "41592608"
    assert metadata.sha256 == sha256(audio).hexdigest()
    assert metadata.duration == pytest.approx(len(SPEECH) / 8000)
    ListenV1Results.model_validate(final.dict())  # the SDK itself checks nothing
    ListenV1Metadata.model_validate(metadata.dict())


def test_the_sdk_transcribes_a_file(sdk):
    reply = sdk.media.transcribe_file(request=WAV, model="neural", utterances=True, punctuate=True)
    best = reply.results.channels[0].alternatives[0]
    assert best.transcript == reply.results.utterances[0].transcript == SAMPLE_TEXT
    assert [word.word for word in best.words] == SAMPLE_TEXT.split()
    with pytest.raises(ApiError, match="fetches no URL"):
        sdk.media.transcribe_url(url="http://127.0.0.1/a.wav")


def test_a_rejected_guess_is_withdrawn(server):
    messages = converse(
        server, [*AUDIO, CLOSE], LIVE + "&interim_results=true&tag=threshold=1&alternatives=2"
    )
    assert transcripts(messages)[-2:] == ["[unclear]", ""]
    final = of_type(messages, "Results")[-1]
    assert final["channel"]["alternatives"] == [{"transcript": "", "confidence": 0, "words": []}]
    assert final["is_final"] and final["clearline"]["status"] == "no-match"


def test_finalize_flushes_when_the_audio_stops_and_is_always_answered(server):
    with dial(server, LIVE) as socket:
        send(socket, [*AUDIO, FINALIZE])
        first = receive(socket)
        send(socket, [FINALIZE, bytes(320), CLOSE])
        second, *_ = rest(socket)
    assert transcripts([first, second]) == [SAMPLE_TEXT, ""]
    assert all(result["is_final"] and result["from_finalize"] for result in (first, second))


def test_finalize_in_the_middle_of_a_number_does_not_cut_it(server):
    with dial(server, LIVE) as socket:
        send(socket, [*AUDIO[:22], FINALIZE, *AUDIO[22:28]])
        time.sleep(0.5)  # nor does a later stall of the network
        send(socket, [*AUDIO[28:], CLOSE])
        messages = rest(socket)
    assert transcripts(messages) == [SAMPLE_TEXT] and messages[0]["from_finalize"]


@pytest.mark.parametrize(
    ("query", "audio"),
    [("&encoding=mulaw&sample_rate=8000", MU_LAW.encode(SPEECH)), ("", WAV)],
    ids=["mulaw", "wav"],
)
def test_other_live_audio_with_the_key_as_a_browser_gives_it(strict, query, audio):
    messages = converse(
        strict, [*chunks(audio), b""], "/v1/listen?model=neural" + query, subprotocols=["token", KEY]
    )
    assert transcripts(messages) == [SAMPLE_TEXT]


def test_audio_of_an_unknown_kind_is_not_heard_as_noise(server):
    (error,) = converse(server, [b"OggS" + bytes(100)], "/v1/listen")
    assert (error["type"], error["code"]) == ("Error", "unreadable-audio")


@pytest.mark.parametrize(
    "query",
    [
        "encoding=opus",
        "encoding=mulaw",
        "callback=x",
        "threshold=2",
        "channels=2&multichannel=true",
        "redact=pci&redact=false",
    ],
)
def test_what_cannot_be_done_is_refused_at_the_handshake(server, query):
    response = refusal(server, f"/v1/listen?{query}")
    assert (response.status_code, json.loads(response.body)["err_code"]) == (400, "bad-option")


def test_a_bad_grammar_is_refused_at_the_handshake_so_that_agents_do_not_redial(server):
    response = refusal(server, LIVE + "&redact=false&tag=grammar=digits?length=many")
    assert (response.status_code, json.loads(response.body)["err_code"]) == (400, "bad-grammar")


@pytest.mark.parametrize("scheme", ["token", "bearer"])
def test_the_browser_sdk_may_add_its_session_to_the_key(strict, scheme):
    with dial(strict, LIVE, subprotocols=[scheme, KEY, "x-deepgram-session-id", "s1"]) as socket:
        assert socket.subprotocol == scheme
    assert refusal(strict, LIVE, subprotocols=[scheme, "wrong", KEY]).status_code == 401


def test_a_files_rejected_answer_leaves_a_mark_only_beside_accepted_ones(server):
    raw = {"encoding": "mulaw", "sample_rate": 8000, "grammar": "digits?length=8"}
    for samples, expected in ((SPEECH[:0], ""), (SPEECH, f"{SAMPLE_TEXT} [unclear]")):
        body = MU_LAW.encode(np.concatenate([samples, silence(1.5), SPEECH[:12000]]))
        (channel,) = post(server, body, **raw).json()["results"]["channels"]
        assert (channel["alternatives"][0]["transcript"], channel["alternatives"][0]["confidence"]) == (
            expected,
            0,
        )


def test_multichannel_keeps_the_parties_apart_and_lists_silent_ones(server):
    body = encode_pcm(np.stack([0 * SPEECH, SPEECH, 0 * SPEECH], axis=1).ravel())
    reply = post(server, body, encoding="linear16", sample_rate=8000, channels=3, multichannel=True).json()
    assert [c["alternatives"][0]["transcript"] for c in reply["results"]["channels"]] == ["", SAMPLE_TEXT, ""]


def test_an_unreadable_file_names_its_cause(server):
    reply = post(server, b"not audio")
    assert (reply.status_code, reply.json()["err_code"]) == (400, "unreadable-audio")


@pytest.mark.parametrize(
    ("large_model", "query", "timers"),
    [
        ("", "endpointing=1500", (1500, 2000)),
        ("any", "endpointing=25", (800, 800)),
        ("any", "endpointing=1500", (1500, 1500)),
        ("any", "endpointing=1500&complete_ms=300", (300, 1500)),
    ],
)
def test_endpointing_lengthens_the_timers_that_apply(monkeypatch, large_model, query, timers):
    service = SimpleNamespace(catalogue=Catalogue(Settings(large_model=large_model)))
    monkeypatch.setattr("clearline_server.protocols.deepgram.query.service_of", lambda _: service)
    options = read_query(SimpleNamespace(query_params=QueryParams(query)))[1].options
    assert (options.complete_ms, options.incomplete_ms) == timers
