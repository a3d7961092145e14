import asyncio

import numpy as np
import pytest

from clearline.audio.files import read_audio
from clearline.errors import ClearlineError
from clearline.rtp.payloads import parse_payload_types
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline_channel import LinkSettings
from clearline_channel.proxy import websocket_proxy
from clearline_client import AsyncClient, Client, StreamError

SPEECH = read_audio(SAMPLE_PATH)
UNKNOWN = "builtin:grammar/banana"


@pytest.mark.parametrize("redundancy", [0, 2])
def test_the_final_accounts_for_what_the_link_did(server, redundancy):
    async def run():
        settings = LinkSettings(loss=0.1, burst=2, jitter_ms=100, duplicate=0.05, seed=1)
        async with (
            websocket_proxy(settings, server.ws, on_report=reports.append) as port,
            AsyncClient(f"ws://127.0.0.1:{port}").stream(fast=True, redundancy=redundancy) as stream,
        ):
            await stream.send(SPEECH)
        return stream.finals

    reports = []
    ((final,), (report,)) = asyncio.run(run()), reports
    assert final.text == SAMPLE_TEXT
    counts = final.channel
    assert (counts.lost + counts.recovered, counts.duplicate) == (report.lost, report.duplicated)
    assert counts.recovered > counts.lost if redundancy else counts.recovered == 0


def test_keys_then_speech_in_one_call(server):
    with Client(server.ws).stream(grammar="digits?length=4", fast=True) as stream:
        stream.press("0042")
        assert stream.next_final().value == "0042"
        stream.listen(grammar="digits")
        stream.send(SPEECH)
    assert stream.finals[-1].text == SAMPLE_TEXT


def test_listen_skips_an_answer_that_was_still_on_its_way(server):
    with Client(server.ws).stream(grammar="digits?length=4", fast=True) as stream:
        stream.press("0042")
        stream.send(np.zeros(7000, np.float32))
        stream.listen(grammar="digits?length=2")
        with pytest.raises(StreamError, match="banana"):
            stream.listen(grammar=UNKNOWN)
        stream.press("77")
        assert stream.next_final().value == "77"
    assert [final.value for final in stream.finals] == ["0042", "77"]


def test_payload_types_reach_the_server(server):
    client = Client(server.ws, payload_types=parse_payload_types("97=l16,100=dtmf"))
    with client.stream(codec="l16", fast=True) as stream:
        stream.send(np.zeros(800, np.float32))
        stream.press("12#")
    assert stream.finals[0].value == "12"


def test_an_oversized_file_spoils_no_other(start_server):
    # The first is refused as part of a batch; the second goes alone, and is refused while it is being sent.
    files = [
        SAMPLE_PATH,
        ("big.wav", bytes(2 << 20)),
        SAMPLE_PATH,
        ("huge.wav", bytes(20 << 20)),
        SAMPLE_PATH,
    ]
    results = Client(start_server("--max-upload-mb", "1").http).recognize(files)
    assert [result.text for result in results[::2]] == [SAMPLE_TEXT] * 3
    assert [(result.file, result.error.code) for result in results[1::2]] == [
        ("big.wav", "upload-too-large"),
        ("huge.wav", "upload-too-large"),
    ]


def test_the_servers_complaint_is_raised(server):
    with pytest.raises(StreamError, match="banana"), Client(server.ws).stream(grammar=UNKNOWN) as stream:
        stream.send(SPEECH)
    with pytest.raises(ClearlineError, match="banana"):
        Client(server.ws).recognize(SAMPLE_PATH, grammar=UNKNOWN)


def test_uploads_keep_their_order_across_requests_and_failures(server, tmp_path, monkeypatch):
    monkeypatch.setattr("clearline_client.uploads._MOST_FILES", 2)
    files = [
        ("notes.txt", b"hello"),
        tmp_path / "absent.wav",
        SAMPLE_PATH,
        ('a "b"\n.wav', SAMPLE_PATH.read_bytes()),
    ]
    results = Client(server.http).recognize(files)
    assert [result.file for result in results] == ["notes.txt", str(files[1]), str(SAMPLE_PATH), files[3][0]]
    assert [result.error.code for result in results[:2]] == ["unreadable-audio", "unreadable-file"]
    assert [result.text for result in results[2:]] == [SAMPLE_TEXT] * 2
