import asyncio
import json
import logging
import shutil
import socket
import ssl
import subprocess
import time

import numpy as np
import pytest
from websockets.asyncio.server import serve

from clearline.errors import ClearlineError
from clearline_client import AsyncClient, Client, StreamError

SECOND = np.zeros(8000, np.float32)


def answer_at_the_end(peer):
    peer.last = peer.control()
    peer.answer("four")


def test_leaving_the_block_sends_the_rest_and_waits_for_the_last_final(scripted, caplog):
    url, peers = scripted(answer_at_the_end, logger=logging.Logger("quiet", logging.CRITICAL))
    events = []
    caplog.set_level(logging.DEBUG)
    with Client(url, "secret").stream(
        grammar="digits?length=4", fast=True, packet_ms=40, on_event=events.append
    ) as stream:
        stream.send(SECOND[:7999])
    (peer,) = peers
    assert peer.request.path == "/v1/stream?grammar=digits%3Flength%3D4"
    assert peer.request.headers["Authorization"] == "Bearer secret"
    assert [len(packet) for packet in peer.packets] == [12 + 320] * 25
    assert peer.last == {"type": "end", "last_sequence": int.from_bytes(peer.packets[-1][2:4])}
    assert [event.type for event in events] == ["partial", "final"] and stream.finals == events[1:]
    assert "secret" not in caplog.text and "four" not in caplog.text


def test_audio_is_not_sent_faster_than_real_time(scripted):
    url, _ = scripted(answer_at_the_end)
    with Client(url).stream() as stream:
        start = time.monotonic()
        stream.send(SECOND[:2400])
        assert time.monotonic() - start >= 0.27


def test_a_dialogue(scripted):
    def script(peer):
        peer.socket.recv()
        peer.answer("one")
        peer.listen = peer.control()
        peer.before_listen = 1 + len(peer.packets)
        peer.say(type="listening")
        peer.say(type="something-new")
        peer.answer("yes")
        peer.controls = [peer.control(), peer.control()]
        peer.say(type="udp", port=20002)
        peer.control()

    url, peers = scripted(script)
    with Client(url).stream(fast=True) as stream:
        stream.send(SECOND[:400])
        assert stream.next_final().text == "one"
        stream.listen(grammar="boolean")
        assert stream.next_final().text == "yes"
        stream.start_timers()
        assert stream.open_udp() == 20002
        stream.end()
        assert [event.text for event in stream] == ["one", "one", "yes", "yes"]
        assert stream.next_final() is None
        with pytest.raises(StreamError, match="ended"):
            stream.send(SECOND)
    assert (peers[0].listen, peers[0].before_listen) == ({"type": "listen", "grammar": "boolean"}, 3)
    assert peers[0].controls == [{"type": "start-timers"}, {"type": "udp"}]


@pytest.mark.parametrize(
    ("die", "cause"),
    [
        (lambda peer: peer.socket.socket.shutdown(socket.SHUT_RDWR), "lost the connection"),
        (lambda peer: peer.socket.close(1012, "restarting"), "code 1012 restarting"),
        (lambda peer: peer.socket.close(), "code 1000"),
        (lambda peer: peer.say(type="error", code="idle", message="too quiet"), "too quiet"),
        (lambda peer: peer.socket.send("<html>"), "not a Clearline server"),
    ],
)
def test_a_failure_interrupts_sending_and_keeps_the_finals(scripted, die, cause):
    def script(peer):
        peer.answer("four")
        peer.socket.recv()
        die(peer)

    url, _ = scripted(script, max_queue=None)
    with pytest.raises(StreamError, match=cause) as caught, Client(url).stream() as stream:
        stream.send(np.tile(SECOND, 600))
    assert [final.text for final in caught.value.finals] == ["four"]


def test_an_error_does_not_cost_the_finals_that_follow_it(scripted):
    def script(peer):
        peer.control()
        peer.say(type="error", code="bad-grammar", message="unknown word")
        answer_at_the_end(peer)

    with Client(scripted(script)[0]).stream() as stream:
        with pytest.raises(StreamError, match="unknown word"):
            stream.listen(grammar="banana")
        stream.end()
        assert stream.next_final().text == "four"


def test_a_late_final_does_not_answer_the_next_question(scripted):
    def script(peer):
        peer.control()
        peer.say(type="error", code="timestamp-leap", message="a gap was shortened")
        peer.answer("one")
        peer.say(type="listening")
        peer.answer("yes")
        peer.control()

    with Client(scripted(script)[0]).stream() as stream:
        stream.listen(grammar="boolean")
        with pytest.raises(StreamError, match="gap"):
            stream.start_timers()
        assert stream.next_final().text == "yes"
    assert [final.text for final in stream.finals] == ["one", "yes"]


def test_a_listen_that_was_cancelled_still_skips_earlier_answers(scripted):
    def script(peer):
        peer.control()
        peer.answer("one")
        peer.control()
        peer.say(type="listening")
        peer.answer("yes")

    async def run():
        async with AsyncClient(scripted(script)[0]).stream() as stream:
            listening = asyncio.create_task(stream.listen(grammar="boolean"))
            while (await stream.next_event()).type != "final":
                pass
            listening.cancel()
            final, _ = await asyncio.gather(stream.next_final(), stream.end())
            return final.text

    assert asyncio.run(run()) == "yes"


def test_listen_does_not_outwait_the_connection(scripted):
    url, _ = scripted(lambda peer: peer.control())
    with pytest.raises(StreamError, match="closed the call"), Client(url).stream() as stream:
        stream.listen(grammar="boolean")
        pytest.fail("listen returned without an answer")


def test_unread_partials_are_bounded_but_no_final_is_lost(scripted, monkeypatch):
    def script(peer):
        for text in "abcde":
            peer.answer(text)
        peer.control()

    monkeypatch.setattr("clearline_client.backlog._MOST_KEPT", 2)
    with Client(scripted(script)[0]).stream() as stream:
        assert [stream.next_final().text for _ in range(5)] == list("abcde")
        stream.end()
        unread = [event.text.upper() if event.type == "final" else event.text for event in stream]
    assert "".join(unread) == "ABCdDeE"


def test_a_frozen_server_is_noticed():
    async def run():
        thawed = asyncio.Event()

        async def freeze(client):
            client.transport.pause_reading()
            await thawed.wait()
            client.transport.abort()

        async with asyncio.timeout(30), serve(freeze, "127.0.0.1", 0) as server:
            client = AsyncClient(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}", timeout=1)
            try:
                with pytest.raises(StreamError, match="lost the connection"):
                    async with client.stream() as stream:
                        await stream.next_final()
            finally:
                thawed.set()

    asyncio.run(run())


def test_the_callers_own_exception_is_not_hidden(scripted):
    def fail(event):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"), Client(scripted(answer_at_the_end)[0]).stream(on_event=fail):
        pass


def test_a_refusal_gives_the_servers_reason(scripted):
    body = json.dumps({"error": {"code": "unauthorized", "message": "give a key"}})
    url, _ = scripted(None, process_request=lambda client, request: client.respond(401, body))
    with pytest.raises(ClearlineError, match="give a key") as caught, Client(url).stream():
        pass
    assert caught.value.code == "unauthorized"


def test_an_absent_server_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = Client(url := f"ws://127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(ClearlineError, match=f"cannot reach the server at {url}"), client.stream():
            pass
        with pytest.raises(ClearlineError, match="cannot reach"):
            client.recognize([("a.wav", b"RIFF")])


def test_bad_arguments_are_refused_before_connecting():
    with pytest.raises(ClearlineError, match="unknown option 'gramar'"):
        AsyncClient().stream(gramar="card")
    with pytest.raises(ClearlineError, match="printable ASCII"):
        Client(api_key="a\r\nb")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")
def test_a_certificate_is_checked(scripted, tmp_path):
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    command = ["openssl", *make.split(), "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    url, _ = scripted(answer_at_the_end, ssl=context)
    with Client(url, ca_file=tmp_path / "cert.pem").stream() as stream:
        assert stream.finish()[0].text == "four"
    with pytest.raises(ClearlineError, match="certificate verify failed"), Client(url).stream():
        pass
