"""Small numbers as rule trees, each leaving its digits as a tag."""

from collections.abc import Callable, Iterable

from clearline.grammar.rules import Expansion, table
from clearline.lexicon.numbers import cardinal, digit_by_digit, ordinal


def _numbers(say: Callable[[int], tuple[str, ...]], numbers: Iterable[int], width: int) -> Expansion:
    phrases = {" ".join(say(number)): f"{number:0{width}}" for number in numbers}
    return table(phrases | {phrase.replace("zero", "oh"): tag for phrase, tag in phrases.items()})


def counted(least: int, most: int, width: int = 2) -> Expansion:
    """As "five" or "twenty three"."""
    return _numbers(cardinal, range(least, most + 1), width)


def ranked(most: int) -> Expansion:
    """As "fifth" or "twenty third"."""
    return _numbers(ordinal, range(1, most + 1), 2)


def spelt(least: int, most: int) -> Expansion:
    """As two digits: "oh five" or "two three"."""
    return _numbers(lambda number: digit_by_digit(f"{number:02}"), range(least, most + 1), 2)
