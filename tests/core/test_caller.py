"""The line is not the caller, and a part is not the whole: for every model."""

import numpy as np
import pytest

from clearline import Recognizer, transcribe
from clearline.answer.meter import CLIPPED, LEVEL, VOICED, Meter, measure
from clearline.audio.files import read_audio
from clearline.results import Final
from clearline.sample import SAMPLE_PATH

SAMPLE, VALUE = read_audio(SAMPLE_PATH), "41592608"
every_model = pytest.mark.parametrize("model", ["english", "neural", "classic"])


def values(samples, **options):
    return [final.value for final in transcribe(samples, **options).finals]


@every_model
@pytest.mark.parametrize("place", ["before", "after"])
def test_a_faint_echo_is_no_part_of_the_answer(model, place):
    parts = [SAMPLE[:20_000] / 56, SAMPLE][:: 1 if place == "before" else -1]
    assert [value for value in values(np.concatenate(parts), model=model) if value] == [VALUE]


@every_model
def test_the_echo_of_the_next_prompt_is_no_answer(model):
    found = values(np.concatenate([SAMPLE, np.zeros(20_000, np.float32), SAMPLE / 100]), model=model)
    assert [value for value in found if value] == [VALUE]


@every_model
def test_a_quiet_caller_is_still_the_caller(model):
    assert values(SAMPLE / 56, model=model) == [VALUE]


@every_model
def test_a_hang_up_in_a_word_is_no_match_and_a_trimmed_file_is_one(model):
    for word in transcribe(SAMPLE, model=model).finals[0].words[1:]:
        assert values(SAMPLE[: round((word.start + word.end) * 4000)], model=model) == [None]
    assert values(SAMPLE[: np.flatnonzero(np.abs(SAMPLE) > 0.01)[-1]], model=model) == [VALUE]


@every_model
@pytest.mark.parametrize("decibels", [20, 30])
def test_clipping_is_right_or_rejected_and_costs_confidence(model, decibels):
    clipped = np.clip(SAMPLE / np.abs(SAMPLE).max() * 10 ** (decibels / 20), -1, 1)
    (final,), (clean,) = (transcribe(samples, model=model).finals for samples in (clipped, SAMPLE))
    assert final.value in (VALUE, None) and final.confidence < clean.confidence


@every_model
@pytest.mark.parametrize(("grammar", "value"), [("digits", None), ("digits?length=8", VALUE)])
def test_an_outage_ends_only_a_complete_answer(model, grammar, value):
    samples = np.pad(SAMPLE, (0, 32_000))
    events = Recognizer(model=model, grammar=grammar).push(
        samples, np.arange(len(samples)) >= len(SAMPLE) - 1000
    )
    assert [(e.value, e.reason) for e in events if isinstance(e, Final)] == [(value, "outage")]


@every_model
def test_the_rest_of_an_answer_is_no_answer_to_a_new_question(model):
    recognizer = Recognizer(model=model)
    recognizer.push(SAMPLE[: len(SAMPLE) // 2])
    recognizer.listen(recognizer.options)
    events = recognizer.push(np.concatenate([SAMPLE[len(SAMPLE) // 2 :], np.zeros(20_000), SAMPLE]))
    assert [e.value for e in events + recognizer.finish() if isinstance(e, Final)] == [None, VALUE]


def test_nor_is_the_rest_of_a_keyed_one():
    recognizer = Recognizer()
    recognizer.press("1")
    recognizer.push(np.zeros(2000))
    recognizer.listen(recognizer.options)
    recognizer.push(np.zeros(2000))
    recognizer.press("2")
    assert recognizer.finish()[-1].status == "no-match"


@pytest.mark.parametrize("model", ["english", "neural"])
def test_connected_digits_are_not_taken_for_other_speech(shared, model):
    (final,) = transcribe(shared / "cases/runner-up.flac", model=model, alternatives=5).finals
    assert final.value == "15239"
    assert all(other.confidence <= final.confidence for other in final.alternatives)


def test_the_meter_tells_a_voice_from_noise_and_finds_flat_tops():
    t = np.arange(320)
    voice = 0.1 * sum(np.sin(2 * np.pi * 150 * k * t / 8000) / k for k in range(1, 9))
    noise = np.random.default_rng(0).normal(0, 0.1, 320)
    rows = measure(np.concatenate([voice, noise, np.clip(10 * voice, -0.3, 0.3)]).astype(np.float32))
    assert rows[:, VOICED].tolist() == [1, 0, 1]
    assert rows[1, LEVEL] == pytest.approx(-20, abs=1)
    assert rows[0, CLIPPED] < 0.06 < 0.5 < rows[2, CLIPPED]


@pytest.mark.parametrize("step", [80, 320])
def test_chunking_never_moves_the_meter(step):
    whole, pieces, rows, heard = Meter(step), Meter(step), [], 0
    whole.push(SAMPLE)
    for piece in np.split(SAMPLE, np.sort(np.random.default_rng(step).integers(len(SAMPLE), size=40))):
        pieces.push(piece)
        heard += len(piece)
        rows += pieces.take(max(0, heard // step - 2) - len(rows)).tolist()
    assert rows == whole.take(len(rows)).tolist()
