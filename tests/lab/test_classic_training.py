from itertools import product

import numpy as np
import pytest

from clearline import ClearlineError, Options
from clearline.acoustic.loading import open_model
from clearline.audio.files import write_audio
from clearline.transcription import transcribe_audio
from clearline.units import RATE, Audio
from clearline_lab.classic.alignment import align, loop_posteriors
from clearline_lab.classic.recipe import ClassicRecipe
from clearline_lab.classic.strings import relabel
from clearline_lab.classic.train import train_classic
from clearline_lab.corpus import Utterance

GLIDES = {"rise": (400, 1800), "fall": (1800, 400), "high": (2600, 2800), "hum": (250, 250)}
VOCABULARY = ["rise", "fall", "high"]
TINY = {"states": 5, "gaussians": 2, "silence_states": 2, "silence_gaussians": 3, "detector_minutes": 1}
SECOND_PAPER = {"states": 8, "gaussians": 1, "window_ms": 32, "step_ms": 16, "bands": 25, "cepstra": 14}


def say(rng, word):
    """Harmonics under one moving formant."""
    length = int(rng.uniform(0.3, 0.45) * RATE)
    formant = np.linspace(*GLIDES[word], length) * rng.uniform(0.95, 1.05)
    harmonics = np.arange(1, 20)[:, None] * rng.uniform(130, 190)
    voice = np.sin(2 * np.pi * harmonics * np.arange(length) / RATE) / (
        1 + ((harmonics - formant) / 200) ** 2
    )
    samples = np.pad(0.1 * voice.sum(0) * np.hanning(length) ** 0.3, 900)
    return (samples + rng.normal(0, 0.001, len(samples))).astype(np.float32)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("glides")
    utterances = [
        Utterance(folder / f"{w}{i}.wav", (w,), f"voice {i % 4}") for w in GLIDES for i in range(16)
    ]
    for path, (word,), *_ in utterances:
        write_audio(path, say(rng, word))
    return utterances


@pytest.mark.parametrize("topology", [{}, SECOND_PAPER | {"mmi_passes": 0}], ids=["tiny", "second-paper"])
def test_a_model_of_other_words_recognises_them_and_skips_the_filler(corpus, topology):
    recipe, done = ClassicRecipe(**TINY | topology), []
    model = open_model(train_classic(corpus, VOCABULARY, recipe, {}, lambda _, share: done.append(share)))
    assert model.topology.words == (*VOCABULARY, "<speech>")
    assert (model.topology.word_states, model.topology.step) == (recipe.states, 8 * recipe.step_ms)
    assert done == sorted(done) and done[-1] == 1
    rng = np.random.default_rng(1)
    samples = np.concatenate([say(rng, word) for word in "fall rise rise hum high fall".split()])
    for compensation in ("none", "auto", "pmc"):
        options = Options(grammar="words?rise|fall|high", compensation=compensation)
        (finals,) = transcribe_audio([Audio(samples, np.zeros(len(samples), bool))], options, model)
        assert [final.text for final in finals] == ["fall rise rise high fall"]


def test_the_same_seed_gives_the_same_bytes_and_noises_train_a_filler(corpus, tmp_path):
    knock = (np.random.default_rng(2).normal(0, 0.3, 4000) * np.exp(-np.arange(4000) / 500)).astype(
        np.float32
    )
    noises = {"knock": [knock], "rain": [np.zeros(800, np.float32)]}
    for name in "ab":
        file = train_classic(corpus, VOCABULARY, ClassicRecipe(**TINY), noises)
        file.write(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert file.settings["words"][-2:] == ["<speech>", "<noise>"]


def test_a_word_that_is_never_said_is_named(corpus):
    with pytest.raises(ClearlineError, match="never says 'whistle'"):
        train_classic(corpus, ["rise", "whistle"], ClassicRecipe(**TINY), {})


def test_a_silent_corpus_is_refused(tmp_path):
    write_audio(tmp_path / "nothing.wav", np.zeros(8000, np.float32))
    with pytest.raises(ClearlineError, match="silent"):
        train_classic([Utterance(tmp_path / "nothing.wav", ("go",), "a")], ["go"], ClassicRecipe(**TINY), {})


def test_the_letter_o_is_oh_and_other_words_are_the_filler():
    assert relabel(["o", "x", "<noise>", "one"], ["oh", "one"]) == ("oh", "<speech>", "<noise>", "one")
    assert relabel(["o"], ["o", "oh"]) == ("o",)


def test_alignment_takes_silence_only_where_there_is_some():
    path = [4, 5, 2, 2, 3, 2, 3, 3, 5, 0, 1]
    scores = np.where(np.arange(6) == np.array(path)[:, None], 0, -9).astype(np.float32)
    even = np.full(4, np.log(0.5), np.float32)
    assert align(scores, np.array([1, 1, 0], np.int32), 2, even, even).tolist() == path


def test_posteriors_sum_over_every_path_of_the_word_loop():
    rng = np.random.default_rng(3)
    scores, stay = rng.normal(size=(5, 5)).astype(np.float32), rng.uniform(0.2, 0.8, 4).astype(np.float32)
    moves = np.diag([*stay, 0])
    moves[[0, 2], [1, 3]] = 1 - stay[[0, 2]]
    moves[np.ix_([1, 3, 4], [0, 2, 4])] = np.array([*1 - stay[[1, 3]], 1])[:, None]
    expected = np.zeros((5, 5))
    for path in product(range(5), repeat=5):
        weight = moves[(4, *path[:-1]), path].prod() * np.exp(scores[range(5), path].sum())
        expected[range(5), path] += weight * (path[-1] in (1, 3, 4))
    found = loop_posteriors(scores, 2, stay, 1 - stay)
    assert found == pytest.approx(expected / expected.sum(1, keepdims=True), abs=1e-3)
