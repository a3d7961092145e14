import random
from itertools import product
from pathlib import Path

import pytest

from clearline.lexicon.numbers import cardinal, digit_by_digit
from clearline.options import Options
from clearline_lab.corpus import Utterance
from clearline_lab.evaluation.engines.function import Function
from clearline_lab.evaluation.hearing import Answer, Hearing
from clearline_lab.evaluation.judging import judge
from clearline_lab.evaluation.plan import Method
from clearline_lab.evaluation.wording import same_value


def case(grammar, said, heard, value=None, confidence=None, **options):
    utterance = Utterance(Path("a.wav"), (), "ann", said, grammar, value)
    method = Method("other", Options(**options), Function(repr))
    return judge(utterance, Hearing((Answer(heard, confidence),)), method)


@pytest.mark.parametrize("grammar", ["digits", "digits?length=2", "number", "forty one|ten", "four one|ten"])
def test_a_number_is_the_same_however_it_is_written(grammar):
    for said, heard in product(["4 1", "41", "Forty-one.", "four one"], repeat=2):
        judged = case(grammar, said, heard)
        assert (judged.decision, judged.heard) == ("right", judged.said), (said, heard)


def test_any_number_in_words_or_numerals_is_itself_and_no_other():
    for number in random.Random(0).sample(range(10_000), 60):
        forms = [
            str(number),
            f"{number:,}",
            " ".join(cardinal(number)),
            " ".join(digit_by_digit(str(number))),
        ]
        for said, heard in product(forms, repeat=2):
            assert case("number", said, heard).decision == "right", (said, heard)
        assert case("number", str(number + 1), forms[2]).decision == "wrong"


@pytest.mark.parametrize(
    ("grammar", "said", "heard", "decision"),
    [
        ("digits", "two oh one", "20 1", "right"),
        ("digits", "two one", "20 1", "wrong"),
        ("digits", "four four seven", "Um, my number is double 4, 7, thanks.", "right"),
        ("digits", "oh one", "Oh, 1.", "right"),
        ("digits", "oh one", "1", "wrong"),
        ("digits", "four one", "not 41", "rejected"),
        ("digits", "four one", "[unclear]", "rejected"),
        ("digits", "banana", "1", "wrong"),
        ("digits?length=4", "one two three four", "123", "rejected"),
        ("phone", "eight zero zero five five five one two one two", "(800) 555-1212", "right"),
        ("boolean", "yeah", "Yes.", "right"),
        ("boolean", "yes", "1", "rejected"),  # only the key 1 is yes
        ("date", "the third of march nineteen sixty two", "March 3, 1962", "right"),
        ("date", "one eleven sixty two", "eleven one sixty two", "wrong"),
        ("time", "three thirty p m", "3:30 PM", "right"),
        ("currency", "twelve dollars fifty", "$12.50", "right"),
        ("number", "minus two point five", "2.5", "wrong"),
        ("alphanumeric", "a b sixty one", "AB61", "right"),
        ("alphanumeric", "x a", "x a", "right"),
        ("words", "up up", "Up, up!", "right"),
    ],
)
def test_answers_are_compared_by_value(grammar, said, heard, decision):
    assert case(grammar, said, heard).decision == decision


def test_a_row_s_value_is_what_counts():
    assert case("number", "enter seventy eight", "78", value=78).decision == "right"
    assert case("digits", "four", "four", value="5").decision == "wrong"


def test_another_engine_s_confidence_counts_only_under_a_given_threshold():
    assert case("digits", "one", "1", confidence=0.2).decision == "right"
    assert case("digits", "one", "1", confidence=0.2, threshold=0.8).decision == "rejected"


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({"a": [1, "B"], "b": True}, {"b": "yes", "a": ["1", "b"]}, True),
        ({"a": 1}, {"a": 1, "b": 2}, False),
        ("041", 41, False),
        ("4111111111111111111", 4111111111111111112, False),
        ("12.50", 12.5, True),
        (1, True, False),
        ("Room 41", "room forty-one", True),
    ],
)
def test_values(one, other, same):
    assert same_value(one, other) == same_value(other, one) == same
