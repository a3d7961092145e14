"""Whole numbers as English words."""

from clearline.text import DIGIT_WORDS

Words = tuple[str, ...]

TEEN_WORDS = tuple("ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split())
TENS_WORDS = tuple("twenty thirty forty fifty sixty seventy eighty ninety".split())
SCALES = {"trillion": 10**12, "billion": 10**9, "million": 10**6, "thousand": 1000, "hundred": 100}
MAX_DIGITS = 15  # of a number that the scales can name
_IRREGULAR = {
    "one": "first",
    "two": "second",
    "three": "third",
    "five": "fifth",
    "eight": "eighth",
    "nine": "ninth",
    "twelve": "twelfth",
}


def cardinal(number: int, *, with_and: bool = False) -> Words:
    """142 is one hundred forty two, or one hundred and forty two. The number is not negative."""
    if number < 20:
        return ((DIGIT_WORDS + TEEN_WORDS)[number],)
    if number < 100:
        return (TENS_WORDS[number // 10 - 2], *(cardinal(number % 10) if number % 10 else ()))
    return _counted(number, next(name for name, size in SCALES.items() if number >= size), with_and)


def cardinals(number: int) -> list[Words]:
    """The usual ways to say an amount, `cardinal` first: with "and", "a hundred", "twelve hundred"."""
    ways = [cardinal(number), cardinal(number, with_and=True)]
    if 1000 < number < 10_000 and number // 100 % 10:
        ways.append(_counted(number, "hundred", with_and=False))
    if number >= 100 and ways[0][0] == "one":
        ways += [("a", *way[1:]) for way in ways[:2]]
    return list(dict.fromkeys(ways))


def ordinal(number: int) -> Words:
    """21 is twenty first."""
    return as_ordinal(cardinal(number))


def as_ordinal(words: Words) -> Words:
    """The ordinal that goes with a cardinal's words."""
    last = words[-1]
    return (*words[:-1], _IRREGULAR.get(last) or (last[:-1] + "ieth" if last[-1] == "y" else last + "th"))


def digit_by_digit(digits: str) -> Words:
    return tuple(DIGIT_WORDS[int(digit)] for digit in digits)


def in_pairs(number: int) -> Words:
    """A year, room or time of three or four digits: nineteen eighty four, one oh one, nine hundred."""
    high, low = divmod(number, 100)
    return (*cardinal(high), *(("hundred",) if low == 0 else ("oh",) * (low < 10) + cardinal(low)))


def _counted(number: int, scale: str, with_and: bool) -> Words:
    count, rest = divmod(number, SCALES[scale])
    joint = ("and",) if with_and and 0 < rest < 100 else ()
    tail = cardinal(rest, with_and=with_and) if rest else ()
    return (*cardinal(count, with_and=with_and), scale, *joint, *tail)
