import random

import pytest

from clearline.errors import ClearlineError
from clearline.lexicon import PHONES, pronounce
from clearline.lexicon.own import MAX_CHARACTERS

WORDS = ["nguyen", "siobhan"]
WANTED = [(("W", "IH", "N"),), (("SH", "IH", "V", "AO", "N"),)]


@pytest.mark.parametrize(
    "own",
    [
        "Nguyen = win\nSiobhan = /SH IH V AO N/",
        "nguyen=win;SIOBHAN=/sh ih0 v ao1 n/;",
        "\ufeffNguyen = win\r\n\r\nSiobhán\u00a0= / SH IH V AO N /  \r\n",
        "# Staff; from the list\rNguyen = “win”  # checked\rSiobhan = SH IH0 V AO1 N",
        "Nguyen\twin\t\n\t\t\nSiobhan\t/SH IH V AO N/\t",
        '"Nguyen = win",,\n,,\n"Siobhan = /SH IH V AO N/",,',
    ],
)
def test_entries_replace_the_dictionary_however_they_are_saved(own):
    assert pronounce(WORDS, own) == WANTED
    assert pronounce(WORDS) != WANTED


@pytest.mark.parametrize(
    "own", ["Nguyen = win\nNguyen = new yen", "Nguyen = win | new yen", "Nguyen = win, new yen"]
)
def test_a_word_may_have_several(own):
    assert pronounce(["nguyen"], own) == [(("W", "IH", "N"), ("N", "UW", "Y", "EH", "N"))]


@pytest.mark.parametrize(
    ("own", "word", "phones"),
    [
        ("Xfinity = ex finity", "xfinity", "EH K S F IH N IH T IY"),
        ("Nguyen = win", "nguyen's", "W IH N Z"),
        ("SQL = sequel", "sql", "S IY K W AX L"),
        ("Wi-Fi = wee fee", "wifi", "W IY F IY"),
        ("AAA = triple A", "aaa", "T R IH P AX L EY"),
        ("да = /D AA/", "да", "D AA"),
    ],
)
def test_entries_reach_the_word_that_a_grammar_asks_for(own, word, phones):
    assert pronounce([word], own) == [(tuple(phones.split()),)]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("Nguyen win", "expected WORD"),
        ("Nguyen =", "expected WORD"),
        ("Nguyen = win Lee = lea", "expected WORD"),
        ("= win", "not one word"),
        ("San Jose = san ho zay", "not one word"),
        ("Nguyen = /W IH Q/", "'Q' is not a phone"),
        ("Nguyen = /W IH N", "two slashes"),
        ("Nguyen = ?", "no words"),
        ("Nguyen = да", "cannot pronounce"),
        ("Nguyen = " + "win " * 100, "at most"),
        ("Nguyen = b|c|d|e|f|g|h|i|j", "more than 8"),
    ],
)
def test_errors_name_their_line(entry, cause):
    with pytest.raises(ClearlineError, match=f"line 3: .*{cause}"):
        pronounce(["yes"], f"Lee = lea\n\n{entry}")


def test_size_is_bounded():
    with pytest.raises(ClearlineError, match="at most"):
        pronounce(["yes"], "\n" * (MAX_CHARACTERS + 1))


def test_any_text_is_understood_or_refused_by_line():
    rng = random.Random(1)
    pieces = [*"=/|,;#\n\t \"'a1é-", "Lee", "Lee = ", " = ", "/L IY1/", "AH0", "lea"]
    refused = 0
    for _ in range(2000):
        try:
            (ways,) = pronounce(["lee"], "".join(rng.choices(pieces, k=rng.randint(1, 6))))
        except ClearlineError as error:
            assert error.message.startswith("pronunciations, line ")
            refused += 1
        else:
            assert ways and all(way and set(way) <= set(PHONES) for way in ways)
    assert 0 < refused < 2000
