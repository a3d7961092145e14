import numpy as np
import pytest

from clearline_lab.scoring import count_errors, rate, right_words, score, share


@pytest.mark.parametrize(
    ("said", "heard", "errors"),
    [
        ("one two three", "one two three", (0, 0, 0)),
        ("one two three", "one nine three", (1, 0, 0)),
        ("one one two", "one two", (0, 1, 0)),
        ("one two", "six one two", (0, 0, 1)),
        ("one two", "", (0, 2, 0)),
        ("", "one", (0, 0, 1)),
        ("four oh Zero", "four zero oh", (0, 0, 0)),
    ],
)
def test_errors_are_counted_by_kind(said, heard, errors):
    assert count_errors(said.split(), heard.split()) == errors


def test_each_word_heard_is_marked_right_or_wrong():
    said, heard = "one two three four five".split(), "six one nine three five".split()
    assert right_words(said, heard) == [False, True, False, True, True]


def test_word_error_weighs_words_and_string_accuracy_weighs_strings():
    said = [["one"] * 9, ["two"]]
    result = score(said, [["one"] * 9, ["three"]], ["a", "b"])
    assert (result.words, result.substitutions) == (10, 1)
    assert (result.word_error.percent, result.string_accuracy.percent) == (10, 50)


def test_independent_speakers_give_the_binomial_interval():
    result = share(np.arange(400) % 2, [str(n) for n in range(400)])
    assert (result.low, result.high) == pytest.approx((45.1, 54.9), abs=0.7)


def test_errors_that_go_with_speakers_widen_the_interval():
    result = share(np.arange(400) % 2, [str(n % 10) for n in range(400)])
    assert result.percent == 50
    assert result.high - result.low >= 55


def test_one_speaker_gives_no_interval():
    assert str(rate([1, 0], [2, 2], ["a", "a"])) == "25.0"


def test_what_never_happened_is_not_called_impossible():
    speakers = [str(n) for n in range(10)]
    assert str(share([False] * 10, speakers)) == "0.0 (0.0-30.8)"
    assert str(share([True] * 10, speakers)) == "100.0 (69.2-100.0)"
