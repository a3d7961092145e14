import json
import os
import shutil

import pytest

from clearline.audio.files import read_audio, write_audio
from clearline.results import Final
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline_cli.output import describe
from clearline_lab import bulk


def test_one_file_gives_just_its_words(clearline):
    assert clearline("transcribe", SAMPLE_PATH) == (0, f"{SAMPLE_TEXT}\n", "")


def test_a_rejected_guess_is_marked(clearline):
    assert clearline("transcribe", SAMPLE_PATH, "--grammar", "boolean").out.startswith("[no-match")


@pytest.mark.parametrize(("files_a_batch", "held"), [(100, 10**9), (2, 10**9), (100, 1)])
def test_bad_files_spoil_no_others(clearline, tmp_path, monkeypatch, files_a_batch, held):
    monkeypatch.setattr(bulk, "BATCH_FILES", files_a_batch)
    monkeypatch.setattr(bulk, "HELD_SECONDS", held)
    (text := tmp_path / "notes.wav").write_text("not audio")
    write_audio(silent := tmp_path / "silent.wav", read_audio(SAMPLE_PATH) * 0)
    files = [text, SAMPLE_PATH, tmp_path / "missing.wav", silent, SAMPLE_PATH, tmp_path]
    status, out, err = clearline("transcribe", "--json", "--jobs", "1", *files)
    results = list(map(json.loads, out.splitlines()))
    assert [result["file"] for result in results] == list(map(str, files))
    assert [result.get("text") for result in results] == [None, SAMPLE_TEXT, None, "", SAMPLE_TEXT, None]
    assert results[0]["error"]["code"] == "unreadable-audio"
    assert (status, len(err.splitlines())) == (1, 3)


def test_odd_file_names_stay_on_one_line(clearline, tmp_path):
    odd = tmp_path / os.fsdecode(b"caf\xe9\n\x1b[2J.wav")
    shutil.copy(SAMPLE_PATH, odd)
    _, out, err = clearline("transcribe", odd, f"{odd}.missing")
    assert out == f"{tmp_path}/caf?\\n\\x1b[2J.wav: {SAMPLE_TEXT}\n"
    assert len(err.splitlines()) == 1
    assert json.loads(clearline("transcribe", "--json", odd).out)["text"] == SAMPLE_TEXT


def test_a_bad_grammar_is_reported_once(clearline):
    flags = ("--model", "neural", "--grammar", "one|zebra")
    status, out, err = clearline("transcribe", SAMPLE_PATH, SAMPLE_PATH, *flags)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert "zebra" in err


def test_a_keyed_answer_is_shown_as_its_value():
    keyed = Final(status="match", text="zero four", value="04", mode="dtmf", reason="terminator", time=1)
    assert describe([keyed, keyed.model_copy(update={"mode": "speech"})]) == "04 zero four"
