import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LINES = (ROOT / "README.md").read_text().splitlines()


@pytest.mark.parametrize(
    "line", [x for x in LINES if x.startswith(("clearline transcribe", "clearline parse"))]
)
def test_its_offline_commands_give_an_answer(clearline, monkeypatch, line):
    monkeypatch.chdir(ROOT)
    status, out, _ = clearline(*shlex.split(line, comments=True)[1:])
    assert not status and out.strip() and "no-match" not in out and '"match": false' not in out


def test_a_file_is_not_taken_for_a_phrase(clearline):
    sample = ROOT / "clearline/sample"
    status, _, err = clearline("transcribe", sample / "menu.flac", "--grammar", sample / "menu.txt")
    assert status and "--grammar-file" in err


def test_parse_lists_the_builtins_for_a_name_that_it_lacks(clearline):
    status, _, err = clearline("parse", "amount", "five dollars")
    assert status and "currency" in err
