"""`evaluate` as a build uses it: the gate, and what it tells of failures."""

import csv
import json
import re
from base64 import b64decode
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from clearline.audio.files import read_audio, write_audio

ENGINES = """
def saying(count, other):
    return lambda samples: ("41", 0.9) if len(samples) - 800 >= count else other

good, nearly, bad = saying(0, ""), saying(2, "42"), saying(10, ("42", 0.6))
rude = saying(1, "=1+1 <script>\\x1b[2J")

def kept(samples):
    samples.tofile(f"{len(samples)}.f32")
    return ""

def chatty(samples):
    print("decoding")
    return "41"

def whisper(samples):
    return {"text": "forty-one"}

print("loading")

def broken(samples, grammar):
    return "41" if len(samples) > 800 else grammar.missing
"""


@pytest.fixture
def evaluate(clearline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("clearline_lab.evaluation.engines.retrying.WAITS", ())
    for n in range(20):
        write_audio(Path(f"{n}.wav"), np.sin(np.arange(800 + n, dtype=np.float32)) / 2)
    rows = (json.dumps({"audio_filepath": f"{n}.wav", "text": "forty-one"}) for n in range(20))
    Path("m.jsonl").write_text("\n".join(rows))
    (engines := tmp_path / "engines.py").write_text(ENGINES)
    return lambda name, *flags: clearline(
        "evaluate", "m.jsonl", "--engine", f"python={engines}:{name}", "--condition", "loss=0.5", *flags
    )


def test_require_fails_only_below_its_figure(evaluate):
    assert evaluate("nearly", "--require", 90).status == 0
    status, _, err = evaluate("nearly", "--require", 90.1, "--junit", "j.xml")
    assert status == 1 and "python on loss=0.5: 90.0 % of answers (18 of 20)" in err
    suite = ElementTree.parse("j.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["1", "1", "0"]
    assert "90.1 % is required" in suite.find("testcase/failure").get("message")


def test_an_engine_s_error_fails_the_build_whatever_the_rest_scored(evaluate):
    status, out, err = evaluate("broken", "--require", 50, "--junit", "j.xml")
    assert status == 1 and "Engine errors" in out and "AttributeError" in err
    assert "AttributeError" in ElementTree.parse("j.xml").find(".//error").get("message")


def test_only_a_significantly_better_baseline_fails(evaluate):
    saved = evaluate("good", "--json").out
    Path("base.json").write_text(saved, "utf-16")  # as PowerShell redirects it
    Path("m.jsonl").write_text("\n".join(Path("m.jsonl").read_text().split("\n")[::-1]))
    assert [evaluate(name, "--baseline", "base.json").status for name in ("good", "nearly")] == [0, 0]
    status, _, err = evaluate("bad", "--baseline", "base.json")
    assert status == 1 and "10 are no longer accepted rightly and 0 newly are" in err
    Path("base.json").write_text(saved := evaluate("bad", "--json").out)
    assert evaluate("good", "--baseline", "base.json").status == 0
    assert "forty" not in saved


def test_a_baseline_that_cannot_be_compared_never_passes(evaluate):
    Path("base.json").write_text(evaluate("good", "--json").out)
    status, _, err = evaluate("good", "--baseline", "base.json", "--condition", "mobile")
    assert status == 2 and "no result for 'python' on 'mobile'" in err
    status, _, err = evaluate("good", "--baseline", "base.json", "--burst", 3)
    assert status == 2 and "'loss=0.5' had burst=None, not 3" in err
    assert evaluate("good", "--baseline", "base.json", "--seed", 1).status == 0
    write_audio(Path("new.wav"), np.zeros(900, np.float32))
    Path("m.jsonl").write_text('{"audio_filepath": "new.wav", "text": "41"}')
    status, _, err = evaluate("good", "--baseline", "base.json")
    assert status == 1 and "none of these recordings" in err


def test_failures_and_thresholds_are_shown(evaluate):
    out = evaluate("bad", "--csv", "f.csv", "--failures", 1).out
    assert re.search(
        r"0\.wav .*: wrong at 0\.60\n +said +forty-one\n +heard +42\n +damage +lost 0\.\d\d-", out
    )
    assert re.search(r"python +0\.7 +50\.0 \S+ +0\.0 \S+ +50\.0", out) and out.count("heard") == 1
    rows = list(csv.DictReader(Path("f.csv").read_text().splitlines()))
    assert [(r["file"], r["wanted"], r["value"]) for r in rows] == [
        (f"{n}.wav", '"41"', '"42"') for n in range(10)
    ]
    assert "forty" not in evaluate("bad", "--failures", 0).out


def test_an_engine_s_text_stays_text(evaluate):
    out = evaluate("rude", "--csv", "f.csv", "--html", "r.html").out
    page = Path("r.html").read_text()
    assert "\x1b" not in out and ",'=1+1" in Path("f.csv").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "<audio" not in page


def test_what_a_function_prints_stays_out_of_the_json(evaluate):
    _, out, err = evaluate("chatty", "--json")
    assert json.loads(out)["recordings"] == 20 and "loading" in err and "decoding" in err


def test_a_function_s_wrong_result_is_named_without_its_words(evaluate):
    status, _, err = evaluate("whisper")
    assert status == 2 and "not this dict" in err and "forty" not in err


def test_a_script_that_exits_as_it_loads_does_not_pass_the_build(evaluate):
    Path("engines.py").write_text("raise SystemExit(0)")
    status, _, err = evaluate("good", "--require", 90)
    assert status == 2 and "cannot load" in err


def test_the_player_has_what_the_engine_heard(evaluate):
    evaluate("kept", "--html", "r.html", "--embed-audio", "--failures", 2)
    players = re.findall(r'<audio [^>]*base64,([^"]+)', Path("r.html").read_text())
    assert len(players) == 2
    for samples in (read_audio(b64decode(player)) for player in players):
        assert samples == pytest.approx(np.fromfile(f"{len(samples)}.f32", np.float32), abs=1e-4)


def test_each_row_is_asked_its_own_grammar(evaluate):
    rows = [{"grammar": "digits?length=3"}, {"grammar": "41 => agent|7 => sales", "value": "agent"}]
    Path("m.jsonl").write_text(
        "\n".join(json.dumps({"audio_filepath": "0.wav", "text": "41"} | r) for r in rows)
    )
    assert json.loads(evaluate("good", "--json").out)["results"][0]["decisions"] == "-R"
    Path("m.jsonl").write_text('{"audio_filepath": "0.wav", "text": "41", "grammar": "digits?size=2"}')
    status, _, err = evaluate("good")
    assert status == 2 and "the row for 0.wav" in err
