import random
import string

import pytest

from clearline.errors import ClearlineError
from clearline.lexicon import PHONES, pronounce
from clearline.lexicon.dictionary import bundled_dictionary
from clearline.lexicon.spelling import ALSO, DOTTED, SHORT, letters
from clearline.lexicon.text import readings


def sounds(word, own=""):
    return [" ".join(phones) for phones in pronounce([word], own)[0]]


@pytest.mark.parametrize(
    ("word", "first"),
    [
        ("agent", "EY JH AX N T"),
        ("a", "AX"),
        ("a.", "EY"),
        ("um", "AH M"),
        ("uh", "AH"),
        ("zed", "Z EH D"),
        ("alfa", "AE L F AX"),
        ("juliett", "JH UW L IY EH T"),
        ("niner", "N AY N ER"),
        ("o'neil", "OW N IY L"),
        ("josé", "HH OW Z EY"),
    ],
)
def test_dictionary_words(word, first):
    assert sounds(word)[0] == first


def test_letters_are_said_by_name():
    names = """EY,B IY,S IY,D IY,IY,EH F,JH IY,EY CH,AY,JH EY,K EY,EH L,EH M,EH N,OW,\
P IY,K Y UW,AA R,EH S,T IY,Y UW,V IY,D AH B AX L Y UW,EH K S,W AY,Z IY"""
    assert [sounds(letter)[0] for letter in letters(string.ascii_lowercase)] == names.split(",")


@pytest.mark.parametrize("word", ["да", "はい", "<unk>", "ab" * 5000])
def test_a_word_that_cannot_be_pronounced_is_named(word):
    with pytest.raises(ClearlineError, match=word[:20]) as raised:
        pronounce(["yes", word])
    assert raised.value.code == "bad-grammar"
    assert len(raised.value.message) < 200


@pytest.mark.parametrize(
    ("word", "way"),
    [
        ("voicemail's", "V OY S M EY L Z"),
        ("foxtrots", "F AA K S T R AA T S"),
        ("quiche's", "K IY SH IH Z"),
        ("quichehouse", "K IY SH HH AW S"),
        ("blinkerton", "B L IH NG K ER T AX N"),
        ("zandrick", "Z AE N D R IH K"),
        ("xfinity", "EH K S F IH N IH T IY"),
        ("kpmz", "K EY P IY EH M Z IY"),
        ("uzo", "Y UW Z IY OW"),
    ],
)
def test_words_that_the_dictionary_lacks(word, way):
    assert bundled_dictionary().look_up([word]) == [()]
    assert way in sounds(word)


def test_any_string_of_letters_has_a_few_pronunciations_whatever_comes_with_it():
    rng = random.Random(1)
    alphabet = string.ascii_lowercase + "aeios'-"
    words = [
        rng.choice(string.ascii_lowercase) + "".join(rng.choices(alphabet, k=rng.randrange(40)))
        for _ in range(500)
    ]
    for word, ways in zip(words, pronounce(words), strict=True):
        assert 1 <= len(set(ways)) == len(ways) <= 4
        assert all(way and set(way) <= set(PHONES) for way in ways)
        assert pronounce([word]) == [ways]


def test_every_word_that_readings_adds_is_in_the_dictionary():
    typed = [*SHORT, *ALSO, *(f"{short}." for short in DOTTED), "$1.01 £2.50 €3 9:15 pm 5:00 -4° 10% 3/4 20s"]
    typed += [f"{number} {number}th" for number in range(101)]
    added = sorted(
        {word for text in typed for reading in readings(text) for word in reading} - {*ALSO, *DOTTED}
    )
    assert [
        word for word, known in zip(added, bundled_dictionary().holds(added), strict=True) if not known
    ] == []
