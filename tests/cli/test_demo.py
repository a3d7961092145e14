import re

import numpy as np

from clearline.audio.files import read_audio
from clearline.sample import SAMPLES
from clearline_channel import Channel
from clearline_lab.scoring import count_errors


def test_the_demo_shows_the_real_losses_errors_and_values(clearline):
    status, out, _ = clearline("demo", "--fast", "--loss", "0.3", "--burst", "3", "--seed", "5")
    assert status == 0
    parts = re.split(r"^== .* ==$", out, flags=re.M)[1:]
    for kind, part in zip(("menu", "order", "digits"), parts, strict=True):
        sample = SAMPLES[kind]
        assert f"synthesised voice: {sample.text}" in part

        line = Channel(loss=0.3, burst=3, seed=5)
        line.degrade(read_audio(sample.path))
        marks = "".join(re.findall(r"^ *\d+ s  ([.x]+)$", part, re.M))
        assert marks == "".join(np.where(line.lost_packets, "x", "."))

        rows = re.findall(r"^(classic|english) +(\S+) +(.*?) +[01]\.\d\d +(\d+)$", part, re.M)
        assert [row[1] for row in rows] == ["none", "frc-afop"] * (kind == "digits") + ["none", "auto"]
        for *_, heard, errors in rows:
            words = re.sub(r"\[no-\w+:?|]", " ", heard).split()
            assert sum(count_errors(sample.text.split(), words)) == int(errors)
        rejected = rows[-1][2].startswith("[no-")
        assert ("defaults: ask again" in part) == ("Said again" in part) == rejected
    assert ': "41592608"' in parts[-1]
