"""No command overwrites its input, or leaves half a file."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from clearline import ClearlineError
from clearline.acoustic.loading import bundled_path
from clearline.outputs import write_file
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.wav", "noise/hum/n.wav", "words/yes/y.wav", "linked.wav"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SAMPLE_PATH, name)
    shutil.copy(bundled_path("classic"), "model")
    Path("m.jsonl").write_text(json.dumps({"audio_filepath": "a.wav", "text": SAMPLE_TEXT}))
    Path("trace.txt").write_text("0\n1\n")
    Path("top.abnf").write_text("#ABNF 1.0;\nroot $a;\n$a = $<part.abnf#b>;")
    Path("part.abnf").write_text("#ABNF 1.0;\npublic $b = one | two;")
    Path("own.jsonl").write_text(json.dumps({"audio_filepath": "a.wav", "text": "", "grammar": "top.abnf"}))
    Path("hear.py").write_text("def hear(samples): return ''")
    Path("out").mkdir()
    Path("out/bursts.md").symlink_to("../m.jsonl")
    Path("out/calibration-of-words.svg").hardlink_to("m.jsonl")
    Path("soft.wav").symlink_to("a.wav")
    Path("hard.wav").hardlink_to("a.wav")
    Path("noises").symlink_to("noise")
    Path("noise/hum/link.wav").symlink_to("../../linked.wav")
    return tmp_path


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "command",
    [
        "train m.jsonl --out m.jsonl",
        "train m.jsonl --out hard.wav",
        "train words --out words/yes/y.wav",
        "train m.jsonl --noise noise --out noise/hum/n.wav",
        "train m.jsonl --model neural --start-from model --out model",
        "evaluate m.jsonl --html out/../m.jsonl",
        "evaluate m.jsonl --html soft.wav",
        "evaluate m.jsonl --charts out",
        "evaluate m.jsonl --condition trace=trace.txt --html trace.txt",
        "evaluate m.jsonl --method model --html model",
        "evaluate m.jsonl --background noise --charts noise/charts",
        "evaluate m.jsonl --grammar-file top.abnf --html top.abnf",
        "evaluate m.jsonl --grammar-file top.abnf --csv part.abnf",
        "evaluate own.jsonl --junit top.abnf",
        "evaluate m.jsonl --engine python=hear.py:hear --csv hear.py",
        "evaluate m.jsonl --csv new --junit new",
        "degrade a.wav soft.wav",
        "degrade a.wav hard.wav",
        "degrade a.wav b.wav --mask b.wav",
        "degrade a.wav b.wav --trace trace.txt --mask trace.txt",
        "degrade a.wav noises/hum/n.wav --background noise",
        "degrade a.wav noise/new.wav --noise shots --noise-file noises",
        "degrade a.wav linked.wav --background noise",
        "fit-noise noise --out noise/hum/n.wav",
        "fit-noise noise --model model --out model",
        "papers m.jsonl --shots noise --out out",
        "papers m.jsonl --shots noise --out noise",
    ],
)
def test_an_output_that_is_an_input_is_refused(clearline, folder, command):
    before = contents(folder)
    status, _, error = clearline(*command.split())
    assert status == 2 and ("is an input" in error or "twice" in error)
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["trace.txt", "new.txt"])
def test_a_failed_write_leaves_what_was_there(folder, monkeypatch, name):
    def fill_the_disk(path, data):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents(folder)
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(ClearlineError, match=f"{name}: No space"):
        write_file(Path(name), "all of it")
    assert contents(folder) == before


def test_a_write_keeps_links_permissions_and_pipes(folder):
    Path("a.wav").chmod(0o600)
    write_file(Path("soft.wav"), "new")
    assert Path("a.wav").read_text() == "new" and Path("a.wav").stat().st_mode & 0o777 == 0o600
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_file(Path("pipe"), "through")
        assert reader.read() == "through"
