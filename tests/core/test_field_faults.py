"""Recognition and timing faults that users of other recognisers report, against the default model."""

import numpy as np
import pytest

import clearline
from clearline import Recognizer
from clearline.audio.files import read_audio
from clearline.results import Final
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline_channel.noise import add_background
from clearline_lab.corpus import development_strings, is_held_out, load_noises, read_corpus
from clearline_lab.neural.voice import change_pace
from clearline_lab.scoring import canonical

SAMPLE = read_audio(SAMPLE_PATH)


@pytest.fixture(scope="module")
def clips():
    """Each word of the sample, cut close."""
    words = clearline.transcribe(SAMPLE, model="classic").finals[0].words
    return {
        word.word: SAMPLE[round(word.start * 8000) - 160 : round(word.end * 8000) + 160] for word in words
    }


def spliced(clips, text, gap=0.05):
    return np.concatenate([np.pad(clips[word], (round(gap * 8000), 0)) for word in text.split()])


def events(samples, lost=None, **options):
    recognizer = Recognizer(**options)
    return recognizer.push(samples, lost) + recognizer.finish()


def finals(samples, lost=None, **options):
    return [event for event in events(samples, lost, **options) if isinstance(event, Final)]


def held_out(shared, manifest):
    return [u for u in read_corpus([shared / "speech" / f"{manifest}.jsonl"]) if is_held_out(u.speaker)]


@pytest.mark.parametrize(("pace", "gap"), [(0.8, 0.4), (1.0, 0.05), (1.5, 0.0)])
@pytest.mark.parametrize("text", ["zero zero zero zero", "one one two two"])
def test_repeated_digits_keep_their_length(clips, text, pace, gap):
    samples = change_pace(np.pad(spliced(clips, text, gap), 800), pace, 0.0, 0.0)
    assert clearline.transcribe(samples).text == text


@pytest.mark.parametrize("flagged", [True, False])
@pytest.mark.parametrize("word", ["one", "five", "nine", "zero"])
def test_a_hole_does_not_double_a_digit(clips, word, flagged):
    samples = spliced(clips, f"four {word} four")
    hole = np.abs(np.arange(len(samples)) - len(samples) // 2 - 200) < 400
    assert finals(samples * ~hole, hole & flagged)[0].text == f"four {word} four"


@pytest.mark.parametrize("model", ["english", "neural", "classic"])
def test_the_last_word_survives_an_abrupt_end(model):
    end = np.flatnonzero(np.abs(SAMPLE) > 0.02)[-1]
    assert clearline.transcribe(SAMPLE[:end], model=model).text == SAMPLE_TEXT


def test_three_digits_are_never_a_pin(clips):
    assert [final.status for final in finals(spliced(clips, "four one five"), grammar="digits?length=4")] == [
        "no-match"
    ]


def test_clicks_and_breath_start_nothing():
    rng = np.random.default_rng(0)
    samples = rng.normal(0, 0.001, 40_000)
    samples[[4000, 11_000, 11_001, 30_000]] = 0.9
    samples[16_000:20_000] += np.convolve(rng.normal(0, 0.01, 4000), np.ones(3), "same") * np.hanning(4000)
    assert [(event.type, event.status) for event in events(samples)] == [("final", "no-input")]


def test_steady_noise_does_not_hold_the_final_back(clips):
    rng = np.random.default_rng(0)
    word = clips["five"]
    samples = np.pad(word, (4000, 40_000)) + rng.normal(0, word.std() / 5, len(word) + 44_000)
    (final,) = finals(samples, grammar="digits?length=1")
    assert (final.value, final.reason) == ("5", "silence")
    assert final.time < 0.5 + len(word) / 8000 + 1.0


def test_yes_followed_by_typing_ends_on_time(shared):
    rng, typing = np.random.default_rng(0), np.concatenate(load_noises(shared / "noise/train")["keyboard"])
    on_time = []
    for utterance in [u for u in held_out(shared, "train-words") if u.words == ("yes",)][:30]:
        word = read_audio(utterance.path)
        final = finals(add_background(rng, np.pad(word, (0, 32_000)), typing, 0), grammar="boolean")[0]
        on_time.append(final.value == "yes" and final.time < len(word) / 8000 + 1.0)
    assert np.mean(on_time) >= 0.85


def test_coughs_and_knocks_are_not_answers(shared):
    noises = load_noises(shared / "noise/test")
    sounds = [
        sound
        for kind in ("cough", "door-knock", "door-slam", "keys-drop", "keyboard")
        for sound in noises[kind]
    ]
    assert "match" not in {final.status for sound in sounds for final in finals(np.pad(sound, 4000))}


def test_other_speech_is_rarely_accepted(shared):
    utterances = held_out(shared, "train-commands")
    accepted = [
        any(final.status == "match" for final in clearline.transcribe(u.path).finals) for u in utterances
    ]
    assert np.mean(accepted) <= 0.05


def test_confidence_separates_right_from_wrong_under_loss(shared):
    # Strings, not single words: confidence allows for a gap hiding a word, which must be able to happen.
    rng, confidences = np.random.default_rng(0), {True: [], False: []}
    for samples, words, _ in development_strings(held_out(shared, "train-words")):
        lost = np.repeat(rng.random(len(samples) // 640 + 1) < 0.4, 640)[: len(samples)]
        final = finals(samples * ~lost, lost)[0]
        confidences[canonical(final.text.split()) == words].append(final.confidence)
    assert np.mean(np.subtract.outer(confidences[True], confidences[False]) > 0) > 0.85


def test_one_file_gives_one_result():
    first = clearline.transcribe(SAMPLE_PATH, alternatives=3)
    clearline.transcribe(SAMPLE[::-1] / 9, grammar="card")
    assert clearline.transcribe(SAMPLE_PATH, alternatives=3) == first
