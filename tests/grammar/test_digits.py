import math
import random

import pytest

from clearline.grammar import compile_grammar
from clearline.grammar.builtins.digits import is_valid_card
from clearline.text import spoken_words


@pytest.mark.parametrize(
    ("grammar", "lengths"),
    [
        ("digits", range(1, 9)),
        ("digits?length=4", [4]),
        ("digits?length=4,6", [4, 6]),
        ("digits?length=4&length=6", [4, 6]),
        ("builtin:grammar/digits?minlength=4;maxlength=6", [4, 5, 6]),
        (" BUILTIN:Digits? maxlength = 2 \r\n", [1, 2]),
        ("builtin:digits?minlength=7", [7, 8]),
    ],
)
def test_lengths(value, grammar, lengths):
    assert [n for n in range(9) if value(grammar, "seven " * n)] == list(lengths)


@pytest.mark.parametrize(
    ("said", "digits"),
    [
        ("oh zero four", "004"),
        ("forty two", "42"),
        ("double four triple oh", "44000"),
        ("twenty four oh five", "2405"),
        ("one forty two", "142"),
        ("ten seventy one", "1071"),
        ("fifty zero", "500"),
        ("nineteen hundred", "1900"),
        ("twenty four hundred", "2400"),
        ("two thousand five hundred", "2500"),
        ("two thousand four fifty", "2450"),
        ("two thousand and five", "2005"),
        ("five hundred eighty seven", "587"),
        ("one hundred five", "105"),
        ("three hundred thousand", "300000"),
        ("one eight hundred five five five one two one two", "18005551212"),
        ("five five five two thousand", "5552000"),
        ("hundred", None),
        ("one and two", None),
        ("double", None),
        ("oh hundred", None),
        ("one hundred hundred", None),
    ],
)
def test_groups(value, said, digits):
    assert value("digits", said) == digits


def test_a_length_chooses_a_grouping_but_never_pads(value):
    assert value("digits?length=5", "two hundred twelve") == "20012"
    assert value("digits?length=3", "forty two") is None
    assert value("digits?length=4", "one hundred five") is None


def test_an_answer_is_complete_when_no_word_could_change_it():
    meanings = [compile_grammar("digits?length=2").meaning(said.split()) for said in ("four two", "forty")]
    assert [(one.complete, one.more, one.check) for one in meanings] == [
        (True, math.exp(-1.5), "length"),
        (False, 1.0, "length"),
    ]


def test_card_agrees_with_luhn_written_plainly():
    rng, card, valid = random.Random(1), compile_grammar("card"), 0
    for _ in range(2000):
        digits = "".join(rng.choices("0123456789", k=rng.randint(11, 21)))
        total = sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1]))
        expected = total % 10 == 0 and 13 <= len(digits) <= 19
        assert bool(card.meaning(spoken_words(digits))) == is_valid_card(digits) == expected
        valid += expected
    assert valid > 80


@pytest.mark.parametrize(
    ("grammar", "digits", "cost", "complete", "unfinished", "check"),
    [
        ("card", "4111111111111111", 0, False, False, "checksum"),
        ("card?length=16", "4111111111111111", 0, True, False, "checksum"),
        ("card", "378282246310005", 2.5, False, False, "none"),
        ("card", "4222222222222", 2.5, False, True, "none"),
        ("card?length=13", "4222222222222", 0, True, False, "none"),
    ],
)
def test_a_short_card_is_unfinished_unless_its_issuer_says(
    grammar, digits, cost, complete, unfinished, check
):
    card = compile_grammar(grammar).keyed(digits)
    assert (card.cost, card.complete, card.unfinished, card.check) == (cost, complete, unfinished, check)
