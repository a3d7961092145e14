import json
import runpy
import sys
from pathlib import Path

import pytest

from clearline import transcribe
from clearline.audio.files import read_audio, write_audio
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline.text import DIGIT_OF
from clearline.units import RATE
from clearline_client import Client

EXAMPLES = Path(__file__).parents[2] / "examples"
SAMPLE_VALUE = "".join(DIGIT_OF[word] for word in SAMPLE_TEXT.split())
CARD = "4111111111111111"


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def test_live(example):
    events = list(map(json.loads, example("live.py")))
    assert {event["type"] for event in events} == {"speech-start", "partial", "final"}
    assert events[-1]["value"] == SAMPLE_VALUE


def test_upload(example, server):
    heard, failed = example("upload.py", server.http, SAMPLE_PATH, __file__)
    assert SAMPLE_VALUE in heard and "failed" in failed


def test_vosk_client(example, server):
    assert json.loads(example("vosk_client.py", server.ws, SAMPLE_PATH)[-1])["text"] == SAMPLE_TEXT


def test_openai_client(example, server):
    assert example("openai_client.py", server.http, SAMPLE_PATH) == [SAMPLE_TEXT]


def test_the_dialogue_asks_again_until_it_has_answers(server, tmp_path, capsys):
    words = transcribe(SAMPLE_PATH).finals[0].words
    pin = tmp_path / "pin.wav"
    write_audio(pin, read_audio(SAMPLE_PATH)[: int((words[3].end + words[4].start) / 2 * RATE)])
    # Eight digits are no card; then a card that the caller disowns (2 is no); then silence before the PIN.
    replies = [SAMPLE_PATH, "5555555555554444#", "2", f"{CARD}#", "1", "", pin]
    with Client(server.ws).stream(fast=True) as call:
        answers = runpy.run_path(str(EXAMPLES / "dialogue.py"))["collect"](call, map(str, replies))
    assert answers == (CARD, SAMPLE_VALUE[:4])
    assert capsys.readouterr().out.count("?") == len(replies)


def test_the_dialogue_as_a_script(example, server):
    lines = example("dialogue.py", server.ws, SAMPLE_PATH, f"{CARD}#", "1", "1234")
    assert lines[-1] == "Thank you: I have a 4-digit PIN for the card ending 1111."
    with pytest.raises(SystemExit, match=r"missing\.wav"):
        example("dialogue.py", server.ws, "missing.wav")
    with pytest.raises(SystemExit, match="to a person"):
        example("dialogue.py", server.ws)
