import json

import numpy as np
import pytest

from clearline import transcribe
from clearline.acoustic.dense import Dense
from clearline.acoustic.english.weights import part
from clearline.acoustic.loading import bundled_path, load_model, open_model
from clearline.acoustic.modelfile import ModelFile
from clearline.answer.evidence import judged
from clearline.audio.files import read_audio
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline.units import Audio
from clearline_lab.corpus import Recording, Utterance, is_held_out
from clearline_lab.english.joining import beside
from clearline_lab.english.judging import fit, takes, trial
from clearline_lab.english.phrases import phrases
from clearline_lab.english.questions import questions
from clearline_lab.english.recipe import EnglishRecipe
from clearline_lab.english.transcripts import as_said, spell
from clearline_lab.training import train

SAMPLE, WORDS = read_audio(SAMPLE_PATH), tuple(SAMPLE_TEXT.split())


def test_serving_computes_what_training_does(monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from clearline_lab.english.batches import packed, planes_of
    from clearline_lab.english.train import network_of

    planes = [planes_of(Audio(x, np.zeros(len(x), np.bool_), True)) for x in (SAMPLE[9000:14000], SAMPLE)]
    batch = packed(planes, [[], []], np.zeros(2, int))
    trained = network_of(ModelFile.read(bundled_path("english")))(*map(torch.from_numpy, batch[:3]))
    expected = trained.detach().numpy()[batch.steps[0] :][: batch.steps[1]]

    def errors():
        network = open_model(ModelFile.read(bundled_path("english"))).network.phones
        memory, cuts = network.new_memory(), np.split(planes[1], [4, 12, 12, 200])
        served = np.concatenate([network.forward(cut, np.int32([len(cut) // 4]), [memory]) for cut in cuts])
        served = served[network.delay :]
        return np.abs(np.exp(served) - np.exp(expected[: len(served)])).max(axis=1)

    assert errors().mean() < 0.01
    # Without the noise of 8-bit inputs, every step must agree.
    monkeypatch.setattr("clearline.acoustic.english.network.Dense", lambda *layer: Dense(*layer[:3], bits=16))
    assert errors().max() < 0.01


@pytest.mark.parametrize("more", [{}, {"dropout": 0.1, "agreement": 0.2}])
def test_adapting_moves_only_the_phone_network_and_keeps_its_words(tmp_path, more):
    pytest.importorskip("torch", reason="needs the train extra")
    manifest, out = tmp_path / "calls.jsonl", tmp_path / "mine.safetensors"
    manifest.write_text(json.dumps({"audio_filepath": str(SAMPLE_PATH), "text": "4159 2608"}))
    assert not train([manifest], out, EnglishRecipe(steps=2, batch_seconds=4, learning_rate=0.001, **more))
    before, after = (ModelFile.read(path).tensors for path in (bundled_path("english"), out))
    for prefix, moved in (("phones", True), ("words", False), ("judge", False)):
        assert moved == any(
            (part(before, prefix)[name] != new).any() for name, new in part(after, prefix).items()
        )
    assert transcribe(SAMPLE, model=str(out)).text == SAMPLE_TEXT


def test_a_is_a_letter_only_among_letters_and_numbers():
    said = [
        as_said(Utterance(SAMPLE_PATH, tuple(text.split()), "")).words
        for text in ("b a six", "<noise> a red car")
    ]
    assert said == [("b", "a.", "six"), ("a", "red", "car")]


def test_phrases_are_cut_between_their_words():
    found = list(phrases(load_model("english"), Recording(SAMPLE, WORDS, ""), spell(WORDS), 2))
    assert len(found) >= 8
    for samples, words, _ in found:
        assert transcribe(samples).text == " ".join(words)


@pytest.mark.parametrize("after", [True, False])
def test_an_aside_joins_an_answer_closely_and_about_as_loudly(after):
    answer, aside = np.pad(np.full(4000, 0.2, "f4"), 8000), np.pad(np.full(4000, -0.001, "f4"), 8000)
    joined = beside(np.random.default_rng(0), answer, aside, after)
    own, other = np.flatnonzero(joined > 0), np.flatnonzero(joined < 0)
    assert len(own) == len(other) == 4000 and 0.05 < -joined.min() < 0.4
    assert 0 < (other[0] - own[-1] if after else own[0] - other[-1]) < 3000


def test_calibration_asks_questions_of_each_kind():
    model = load_model("english")
    speaker = next(filter(is_held_out, map(str, range(100))))
    said = [Utterance(SAMPLE_PATH, words, speaker) for words in (WORDS, ("for", "one", "hive", *WORDS[3:]))]
    asked = questions(model, said)
    assert {"digits", "phrases", "sentences"} <= {question.kind for question in asked}
    found = [
        trial(model.topology, take, g) for take in takes(model, asked, {}) for g in take.question.grammars
    ]
    assert any(right for _, right in filter(None, found))


def test_the_judge_learns_the_odds():
    rng = np.random.default_rng(0)
    evidence = rng.normal(0, 1, (4000, 3))
    chance = 1 / (1 + np.exp(-2 * evidence[:, 0] - 1)) / (1 + np.exp(3 * evidence[:, 1] - 2))
    judge = fit(evidence, rng.random(len(chance)) < chance, (1, -1, 0))
    assert np.abs(judged(judge, evidence) - chance).mean() < 0.02
    assert (judge["weights"][0] >= 0).all() and (judge["weights"][1] <= 0).all()
