import random

import pytest

from clearline.errors import ClearlineError
from clearline.search.grammar import is_valid_card, parse_grammar, value_of
from clearline.text import DIGIT_WORDS, spoken_words

VOCABULARY = [*DIGIT_WORDS, "oh", "yes", "no"]


def accepts(grammar, text):
    parsed = parse_grammar(grammar, VOCABULARY) if isinstance(grammar, str) else grammar
    return parsed.walk(spoken_words(text)) in parsed.accepting


@pytest.mark.parametrize(
    ("grammar", "lengths"),
    [
        ("digits", range(1, 9)),
        ("digits?length=4", [4]),
        ("digits?length=4,6", [4, 6]),
        ("digits?length=4&length=6", [4, 6]),
        ("builtin:grammar/digits?minlength=4;maxlength=6", [4, 5, 6]),
        (" BUILTIN:dtmf/Digits? maxlength = 2 \r\n", [1, 2]),
        ("builtin:digits?minlength=7", [7, 8]),
    ],
)
def test_digit_lengths(grammar, lengths):
    assert [n for n in range(9) if accepts(grammar, "7" * n)] == list(lengths)


def test_card_agrees_with_luhn_written_plainly():
    rng, card, valid = random.Random(1), parse_grammar("card", VOCABULARY), 0
    for _ in range(2000):
        digits = "".join(rng.choices("0123456789", k=rng.randint(11, 21)))
        total = sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1]))
        expected = total % 10 == 0 and 13 <= len(digits) <= 19
        assert accepts(card, digits) == is_valid_card(digits) == expected
        valid += expected
    assert valid > 80


@pytest.mark.parametrize(
    "text",
    ["one zero|yes", "\ufeffOne Zero\r\nYES\r\n\r\n", '"10",\n"yes",\n', "1-0 | yes.", "one\u00a0oh\ryes"],
)
def test_phrases_as_people_type_them(text):
    answers = ("one zero", "one oh", "yes", "one", "no", "yes yes")
    assert [accepts(text, answer) for answer in answers] == [True, True, True, False, False, False]


def test_words_come_in_any_order_and_number():
    assert [accepts("words?yes|one", text) for text in ("one yes yes", "", "two")] == [True, False, False]


@pytest.mark.parametrize(
    ("grammar", "cause"),
    [
        ("yes|maybe", "unknown word 'maybe'"),
        ("digit", "unknown word 'digit'"),
        ("yes|<speech>", "unknown word '<speech>'"),
        ("", "no words"),
        ("*9|1", "cannot be part of a phrase"),
        ("yes, no", "separate phrases"),
        ("digits?length=0", "from 1 to 64"),
        ("digits?length=four", "from 1 to 64"),
        ("digits?size=4", "not 'size'"),
        ("digits?minlength=5;maxlength=4", "greater than"),
        ("digits?length=4;maxlength=5", "cannot be given with"),
        ("card?length=16", "no parameters"),
        ("builtin:grammar/date", "not supported"),
        ("one|" * 2001, "2,000 phrases"),
        ("1" * 100_001, "100,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_grammar_names_its_fault(grammar, cause):
    with pytest.raises(ClearlineError, match=cause):
        parse_grammar(grammar, VOCABULARY)


def test_digits_need_a_model_with_digits():
    with pytest.raises(ClearlineError, match=r"needs the word 'zero'.*up, down"):
        parse_grammar("digits", ["up", "down"])


def test_any_text_parses_or_is_refused():
    rng, parsed = random.Random(2), 0
    pieces = [
        "digits",
        "words",
        "builtin:",
        "?",
        "length",
        "min",
        "=",
        ";",
        ",",
        "|",
        "\n",
        "4",
        "٣",
        "²",
        " ",
        "yes",
        "\0",
    ]
    for _ in range(3000):
        try:
            parsed += bool(
                parse_grammar("".join(rng.choices(pieces, k=rng.randint(0, 6))), VOCABULARY).accepting
            )
        except ClearlineError as error:
            assert "\n" not in error.message
    assert parsed > 100


def test_values():
    assert [value_of(words.split()) for words in ("oh zero four", "yes", "one no")] == [
        "004",
        "yes",
        "one no",
    ]
