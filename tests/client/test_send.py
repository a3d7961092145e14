import json
import socket
import sys
from contextlib import contextmanager
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

from clearline.errors import ClearlineError
from clearline.sample import SAMPLE_PATH
from clearline_cli.main import main
from clearline_client import microphone


def send(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(["send", *map(str, arguments)])
    return ended.value.code


def answer(peer):
    peer.control()
    peer.answer("four one")


def test_each_file_is_a_call_and_a_bad_one_spoils_no_other(scripted, capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("CLEARLINE_API_KEY", "secret")
    url, peers = scripted(answer)
    assert (
        send(
            SAMPLE_PATH,
            tmp_path / "absent.wav",
            SAMPLE_PATH,
            "--url",
            url,
            "--fast",
            "--json",
            "--codec",
            "pcma",
        )
        == 1
    )
    output = capsys.readouterr()
    results = [json.loads(line) for line in output.out.splitlines()]
    assert [result.get("text") for result in results] == ["four one", None, "four one"]
    assert "absent.wav" in output.err and "four" not in output.err
    assert [(peer.packets[1][1], peer.request.headers["Authorization"]) for peer in peers] == [
        (8, "Bearer secret")
    ] * 2


def test_a_terminal_shows_partials(scripted, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert send("--keys", "41#", "--url", scripted(answer)[0], "--fast") == 0
    assert capsys.readouterr() == ("four one\n", "\r\x1b[Kfour one\r\x1b[K")


def test_when_the_server_dies_the_finals_so_far_are_printed(scripted, capsys):
    def die(peer):
        peer.answer("four one")
        peer.socket.recv()
        peer.socket.socket.shutdown(socket.SHUT_RDWR)

    assert send(SAMPLE_PATH, "--url", scripted(die)[0]) == 2
    output = capsys.readouterr()
    assert output.out == "four one\n" and output.err.startswith("clearline: lost the connection")


@pytest.fixture
def sound_card(monkeypatch):
    """A stand-in for sounddevice, whose one microphone gives a second of a tone at 48 kHz."""

    class PortAudioError(Exception):
        pass

    def query_devices(device, kind):
        if device is not None:
            raise ValueError(f"No input device matching {device!r}")
        return {"default_samplerate": 48000.0}

    @contextmanager
    def input_stream(callback, blocksize, **_):
        for block in (0.5 * np.sin(np.arange(48000, dtype=np.float32) / 30)).reshape(-1, blocksize, 1):
            callback(block, blocksize, None, None)
        yield

    module = SimpleNamespace(
        PortAudioError=PortAudioError, query_devices=query_devices, InputStream=input_stream
    )
    monkeypatch.setitem(sys.modules, "sounddevice", module)


def test_the_microphone_gives_8_khz(sound_card):
    heard = np.concatenate(list(islice(microphone(), 50)))
    np.testing.assert_allclose(heard[99:6000], 0.5 * np.sin(np.arange(99, 6000) / 5), atol=0.01)
    with pytest.raises(ClearlineError, match="cannot open a microphone: No input device"):
        next(microphone("absent"))


def test_ctrl_c_ends_a_microphone_call_with_its_last_final(scripted, sound_card, capsys, monkeypatch):
    def interrupted(device):
        yield from islice(microphone(device), 50)
        raise KeyboardInterrupt

    monkeypatch.setattr("clearline_cli.commands.send.microphone", interrupted)
    url, peers = scripted(answer)
    assert send("--mic", "--url", url) == 0
    assert capsys.readouterr().out == "four one\n" and len(peers[0].packets) > 40


def test_a_missing_extra_is_named(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    assert send("--mic") == 2
    assert "[mic]" in capsys.readouterr().err
