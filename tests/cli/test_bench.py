import json
import math

import pytest

from clearline.audio.files import read_audio, write_audio
from clearline.sample import SAMPLE_PATH
from clearline_lab.bench.measuring import Sizes, cost


def test_every_part_gives_figures(clearline):
    status, out, _ = clearline("bench", "--quick", "--format", "json")
    assert status == 0
    benchmark = json.loads(out)
    values = {figure["name"]: figure["value"] for figure in benchmark["figures"]}
    values |= {row["name"]: min(row["short"], row["long"]) for row in benchmark["costs"]}
    assert all(0 < value < math.inf for value in values.values())
    topics = (
        "Python|--help|REST|WebSocket|end to final|memory|first call|pmc|card|1,000|opus|Degrade|proxy|Train"
    )
    assert [topic for topic in topics.split("|") if not any(topic in name for name in values)] == []


def test_given_audio_gives_a_markdown_table(clearline):
    out = clearline("bench", SAMPLE_PATH, "--quick", "--only", "channel", "--format", "markdown").out
    assert "| Feature | 3 s of audio | 12 s of audio |" in out
    assert "| Encode and decode g722 |" in out and "REST" not in out


def test_silence_is_refused(clearline, tmp_path):
    write_audio(tmp_path / "silent.wav", read_audio(SAMPLE_PATH) * 0)
    status, _, err = clearline("bench", tmp_path / "silent.wav")
    assert status == 2 and "silent" in err


def test_cost_is_for_each_second_so_that_faster_growth_shows():
    spent = []
    row = cost("", lambda s: lambda: spent.append(s * s / 1000), Sizes(short=2, long=20), lambda: sum(spent))
    assert (row.short, row.long) == pytest.approx((2, 20))
