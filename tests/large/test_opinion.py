"""The second opinion: the real search, on outputs that the test makes up."""

import string

import numpy as np
import pytest

from clearline import Options, transcribe
from clearline.answer.large import opinion
from clearline.answer.large.interface import Question, using
from clearline.answer.large.weighing import Signs
from clearline.call.session import Session, advance_sessions
from clearline.grammar import compile_grammar
from clearline.sample import SAMPLE_TEXT
from clearline_large.guessing import reply
from clearline_large.tokens import Tokens
from tests.large.scripted import Scripted
from tests.server.support import SPEECH, rtp, silence

PIECES = ["", " ", *string.ascii_lowercase, "'"]
TOKENS = Tokens(PIECES, 0, lambda text: [PIECES.index(letter) for letter in text])
ORDER = "a large cup of coffee with milk"


def writing(text, question, lost=None):
    """The reply of a model that is sure of this text."""
    path = [0, 0, *(column for token in TOKENS.spell(text) for column in (token, 0)), 0]
    probabilities = 1e-5 + np.eye(len(PIECES))[path]
    lost = np.zeros(320 * len(path), bool) if lost is None else lost
    return reply(TOKENS, probabilities / probabilities.sum(axis=1, keepdims=True), lost, question)


def gaps(text, grammar, texts=(), own=""):
    found = writing(text, Question(compile_grammar(grammar).automaton, texts, own)).guesses
    return {" ".join(said.word for said in guess.words): guess.gap for guess in found}


def answer(samples, text, **options):
    with using(large := Scripted(lambda r: text and writing(text, r.question, r.audio.lost))):
        (final,) = transcribe(samples, **options).finals
    return final, large.requests


def test_it_finds_its_own_answer_and_scores_the_ones_that_it_is_given():
    found = gaps("pay my bill", "pay my bill|pay my bills|agent", [["pay", "a", "bill"]])
    assert found["pay my bill"] < 0.1 < 5 < found["pay my bills"] < found["pay a bill"]


@pytest.mark.parametrize(
    ("text", "grammar", "own", "meant"),
    [
        ("forty to", "digits", "", "forty two"),
        ("it's catherine please", "kathryn|caroline", "", "kathryn"),
        ("check out", "checkout|returns", "", "checkout"),
        ("win", "nguyen|jones", "Nguyen = win", "nguyen"),
    ],
)
def test_spelling_and_lead_ins_cost_little(text, grammar, own, meant):
    found = gaps(text, grammar, own=own)
    assert min(found, key=found.get) == meant and found[meant] < 5


@pytest.fixture
def believing(monkeypatch):
    """Weights that believe the large model alone, since the fitted ones change with either model."""
    signs = dict.fromkeys(Signs._fields, 0) | {"offset": 5, "gap": -2}
    monkeypatch.setattr(opinion, "bundled_weights", lambda: np.outer([1, 0], list(signs.values())).ravel())


@pytest.fixture
def order(say, believing):
    return np.concatenate([say(ORDER), silence(0.3)])


def test_it_rescues_an_answer(order):
    options = {
        "grammar": ORDER,
        "pronunciations": "coffee = tomatoes",
    }  # which misleads only the bundled model
    assert transcribe(order, **options).finals[0].status == "no-match"
    final, _ = answer(order, ORDER, **options)
    assert (final.status, final.value, final.large_model) == ("match", ORDER, "answered")


def test_it_changes_a_guess(order):
    near, other = (ORDER.replace("large", size) for size in ("larger", "small"))
    options = {"grammar": f"{near}|{other}", "threshold": 1, "alternatives": 1}
    assert transcribe(order, **options).finals[0].text != other
    final, _ = answer(order, other, **options)
    assert final.text == other and all(one.confidence <= final.confidence for one in final.alternatives)
    assert all(0 <= word.start < word.end <= final.time for word in final.words)


def test_it_vetoes_an_answer(order):
    (alone,) = transcribe(order, grammar=ORDER, threshold=1).finals
    final, _ = answer(order, "nothing of the kind was ever said", grammar=ORDER, threshold=1)
    assert final.confidence < 0.8 < alone.confidence


def test_digits_that_are_accepted_are_never_asked_about():
    final, requests = answer(SPEECH, "nine nine nine", threshold=0.1)
    assert (final.text, final.large_model, requests) == (SAMPLE_TEXT, None, [])


@pytest.mark.usefixtures("believing")
def test_it_may_confirm_digits_but_never_replaces_them():
    (alone,) = transcribe(SPEECH, threshold=1).finals
    final, _ = answer(SPEECH, "nine nine nine", threshold=1)
    assert (final.text, final.large_model) == (alone.text, "answered")
    assert final.confidence < 0.1 < 0.9 < answer(SPEECH, SAMPLE_TEXT, threshold=1)[0].confidence


def test_when_it_is_busy_the_bundled_answer_stands():
    (alone,) = transcribe(SPEECH, threshold=1).finals
    final, _ = answer(SPEECH, None, threshold=1)
    assert final == alone.model_copy(update={"large_model": "busy"})


def test_a_live_caller_waits_a_second_at_most():
    with using(large := Scripted(lambda _: None)):
        session = Session(Options(threshold=1))
    for number, packet in enumerate(rtp(np.concatenate([SPEECH, silence(3)]))):
        session.receive(packet, number * 0.02)
        if not number % 12:
            advance_sessions([session], sliced=True)
    assert [request.patience for request in large.requests] == [1]
