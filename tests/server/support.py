"""Clients for the tests, as plain as possible."""

import json
import shutil
import subprocess
import time

import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from clearline.audio.files import read_audio
from clearline.codecs.g711 import MU_LAW
from clearline.rtp.packet import RtpPacket
from clearline.sample import SAMPLE_PATH

WAV = SAMPLE_PATH.read_bytes()
SPEECH = read_audio(SAMPLE_PATH)
END = '{"type": "end"}'
KEY = "k3y-under-test"
TWILIO_TOKEN = "t0ken-under-test"
AUTHORIZED = {"Authorization": f"Bearer {KEY}"}
PATIENCE = 60  # seconds; only a failing test waits this long

http = httpx.Client(trust_env=False, timeout=PATIENCE, headers={"Connection": "close"})


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program} on the PATH")


def silence(seconds):
    return np.zeros(int(seconds * 8000), np.float32)


def rtp(samples=SPEECH, payload_type=0, encode=MU_LAW.encode):
    """20 ms packets whose sequence numbers and timestamps both wrap."""
    return [
        bytes(RtpPacket(payload_type, 65500 + i, 2**32 - 4000 + at, 7, encode(samples[at : at + 160])))
        for i, at in enumerate(range(0, len(samples), 160))
    ]


def chunks(data, size=1600):
    return [data[at : at + size] for at in range(0, len(data), size)]


def dial(server, path="/v1/stream", headers=None, **keywords):
    keywords = {"max_queue": None, "ping_interval": None, "open_timeout": PATIENCE} | keywords
    return connect(server.ws + path, additional_headers=headers, proxy=None, **keywords)


def refusal(server, *arguments, **keywords):
    with pytest.raises(InvalidStatus) as refused:
        dial(server, *arguments, **keywords).__enter__()
    return refused.value.response


def send(socket, messages):
    for message in messages:
        socket.send(message)


def receive(socket):
    return json.loads(socket.recv(PATIENCE))


def receive_until(socket, kind):
    while (event := receive(socket))["type"] != kind:
        pass
    return event


def rest(socket):
    """Every message up to the close."""
    events = []
    try:
        while True:
            events.append(receive(socket))
    except ConnectionClosed:
        return events


def converse(server, messages, *arguments, **keywords):
    with dial(server, *arguments, **keywords) as socket:
        send(socket, messages)
        return rest(socket)


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def heard(events):
    return " ".join(final["text"] for final in of_type(events, "final") if final["text"])


def upload(server, *files, query=None, headers=None):
    parts = [("file", file if isinstance(file, tuple) else ("a.wav", file)) for file in files]
    return http.post(f"{server.http}/v1/recognize", files=parts, params=query, headers=headers)


def metric(server, name, client=http, **labels):
    families = text_string_to_metric_families(client.get(f"{server.http}/metrics", headers=AUTHORIZED).text)
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)


def wait_until_idle(server):
    wait_for(lambda: metric(server, "clearline_in_use") == 0)


def open_udp(socket):
    socket.send('{"type": "udp"}')
    return receive_until(socket, "udp")["port"]


def play_with_ffmpeg(path, port, encoding="pcm_mulaw -ar 8000 -packetsize 172"):
    # Its RTCP would go to the next port, which is not the test's.
    target = f"-f rtp -rtpflags skip_rtcp rtp://127.0.0.1:{port}"
    command = [
        "ffmpeg",
        "-nostdin",
        "-readrate",
        "10",
        "-i",
        path,
        "-c:a",
        *encoding.split(),
        *target.split(),
    ]
    subprocess.run(command, check=True, capture_output=True, timeout=PATIENCE)
