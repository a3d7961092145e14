import itertools
import socket
import time
from contextlib import ExitStack

import pytest
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

from clearline.audio.files import encode_audio
from clearline.rtp.packet import RtpPacket
from clearline.sample import SAMPLE_TEXT
from clearline_lab.bench.measuring import megabytes
from clearline_server.process import ServerProcess
from tests.server.support import (
    AUTHORIZED,
    END,
    PATIENCE,
    WAV,
    converse,
    dial,
    heard,
    http,
    metric,
    of_type,
    open_udp,
    receive,
    refusal,
    rest,
    rtp,
    send,
    silence,
    upload,
    wait_for,
    wait_until_idle,
)


def start_upload(server, length):
    tcp = socket.create_connection(("127.0.0.1", server.port), PATIENCE)
    headers = AUTHORIZED | {
        "Host": "x",
        "Content-Type": "multipart/form-data; boundary=x",
        "Content-Length": length,
    }
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    tcp.sendall(f"POST /v1/recognize HTTP/1.1\r\n{lines}\r\n--x\r\n".encode())
    return tcp


def code_of(response):
    return response.status_code, response.json()["error"]["code"]


def test_calls_past_the_limit_are_refused_and_readiness_says_so(strict):
    with ExitStack() as stack:
        first, *_ = [stack.enter_context(dial(strict, headers=AUTHORIZED)) for _ in range(4)]
        for path in ("/v1/stream", "/vosk"):
            response = refusal(strict, path, AUTHORIZED)
            assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
            assert b"limit of 4 calls" in response.body
        assert code_of(http.get(f"{strict.http}/readyz")) == (503, "busy")
        assert http.get(f"{strict.http}/healthz").status_code == 200
        send(first, [*rtp(), END])
        assert heard(rest(first)) == SAMPLE_TEXT
        wait_for(lambda: http.get(f"{strict.http}/readyz").status_code == 200)


def test_ports_past_the_limit_are_refused_and_the_call_goes_on(strict):
    with dial(strict, headers=AUTHORIZED) as first:
        open_udp(first)
        events = converse(strict, ['{"type": "udp"}', *rtp(), END], headers=AUTHORIZED)
    assert events[0]["code"] == "busy" and heard(events) == SAMPLE_TEXT


def test_uploads_past_the_limit_are_refused_and_one_cut_off_frees_its_place(strict):
    with start_upload(strict, 1000):
        wait_for(lambda: metric(strict, "clearline_in_use", kind="uploads") == 1)
        response = upload(strict, b"x", headers=AUTHORIZED)
        assert code_of(response) == (503, "busy") and response.headers["Retry-After"] == "1"
    wait_until_idle(strict)
    assert upload(strict, WAV, headers=AUTHORIZED).status_code == 200


def test_too_many_bytes_are_refused_before_they_are_sent(strict):
    with start_upload(strict, 4_000_001) as tcp:
        assert tcp.recv(1000).startswith(b"HTTP/1.1 413")


def test_too_many_bytes_are_refused_without_a_length(strict):
    body = iter([b'--x\r\nContent-Disposition: form-data; name="file"\r\n\r\n', *[bytes(100_000)] * 41])
    headers = AUTHORIZED | {"Content-Type": "multipart/form-data; boundary=x", "Connection": "keep-alive"}
    response = http.post(f"{strict.http}/v1/recognize", content=body, headers=headers)
    assert code_of(response) == (413, "upload-too-large")


def test_too_many_files(strict):
    assert code_of(upload(strict, *[b"x"] * 6, headers=AUTHORIZED)) == (413, "too-many-files")


def test_a_small_file_that_decodes_to_too_much(strict):
    bomb = encode_audio(silence(201), ".flac")
    assert len(bomb) < 20_000
    assert code_of(upload(strict, bomb, headers=AUTHORIZED)) == (413, "audio-too-long")
    too_long, good = upload(strict, bomb, WAV, headers=AUTHORIZED).json()["results"]
    assert "200 s" in too_long["error"]["message"] and good["text"] == SAMPLE_TEXT
    assert "500 s" in upload(strict, WAV, *[bomb] * 3, headers=AUTHORIZED).json()["error"]["message"]


def test_a_request_head_without_end_is_refused(server):
    with (
        socket.create_connection(("127.0.0.1", server.port), PATIENCE) as tcp,
        pytest.raises(ConnectionError),
    ):
        tcp.sendall(b"GET / HTTP/1.1\r\nX: " + b"a" * 50_000_000)


def test_too_large_a_message(strict):
    with dial(strict, headers=AUTHORIZED) as link:
        link.send(bytes(16 * 1024 + 1))
        assert rest(link) == []
    assert link.close_code == 1009


@pytest.mark.parametrize(
    ("path", "frame"),
    [
        ("/v1/stream", Frame(Opcode.BINARY, b"")),
        ("/v1/stream", Frame(Opcode.BINARY, bytes(RtpPacket(0, 1, 1, 1, bytes(160))))),
        ("/v1/stream", Frame(Opcode.TEXT, b"{}")),
        ("/v1/stream", Frame(Opcode.PING, b"")),
        ("/v1/stream", Frame(Opcode.PONG, b"")),
        ("/vosk", Frame(Opcode.BINARY, b"")),
        ("/vosk", Frame(Opcode.TEXT, b'{"config": {}}')),
        ("/v1/compare", Frame(Opcode.BINARY, b"")),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_flood_of_messages_without_audio(server, path, frame):
    with dial(server, path) as link:
        link.socket.sendall(frame.serialize(mask=True) * 1500)
        rest(link)
    assert link.close_code == 1008 and "no audio" in link.close_reason


def test_a_fast_sender_may_repeat_every_packet(server):
    packets = rtp(silence(20))
    events = converse(server, [*(copy for packet in packets for copy in [packet] * 2), END])
    assert not of_type(events, "error") and events[-1]["channel"]["duplicate"] == len(packets)


def test_timestamp_leaps_cannot_buy_hours_of_work(server):
    def leaping(seconds):
        packets = (RtpPacket(0, i, i * 160 + i // 20 * 8000 * seconds, 1, b"\xff" * 160) for i in range(200))
        return converse(server, [*map(bytes, packets), END])

    assert leaping(36000)[-1]["time"] < 200
    shortened = leaping(50)
    assert shortened[-1]["time"] < 200 and of_type(shortened, "error")[0]["code"] == "timestamp-leap"


@pytest.fixture(scope="module")
def impatient():
    with ServerProcess("--idle-seconds", "1") as running:
        yield running


def test_a_silent_call_and_a_stalled_upload_are_closed(impatient):
    with dial(impatient) as link, start_upload(impatient, 1000) as tcp:
        assert receive(link)["code"] == "idle" and rest(link) == [] and link.close_code == 1008
        assert tcp.recv(1000).startswith(b"HTTP/1.1 408")


def test_a_client_that_never_reads_is_no_longer_read_and_then_closed(impatient):
    # Each packet earns the right to more messages, each of which is answered with a long error.
    complaint = Frame(Opcode.TEXT, b'{"type": "listen", "x": 1}').serialize(mask=True)
    packets = (bytes(RtpPacket(0, i, i * 40, 1, b"\xff" * 40)) for i in itertools.count())
    idled = metric(impatient, "clearline_calls_total", outcome="idle")
    before, deadline = megabytes(impatient.pid), time.monotonic() + PATIENCE
    with socket.socket() as tcp:
        for option, size in ((socket.SO_RCVBUF, 2048), (socket.SO_SNDBUF, 16384)):
            tcp.setsockopt(socket.SOL_SOCKET, option, size)
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)  # keeps the server's send buffer small
        tcp.connect(("127.0.0.1", impatient.port))
        protocol = ClientProtocol(parse_uri(f"{impatient.ws}/v1/stream"))
        protocol.send_request(protocol.connect())
        tcp.sendall(b"".join(protocol.data_to_send()))
        assert tcp.recv(1000).startswith(b"HTTP/1.1 101")
        tcp.settimeout(2)
        with pytest.raises(OSError):
            while time.monotonic() < deadline:
                tcp.sendall(Frame(Opcode.BINARY, next(packets)).serialize(mask=True) + complaint * 3)
        wait_for(lambda: metric(impatient, "clearline_calls_total", outcome="idle") > idled)
    assert megabytes(impatient.pid) < before + 10
