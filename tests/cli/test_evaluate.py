import json
from base64 import b64decode
from html.parser import HTMLParser

import pytest

from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT


def write_manifest(path, *files):
    rows = [{"audio_filepath": str(file), "text": SAMPLE_TEXT, "speaker": n} for n, file in enumerate(files)]
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.fixture
def manifest(tmp_path):
    return write_manifest(tmp_path / "corpus.jsonl", *[SAMPLE_PATH] * 3)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_sweep_gives_tables_a_verdict_and_charts(clearline, manifest, tmp_path):
    status, out, err = clearline(
        "evaluate", manifest, "--model", "neural", "--sweep", "loss=1,0", "--charts", tmp_path / "charts"
    )
    rows = [line.split() for line in out.splitlines() if line.startswith("loss=")]
    assert (status, err) == (0, "")
    assert [(row[0], row[2], row[-1]) for row in rows[:2]] == [
        ("loss=0", "100.0", "0/0/0"),
        ("loss=1", "0.0", "0/24/0"),
    ]
    assert ",auto: 100.0 % of answers are accepted rightly at 0 % loss, 0.0 % at 100 % loss." in out
    assert "too small to tell" in out
    charts = {path.name for path in (tmp_path / "charts").iterdir()}
    assert {"accepted-wrong-against-loss.svg", "calibration-of-answers.svg"} <= charts


def test_a_right_guess_that_was_rejected_does_not_count_in_the_verdict(clearline, manifest):
    _, out, _ = clearline("evaluate", manifest, "--sweep", "loss=0", "--threshold", 1, "--json")
    evaluation = json.loads(out)
    assert evaluation["results"][0]["string_accuracy"]["percent"] == 100
    assert evaluation["methods"][0]["verdict"].startswith("0.0 % of answers are accepted rightly")


def test_the_report_stands_alone_and_names_what_was_left_out(clearline, tmp_path):
    manifest = write_manifest(tmp_path / "corpus.jsonl", SAMPLE_PATH, "<script>$x.wav")
    status, _, err = clearline("evaluate", manifest, "--sweep", "loss=0,0.1", "--html", tmp_path / "r.html")
    assert status == 1 and "left out" in err
    page = Page((tmp_path / "r.html").read_text("utf-8"))
    assert "<script>$x.wav" in page.text and "script" not in page.tags
    assert "of answers are accepted rightly" in page.text
    assert len(page.sources) == 7
    assert all(b"<svg" in b64decode(s.removeprefix("data:image/svg+xml;base64,")) for s in page.sources)


def test_transcripts_that_cannot_be_accepted_are_pointed_out(clearline, tmp_path):
    rows = [
        {"audio_filepath": str(SAMPLE_PATH), "text": text} for text in ("4 oh 1 5", "1 2 3", "one banana")
    ]
    (manifest := tmp_path / "corpus.jsonl").write_text("\n".join(map(json.dumps, rows)))
    unknown, misfits = clearline(
        "evaluate", manifest, "--model", "neural", "--loss", "0", "--grammar", "digits?length=4"
    ).err.splitlines()
    assert unknown.endswith(": banana")
    assert "2 of 3 transcripts do not fit" in misfits


def test_a_server_gives_the_same_errors_as_this_process(clearline, manifest, server):
    flags = ["--condition", "loss=0.4,burst=3", "--condition", "loss=0.3,packet_ms=30", "--json"]
    flags += ["--method", "classic,none", "--method", "classic,frc-afop"]
    here, there = (
        [result["word_error"] for result in json.loads(run.out)["results"]]
        for run in (clearline("evaluate", manifest, *flags, *url) for url in ([], ["--url", server.ws]))
    )
    assert there == here
    assert here[0]["percent"] > here[1]["percent"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--loss", "20"], "from 0 to 1"),
        (["--sweep", "loss=10,20"], "from 0 to 1"),
        (["--sweep", "loss"], "loss=0,0.1"),
        (["--condition", "moon"], "mobile"),
        (["--condition", "los=0.1"], "'los'"),
        (["--method", "classic,neural"], "twice"),
        (["--method", "gpt"], "'gpt'"),
        (["--trace", "missing.txt"], "missing.txt"),
        (["--engine", "gpt=ws://127.0.0.1:1"], "vosk, openai"),
        (["--engine", "deepgram"], "deepgram=ADDRESS"),
        (["--engine", "vosk=ws://ann:secret@127.0.0.1:1"], "password"),
        (["--engine", "python=missing.py:hear"], "missing.py"),
        (["--engine", "python=builtins:repr", "--method", "classic"], "--engine clearline"),
        (["--require", "0.95"], "such as 95"),
        (["--baseline", __file__], "not a saved run"),
        (["--embed-audio"], "--html"),
        (["--html", "missing/report.html"], "existing folder"),
    ],
)
def test_a_mistake_is_one_line_with_its_cause(clearline, manifest, flags, cause):
    status, out, err = clearline("evaluate", manifest, *flags)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err
