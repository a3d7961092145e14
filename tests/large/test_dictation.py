"""Cutting, timing and ordering, with the large model's part scripted."""

import numpy as np
import pytest

from clearline import ClearlineError, Options, Recognizer, transcribe
from clearline.answer.large.interface import Reply, Said, using
from clearline.call.session import Session, advance_sessions
from clearline.grammar import compile_grammar
from tests.large.scripted import Scripted
from tests.server.support import SPEECH, silence

DICTATION = Options(model="neural", grammar="dictation")


def one_word(request):
    return Reply([Said("hello", 0, len(request.audio.samples) / 8000, 0.5, 0)])


def dictate(samples, **options):
    with using(large := Scripted(one_word)):
        return transcribe(samples, **DICTATION.model_dump() | options).finals, large.requests


def drain(session):
    events = []
    while session.busy:
        events += advance_sessions([session], sliced=True)[0]
    return events


def test_without_a_large_model_the_error_says_how_to_get_one():
    with pytest.raises(ClearlineError, match=r"\[large\].*--large-model"):
        Recognizer(DICTATION)


def test_dictation_is_no_part_of_a_rule():
    with pytest.raises(ClearlineError, match="grammar of its own"):
        compile_grammar("#ABNF 1.0; language en; root $a; $a = say $<builtin:grammar/dictation>;")


def test_a_pause_ends_a_piece_and_a_long_one_ends_the_answer():
    samples = np.concatenate([silence(6), SPEECH, silence(1), SPEECH, silence(3), SPEECH])
    finals, requests = dictate(samples)
    assert [(final.text, final.reason) for final in finals] == [("hello hello", "silence"), ("hello", "end")]
    assert all(final.status == "match" and final.large_model == "answered" for final in finals)
    words = [word for final in finals for word in final.words]
    assert 5.4 < words[0].start < 6.3
    # Each word spans its request, which must be the stream's own audio at that time.
    for word, request in zip(words, requests, strict=True):
        assert np.array_equal(
            request.audio.samples, samples[round(word.start * 8000) :][: len(request.audio.samples)]
        )


def test_running_speech_is_cut_with_nothing_lost_or_heard_twice():
    blocks = SPEECH[: len(SPEECH) // 320 * 320].reshape(-1, 320)
    samples = np.tile(blocks[blocks.max(axis=1) > 0.02].ravel(), 20)
    finals, requests = dictate(samples, max_speech_ms=25_000)
    assert finals[0].reason == "max-speech" and len(finals) > 1
    assert max(len(request.audio.samples) for request in requests) <= 20 * 8000
    assert np.array_equal(np.concatenate([request.audio.samples for request in requests]), samples)


def test_silence_is_no_input_and_costs_nothing():
    finals, requests = dictate(silence(3), no_input_ms=1000)
    assert [final.status for final in finals] == ["no-input"] and not requests


def test_another_grammar_that_fits_the_words_wins():
    (final,), _ = dictate(SPEECH, grammar=["dictation", "goodbye|Hello"], threshold=0.4)
    assert (final.value, final.grammar) == ("Hello", 1)


def test_but_not_on_a_doubtful_word():
    (final,), _ = dictate(SPEECH, grammar=["dictation", "goodbye|Hello"])
    assert (final.status, final.text) == ("no-match", "hello")


def test_the_large_model_is_told_what_was_lost():
    lost = np.arange(len(SPEECH)) // 160 % 10 == 5
    with using(large := Scripted(one_word)):
        recognizer = Recognizer(DICTATION)
        recognizer.push(SPEECH * ~lost, lost)
        recognizer.finish()
    (audio,) = [request.audio for request in large.requests]
    assert audio.lost.mean() == pytest.approx(0.1, abs=0.01) and not audio.samples[audio.lost].any()


def through_a_gap(seconds, after, **options):
    parts = [SPEECH, silence(seconds), after]
    lost = np.repeat([False, True, False], list(map(len, parts)))
    with using(Scripted(one_word)):
        recognizer = Recognizer(DICTATION, **options)
        events = recognizer.push(np.concatenate(parts), lost) + recognizer.finish()
    return [event for event in events if event.type == "final"]


def test_loss_is_no_pause_and_an_outage_is_named():
    assert [final.reason for final in through_a_gap(1.5, SPEECH, incomplete_ms=1200)] == ["end"]
    (final,) = through_a_gap(3, silence(1))
    assert (final.status, final.text, final.reason) == ("match", "hello", "outage")


@pytest.mark.parametrize(("gap", "status"), [(0.08, "match"), (1, "no-match"), (3, "no-match")])
def test_words_beside_a_gap_are_no_other_grammars_answer(gap, status):
    (final,) = through_a_gap(gap, silence(3), grammar=["dictation", "hello"], threshold=0.4)
    assert (final.status, final.text) == (status, "hello")


def test_nor_is_the_rest_of_an_answer():
    with using(Scripted(one_word)):
        recognizer = Recognizer(DICTATION, grammar=["dictation", "hello"], threshold=0.4)
    recognizer.begin_amid()
    events = recognizer.push(np.concatenate([SPEECH, silence(3), SPEECH])) + recognizer.finish()
    assert [event.status for event in events if event.type == "final"] == ["no-match", "match"]


def test_the_default_model_finds_the_speech_too():
    (final,), (request,) = dictate(np.concatenate([silence(3), SPEECH, silence(3)]), model="english")
    assert final.text == "hello"
    assert np.square(request.audio.samples).sum() == pytest.approx(np.square(SPEECH).sum(), rel=1e-3)


def test_events_keep_their_order_and_a_stream_waits_when_it_is_far_ahead():
    with using(large := Scripted()):
        session = Session(DICTATION)
    session.hear(np.tile(np.concatenate([SPEECH, silence(2.5)]), 6))
    session.end()
    assert [event.type for event in drain(session)] == ["speech-start"]
    assert len(large.requests) == 4 and session.blocked and session.pending

    large.promises[1].set_result(Reply([Said("second", 0, 1, 1, 0)]))
    assert not session.busy
    large.promises[0].set_result(Reply([Said("first", 0, 1, 1, 0)]))
    large.promises[2].set_result(None)
    assert [event.text for event in drain(session) if event.type == "final"] == ["first", "second"]
    assert session.fault.code == "busy"
