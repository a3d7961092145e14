import json
import runpy
import shutil
from argparse import Namespace
from collections import defaultdict
from itertools import groupby, product
from pathlib import Path

import numpy as np
import pytest

from clearline.audio.files import read_audio
from clearline.grammar import Automaton
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline.text import DIGIT_OF
from clearline_lab.peers.ctc import Spelt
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


def test_pocketsphinx_takes_any_grammar_and_words_that_it_lacks():
    pytest.importorskip("pocketsphinx")
    peer, samples = PocketSphinx(), read_audio(SAMPLE_PATH)
    assert peer(samples, f"a large frappuccinno|{SAMPLE_TEXT}") == SAMPLE_TEXT.split()
    assert set(peer(samples)) <= set(DIGIT_OF)


def test_a_ctc_model_s_best_path_through_a_grammar_is_the_best_of_all_paths():
    pieces = {"▁a": 1, "a": 2, "b": 3, "▁ab": 4, "▁b": 5}
    spellings = {"a": [(1,), (2,)], "b": [(3,), (5,)], "ab": [(4,), (1, 3), (2, 3)]}
    arcs = [(0, "ab", 1, 0.3), (0, "a", 1, 0.0), (1, "b", 1, 0.7), (1, "a", 2, 0.1)]
    automaton, answers = Automaton.of(arcs, [np.inf, 0.2, 0]), defaultdict(list)
    for first, count, last in product(("ab", "a"), range(4), (0, 1)):
        words = [first, *["b"] * count, *["a"] * last]
        cost = 0.3 * (first == "ab") + 0.7 * count + (0.1 if last else 0.2)
        for spelt in product(*map(spellings.get, words)):
            answers[sum(spelt, ())].append((cost, words))
    paths = [
        (path, cost, words)
        for path in product(range(6), repeat=4)
        for cost, words in answers[tuple(piece for piece, _ in groupby(path) if piece)]
    ]
    search = Spelt(automaton, pieces, 0)
    for scores in np.random.default_rng(0).normal(0, 3, (30, 4, 6)):
        _, _, best = max(paths, key=lambda path: scores[range(4), path[0]].sum() - path[1])
        assert search.best(scores) == best
    assert search.best(np.zeros((0, 6))) == []


def test_the_comparison_caches_peers_and_says_what_was_not_run(tmp_path):
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/peers.py"))
    heard = []

    def babbling_peer(samples, grammar=None):
        heard.append(grammar)
        return grammar.split("|")[:1] if grammar else ["seven"] * 100

    script["PEERS"]["parakeet"] = lambda models: script["one_by_one"](babbling_peer)
    for kind in ("gunshot", "keyboard", "babble"):
        shutil.copy(SAMPLE_PATH, tmp_path / kind)
    (trace := tmp_path / "trace").write_text("0001")
    (manifest := tmp_path / "m").write_text(
        json.dumps({"audio_filepath": str(SAMPLE_PATH), "text": SAMPLE_TEXT})
    )
    rows = [{"audio_filepath": str(SAMPLE_PATH), "grammar": g, "value": "up"} for g in ("up|down", "down|up")]
    (answers := tmp_path / "ways").write_text("\n".join(map(json.dumps, rows)))
    folders = dict.fromkeys(("noise", "cache", "peer_models"), tmp_path)
    choices = {"models": ["classic"], "run": ["parakeet"], "only": ["clean", "loss-30"], "each": 5}
    arguments = Namespace(
        manifests=[manifest], answers=[answers], answers_each=5, traces=trace, **folders, **choices
    )

    table = script["compare"](arguments)
    assert "| clean | 0.0 | 100.0 |" in table
    assert "| clean | ways (2) | 50.0 / 50.0 |" in table
    assert table.count("not run") == 14
    assert script["compare"](arguments) == table
    assert heard == ["up|down", "up|down", "down|up", "down|up", None, None]
