import random
import re

import pytest

from clearline.lexicon.numbers import cardinal, cardinals, ordinal
from clearline.lexicon.text import MAX_READINGS, readings
from clearline.text import spoken_words


def said(text):
    return [" ".join(reading) for reading in readings(text)]


@pytest.mark.parametrize(
    ("text", "first", "others"),
    [
        ("Technical support", "technical support", []),
        ("24/7", "twenty four seven", ["two four seven"]),
        ("Dr. O’Neil", "doctor o'neil", ["drive o'neil"]),
        ("Main St.", "main street", ["main saint"]),
        ("St Louis", "saint louis", []),
        ("401(k)", "four zero one k", ["four oh one k"]),
        ("PIN", "pin", ["p i n"]),
        ("ATM CARD", "atm card", ["a. t m card"]),
        ("my HSBC card", "my h s b c card", []),
        ("CDs", "c d's", []),
        ("3rd", "third", []),
        ("$5.50", "five dollars and fifty cents", ["five fifty"]),
        ("$1,200", "one thousand two hundred dollars", ["twelve hundred dollars"]),
        ("10%", "ten percent", []),
        ("9:30 am", "nine thirty a. m", ["half past nine in the morning"]),
        ("5 P.M.", "five p m", ["five o'clock p m"]),
        ("9am-5pm", "nine a. m to five p m", []),
        ("AT&T", "a. t and t", []),
        ("e-mail", "e mail", ["email"]),
        ("Wi-Fi", "wi fi", ["wifi"]),
        ("U.S.A.", "u s a.", ["usa"]),
        ("José", "jose", ["josé"]),
        ("“Visa™”", "visa", []),
        ("1-800", "one eight hundred", ["one eight zero zero"]),
        ("911", "nine one one", ["nine eleven"]),
        ("1984", "one nine eight four", ["nineteen eighty four"]),
        ("the 1990s", "the nineteen nineties", []),
        ("Room 101", "room one zero one", ["room one oh one", "room a hundred and one"]),
        ("Plan A", "plan a.", []),
        ("a b c", "a. b c", []),
        ("BOOK A FLIGHT", "book a flight", []),
        ("1½", "one and one half", ["one and a half"]),
        ("2.5", "two point five", []),
        ("example.com", "example dot com", []),
    ],
)
def test_typed_text_is_said_as_people_say_it(text, first, others):
    assert said(text)[0] == first
    assert set(others) <= set(said(text))


@pytest.mark.parametrize(
    "text", ["pay a bill", "TECHNICAL SUPPORT", "NO", "да нет", "हाँ", "はい", "ஆம்", "<unk>"]
)
def test_plain_words_and_other_scripts_have_one_reading(text):
    assert readings(text) == [spoken_words(text)]


@pytest.mark.parametrize("text", ["", " ", "?!", "--", "…"])
def test_punctuation_is_not_said(text):
    assert readings(text) == []


def test_number_words():
    assert " ".join(cardinal(2_000_315)) == "two million three hundred fifteen"
    assert ("a", "thousand", "and", "five") in cardinals(1005)
    assert [ordinal(number)[-1] for number in (12, 20, 21, 100)] == [
        "twelfth",
        "twentieth",
        "first",
        "hundredth",
    ]


def test_numerals_can_always_be_said_digit_by_digit():
    rng = random.Random(1)
    for _ in range(200):
        text = " ".join(str(rng.randrange(10 ** rng.randint(1, 20))) for _ in range(rng.randint(1, 9)))
        assert spoken_words(text) in readings(text)


def test_any_text_gives_a_few_distinct_readings_of_clean_words():
    rng = random.Random(2)
    pieces = [*"aAkK0159.,:/-$£%&#' ½é٣İſ", "00", "st", "am", "Dr", "PIN", "s", "com", "9" * 30, "word"]
    for _ in range(3000):
        found = readings("".join(rng.choices(pieces, k=rng.randint(1, 10))))
        assert len(set(found)) == len(found) <= MAX_READINGS
        for reading in found:
            assert reading
            assert all(re.fullmatch(r"a\.|[^\s\d.A-Z]+", word) for word in reading)


def test_a_minus_sign_is_never_silent():
    assert said("-5") == ["minus five", "negative five"]
