import json
import runpy
import shutil
from argparse import Namespace
from pathlib import Path

import pytest

from clearline.audio.files import read_audio
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline_lab.peers.numerals import digit_tokens, digit_words
from clearline_lab.peers.sphinx import PocketSphinx
from clearline_lab.scoring import count_errors


def test_a_peers_text_becomes_digit_words():
    assert digit_words("Four, 10-oh. Twosix") == "four one zero oh two six".split()


def test_only_digit_tokens_are_allowed():
    vocabulary = {"ĠFour": 0, "▁oh": 1, ",": 2, "Ġ42": 3, "Ġfourth": 4, "hello": 5}
    assert digit_tokens(vocabulary, numerals=False) == [0, 1, 2]
    assert digit_tokens(vocabulary, numerals=True) == [0, 1, 2, 3]


def test_pocketsphinx_is_set_up_to_hear_digits():
    pytest.importorskip("pocketsphinx")
    # Its bundled model expects 16 kHz audio, and takes the sample's "six" for "eight".
    assert sum(count_errors(SAMPLE_TEXT.split(), PocketSphinx()(read_audio(SAMPLE_PATH)))) <= 1


def test_the_comparison_caches_peers_and_says_what_was_not_run(tmp_path):
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/peers.py"))
    heard = []

    def babbling_peer(samples):
        heard.append(samples)
        return ["seven"] * 100

    script["PEERS"]["stand-in"] = lambda models: babbling_peer
    for kind in ("gunshot", "keyboard", "babble"):
        shutil.copy(SAMPLE_PATH, tmp_path / kind)
    (trace := tmp_path / "trace").write_text("0001")
    (manifest := tmp_path / "m").write_text(
        json.dumps({"audio_filepath": str(SAMPLE_PATH), "text": SAMPLE_TEXT})
    )
    folders = dict.fromkeys(("noise", "cache", "peer_models"), tmp_path)
    choices = {"models": ["classic"], "run": ["stand-in"], "only": ["clean", "loss-30"], "each": 5}
    arguments = Namespace(manifests=[manifest], traces=trace, **folders, **choices)

    table = script["compare"](arguments)
    assert "| clean | 0.0 | 100.0 |" in table
    assert table.count("not run") == 12
    assert script["compare"](arguments) == table
    assert len(heard) == 2
