import re

import numpy as np

from clearline.audio.files import read_audio
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline_channel import Channel
from clearline_lab.scoring import count_errors


def test_the_demo_shows_the_real_losses_and_errors(clearline):
    status, out, _ = clearline("demo", "--fast", "--loss", "0.3", "--burst", "3", "--seed", "5")
    assert status == 0
    assert f"synthesised voice: {SAMPLE_TEXT}" in out

    line = Channel(loss=0.3, burst=3, seed=5)
    line.degrade(read_audio(SAMPLE_PATH))
    assert "".join(re.findall(r"^ *\d+ s  ([.x]+)$", out, re.M)) == "".join(
        np.where(line.lost_packets, "x", ".")
    )

    rows = re.findall(r"^(classic|english) +(\S+) +(.*?) +[01]\.\d\d +(\d+)$", out, re.M)
    assert [row[1] for row in rows] == ["none", "frc-afop", "none", "auto"]
    for *_, heard, errors in rows:
        words = re.sub(r"\[no-\w+:?|]", " ", heard).split()
        assert sum(count_errors(SAMPLE_TEXT.split(), words)) == int(errors)
