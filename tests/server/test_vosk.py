import json
import select
import socket
import time
from contextlib import contextmanager

import numpy as np
import pytest
from websockets.client import ClientProtocol
from websockets.extensions.permessage_deflate import ClientPerMessageDeflateFactory
from websockets.frames import Opcode
from websockets.uri import parse_uri

from clearline.audio.files import encode_audio
from clearline.audio.resampling import resample
from clearline.codecs.pcm import encode_pcm
from clearline.sample import SAMPLE_TEXT
from clearline_server.run import uvicorn_config
from clearline_server.settings import Settings
from tests.server.support import PATIENCE, SPEECH, converse, dial, receive, rest, silence

PCM = encode_pcm(SPEECH)
PCM_THEN_PAUSE = encode_pcm(np.concatenate([SPEECH, silence(3)]))
EOF = '{"eof" : 1}'


def cut(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def config(**values):
    return json.dumps({"config": values})


def in_step(server, chunks, query="", **values):
    """As Vosk's own examples do: wait for one reply to each chunk. Gives the replies."""
    with dial(server, f"/vosk{query}") as link:
        if values:
            link.send(config(**values))
        replies = [link.send(chunk) or receive(link) for chunk in [*chunks, EOF]]
        assert rest(link) == [] and link.close_code == 1000
    return replies


def text(replies):
    return " ".join(reply["text"] for reply in replies if reply.get("text"))


def test_replies_have_vosks_fields_and_no_others(server):
    *partials, final = in_step(server, cut(PCM, 3200))
    assert all(list(reply) == ["partial"] for reply in partials) and partials[-1]["partial"].startswith(
        "four"
    )
    assert list(final) == ["result", "text"] and final["text"] == SAMPLE_TEXT
    assert all(list(word) == ["conf", "start", "end", "word"] for word in final["result"])


def test_chunks_of_any_size_give_the_same_result(server):
    def timed(chunks):
        replies = converse(server, [*chunks, EOF], "/vosk")
        assert len(replies) == len(chunks) + 1
        return [(word["word"], word["start"], word["end"]) for word in replies[-1]["result"]]

    with_empty = [chunk for piece in cut(PCM, 319) for chunk in (b"", piece)]
    with_single_bytes = [PCM[:7001], *cut(PCM[7001:8000], 1), PCM[8000:]]
    assert timed(cut(PCM, 3200)) == timed(with_empty) == timed(with_single_bytes) == timed([PCM])


@pytest.mark.parametrize("rate", [16000, 44100.0, 48000])
def test_sample_rates_give_the_same_digits(server, rate):
    chunks = cut(encode_pcm(resample(SPEECH, 8000, rate)), 16000)
    assert text(in_step(server, chunks, sample_rate=rate)) == SAMPLE_TEXT
    assert text(in_step(server, chunks, f"?sample_rate={rate}")) == SAMPLE_TEXT


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (config(sample_rate=8), "8 Hz"),
        (config(sample_rate="fast"), "sample_rate"),
        (config(phrase_list=["one", "banana"]), "banana"),
        ('{"config": 5}', "object"),
        ('{"hello": 1}', "eof"),
    ],
)
def test_nonsense_is_a_clear_error(server, message, cause):
    with dial(server, "/vosk?model=neural") as link:
        link.send(message)
        (error,) = rest(link)
    assert cause in error["message"] and cause in link.close_reason and link.close_code == 1008


def test_a_whole_wav_file_gives_its_digits(server):
    assert text(in_step(server, cut(encode_audio(SPEECH), 8000), sample_rate=16000)) == SAMPLE_TEXT


@pytest.mark.parametrize("eof", ['{"eof":1}', EOF, '{\n  "eof": 1\n}\n', '{"eof": true}'])
def test_any_spacing_of_eof_gives_one_final_also_with_no_audio(server, eof):
    assert converse(server, [eof], "/vosk") == [{"text": ""}]
    assert [reply.get("text") for reply in converse(server, [PCM, eof], "/vosk")] == [None, SAMPLE_TEXT]


@pytest.mark.parametrize("path", ["/vosk", "/"])
def test_eof_in_a_binary_frame_and_at_vosks_own_path(server, path):
    assert [reply.get("text") for reply in converse(server, [PCM, EOF.encode()], path)] == [None, SAMPLE_TEXT]


def test_reset_gives_one_final_and_times_run_on(server):
    _, first, _, second = in_step(server, [PCM, '{"reset" : 1}', PCM])
    assert first["text"] == second["text"] == SAMPLE_TEXT
    assert second["result"][0]["start"] == pytest.approx(
        first["result"][0]["start"] + len(SPEECH) / 8000, abs=0.01
    )


def test_a_chunk_that_ends_two_answers_gets_one_reply(server):
    both, last = in_step(server, [PCM_THEN_PAUSE * 2])
    assert (both["text"], last) == (f"{SAMPLE_TEXT} {SAMPLE_TEXT}", {"text": ""})


def test_a_rejected_answer_has_empty_text(server):
    assert in_step(server, [PCM], "?grammar=boolean")[-1] == {"text": ""}


@pytest.mark.parametrize(
    "phrases",
    [["oh one two three four five six seven eight nine zero", "[unk]"], sorted(SAMPLE_TEXT.split())],
)
def test_a_phrase_list_is_a_vocabulary(server, phrases):
    assert in_step(server, [PCM], phrase_list=phrases, words=0)[-1] == {"text": SAMPLE_TEXT}


def test_words_outside_the_phrase_list_are_not_heard(server):
    assert set(text(in_step(server, [PCM], phrase_list=["yes no"])).split()) <= {"yes", "no"}


def test_alternatives_and_a_model_path_that_is_ignored(server):
    final = in_step(server, [PCM], max_alternatives=3, model="/no/such/model")[-1]
    best, *others = final["alternatives"]
    assert list(final) == ["alternatives"] and len(others) <= 2
    assert list(best) == ["confidence", "result", "text"] and best["text"] == SAMPLE_TEXT


@contextmanager
def pbx_module(server, query="", **offers):
    """A module's socket: `feed(chunk)` writes, and reads at most one frame, only if one is ready."""
    protocol = ClientProtocol(parse_uri(f"{server.ws}/vosk{query}"), **offers)
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as tcp:
        protocol.send_request(protocol.connect())
        tcp.sendall(b"".join(protocol.data_to_send()))
        while not (events := protocol.events_received()):
            protocol.receive_data(tcp.recv(1))

        def feed(chunk):
            if chunk:
                protocol.send_binary(chunk)
                tcp.sendall(b"".join(protocol.data_to_send()))
            if not select.select([tcp], [], [], 0)[0]:
                time.sleep(0.001)
                return None
            while not (frames := protocol.events_received()):
                protocol.receive_data(tcp.recv(1))
            return frames[0]

        yield events[0], feed


def media_frames(pcm):
    """Every tenth 20 ms frame fills the modules' 3,200-byte buffer. Then the call stays up."""
    for chunk in cut(pcm, 3200):
        yield from [chunk, *[b""] * 9]
    yield from [b""] * 1000 * PATIENCE


def test_asterisks_read_loop(server):
    offers = {"subprotocols": ["ws"], "extensions": [ClientPerMessageDeflateFactory()]}
    with pbx_module(server, "?grammar=digits?length=8", **offers) as (response, feed):
        assert response.headers["Sec-WebSocket-Protocol"] == "ws"
        assert "Sec-WebSocket-Extensions" not in response.headers
        for frame in filter(None, map(feed, media_frames(PCM_THEN_PAUSE))):
            assert frame.opcode is Opcode.TEXT, "the module would block, waiting for text"
            if result := json.loads(bytes(frame.data)).get("text"):
                break
    assert result == SAMPLE_TEXT


def test_the_server_never_pings():
    """A ping would come only after 20 s, too long for the read loop above to meet one."""
    assert uvicorn_config(Settings()).ws_ping_interval is None


def test_freeswitchs_read_loop(server):
    interim = []
    with pbx_module(server) as (_, feed):
        for frame in filter(None, map(feed, media_frames(encode_pcm(silence(1)) + PCM_THEN_PAUSE))):
            message = bytes(frame.data).decode()
            if '""' not in message:
                if '"partial"' not in message:
                    break
                interim.append(json.loads(message)["partial"])
    assert interim and json.loads(message)["text"] == SAMPLE_TEXT
