"""Dictation through every interface of a real server, whose large model is tiny."""

import asyncio
import json
from pathlib import Path
from urllib.parse import urlencode

import psutil
import pytest

from clearline.codecs.pcm import encode_pcm
from clearline.errors import ClearlineError
from clearline.sample import SAMPLE_TEXT
from clearline_client import Sending, mrcp_call
from clearline_large.pool import Pool
from clearline_server.process import ServerProcess, free_port
from tests.server.receiver import Receiver
from tests.server.support import END, SPEECH, WAV, converse, heard, http, of_type, rtp, upload, wait_for
from tests.server.test_twilio import event, media, opening

PCM = encode_pcm(SPEECH)
DICTATE = "grammar=dictation&model=neural"
SIP_PORT = free_port()


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def server(tiny_model, receiver):
    flags = "--sip-port", str(SIP_PORT), "--webhook", receiver.url
    with ServerProcess(*flags, env={"CLEARLINE_LARGE_MODEL": tiny_model}) as running:
        yield running


def is_free_text(text):
    return bool(text) and text != SAMPLE_TEXT and text.replace(" ", "").isalpha()


def test_a_call_and_an_upload(server):
    events = converse(server, [*rtp(), END], f"/v1/stream?{DICTATE}")
    assert [event["type"] for event in events] == ["speech-start", "partial", "final"]
    (result,) = upload(server, WAV, query=DICTATE).json()["results"]
    for final in (events[-1], *result["finals"]):
        assert is_free_text(final["value"]) and final["large_model"] == "answered"
        times = [time for word in final["words"] for time in (word["start"], word["end"])]
        assert times == sorted(times) and 0 <= times[0] < times[-1] <= final["time"]
    assert result["text"] not in server.log()


def test_only_the_large_models_process_holds_pytorch(server):
    assert "libtorch" not in Path(f"/proc/{server.pid}/maps").read_text()


def test_vosk_and_openai_dictate_unless_given_a_grammar(server):
    def vosk(query):
        return converse(server, [PCM, '{"eof": 1}'], f"/vosk?model=neural&{query}")[-1]["text"]

    def openai(**form):
        url = f"{server.http}/v1/audio/transcriptions"
        return http.post(url, files={"file": WAV}, data={"model": "neural"} | form).json()["text"]

    assert is_free_text(vosk("")) and is_free_text(openai())
    assert vosk("grammar=digits") == openai(grammar="digits") == SAMPLE_TEXT


@pytest.mark.parametrize("options", [{}, {"grammar": "dictation"}, {"grammar": "digits"}])
def test_deepgram_and_jambonz_dictate_unless_given_another_grammar(server, options):
    options = options | {"model": "neural"}
    path = f"/v1/listen?{urlencode(options)}"
    live = converse(server, [PCM, '{"type": "CloseStream"}'], f"{path}&encoding=linear16&sample_rate=8000")
    recorded = http.post(server.http + path, content=WAV).json()["results"]["channels"][0]
    start = json.dumps({"type": "start", "options": options})
    (jambonz,) = converse(server, [start, PCM, '{"type": "stop"}'], "/jambonz")
    for result in (of_type(live, "Results")[-1]["channel"], recorded, jambonz):
        text = result["alternatives"][0]["transcript"]
        assert text == SAMPLE_TEXT if options.get("grammar") == "digits" else is_free_text(text)


def test_twilio(server, receiver):
    converse(server, [*opening(grammar="dictation"), *media(SPEECH), event("stop")], "/twilio")
    assert is_free_text(receiver.about("CA1")[0]["value"])


def test_mrcp(server):
    async def call():
        async with mrcp_call(f"sip:127.0.0.1:{SIP_PORT}", Sending(fast=True)) as call:
            return await call.recognize("builtin:grammar/dictation", SPEECH)

    assert is_free_text(asyncio.run(call()).value)


def test_a_second_opinion_comes_from_the_pool_even_in_a_drain(server):
    (pool,) = psutil.Process(server.pid).children()
    pool.terminate()  # as a service manager does to every process
    (result,) = upload(server, WAV, query="threshold=1").json()["results"]
    assert [final["large_model"] for final in result["finals"]] == ["answered"]


def test_when_the_pool_dies_grammars_go_on_and_dictation_is_busy(server):
    def pools():
        return psutil.Process(server.pid).children()

    (first,) = pools()
    first.kill()
    refused = upload(server, WAV, query=DICTATE)
    assert (refused.status_code, refused.json()["error"]["code"]) == (503, "busy")
    assert converse(server, [*rtp(), END], f"/v1/stream?{DICTATE}")[-1]["code"] == "busy"
    assert heard(converse(server, [*rtp(), END], "/v1/stream?threshold=1")) == SAMPLE_TEXT
    wait_for(lambda: set(pools()) - {first})
    assert "large-model-died" in server.log() and '"fault"' not in server.log()


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ClearlineError, match=r"absent.*no such folder"), Pool(str(tmp_path / "absent")):
        pass
