import string

import pytest

from clearline.errors import ClearlineError
from clearline.lexicon import pronounce
from clearline.lexicon.spelling import letters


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
