"""Each kind of client, on real connected digits."""

import json

import pytest

from clearline.audio.files import read_audio
from clearline.codecs.pcm import encode_pcm
from clearline_lab.scoring import canonical
from tests.server.support import (
    END,
    converse,
    dial,
    heard,
    http,
    needs,
    open_udp,
    play_with_ffmpeg,
    rest,
    rtp,
    upload,
)


def by_upload(server, path):
    return upload(server, path.read_bytes()).json()["results"][0]["text"]


def by_stream(server, path):
    return heard(converse(server, [*rtp(read_audio(path)), END]))


def by_vosk(server, path):
    replies = converse(server, [encode_pcm(read_audio(path)), '{"eof" : 1}'], "/vosk")
    return " ".join(reply.get("text", "") for reply in replies)


def by_openai(server, path):
    return http.post(f"{server.http}/v1/audio/transcriptions", files={"file": path.read_bytes()}).json()[
        "text"
    ]


def by_ffmpeg(server, path):
    with dial(server) as link:
        play_with_ffmpeg(path, open_udp(link))
        link.send(END)
        return heard(rest(link))


@pytest.mark.parametrize(
    "client", [by_upload, by_stream, by_vosk, by_openai, pytest.param(by_ffmpeg, marks=needs("ffmpeg"))]
)
def test_a_client_gets_the_digits(server, shared, client):
    rows = [
        json.loads(line) for line in (shared / "speech/test-connected.jsonl").read_text().splitlines()[:5]
    ]
    texts = [client(server, shared / "speech" / row["audio_filepath"]) for row in rows]
    right = sum(
        canonical(text.split()) == canonical(row["text"].split())
        for text, row in zip(texts, rows, strict=True)
    )
    assert right >= 4, texts
