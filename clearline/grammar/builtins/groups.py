"""Strings of digits as people group them: "twenty four oh five", "double four", "eight hundred"."""

from collections.abc import Iterator, Sequence

from clearline.grammar.rules import Expansion, Repeat, either, maybe, rare, series, table
from clearline.lexicon.numbers import TEEN_WORDS, TENS_WORDS
from clearline.text import DIGIT_OF, DIGIT_WORDS

# What each way of speaking costs against a plain digit, in nats.
TENS_COST = 2.0
TEEN_COST = 2.5
DOUBLE_COST = 2.5
TRIPLE_COST = 3.5
HUNDRED_COST = 2.5
THOUSAND_COST = 3.0
NOUGHT_COST = 4.0
OTHER_GROUPING_COST = 1.5  # "two hundred, twelve" as 20012, where a length calls for it

UNITS = {word: number for number, word in enumerate(DIGIT_WORDS) if number}
TEENS = {word: number for number, word in enumerate(TEEN_WORDS, 10)}
TENS = {word: 10 * number for number, word in enumerate(TENS_WORDS, 2)}
SCALES = {"hundred": 100, "thousand": 1000}
TIMES = {"double": 2, "triple": 3}
_MOST_READINGS = 16


def _itself(*words: str) -> Expansion:
    return table({word: word for word in words})


def _digit(*words: str) -> Expansion:
    return either(_itself(*words), rare(NOUGHT_COST, table({"nought": "zero"})))


def times() -> Expansion:
    """Double or triple."""
    return either(
        rare(DOUBLE_COST, _itself("double")),
        rare(TRIPLE_COST, _itself("triple")),
        rare(TRIPLE_COST + 1, table({"treble": "triple"})),
    )


def digit_groups(scales: bool = True, leading_oh: bool = True) -> Expansion:
    """Its tags are its words. The forms are loose, to keep the search small: `digit_strings` is exact."""
    below_100 = either(rare(TEEN_COST, _itself(*TEENS)), rare(TENS_COST, _itself(*TENS)))
    longer = either(below_100, series(times(), _digit(*DIGIT_OF)))
    group = either(_digit(*DIGIT_OF), longer)
    scale = series(
        either(rare(HUNDRED_COST, _itself("hundred")), rare(THOUSAND_COST, _itself("thousand"))),
        maybe(_itself("and"), either(_itself(*UNITS), below_100)),
    )
    first = group if leading_oh else either(_digit(*DIGIT_WORDS), longer)
    return series(first, Repeat(either(group, scale) if scales else group, 0, None))


def digit_strings(words: Sequence[str]) -> dict[str, float]:
    """Each string of digits that the words may mean, with the cost of grouping them so."""
    if all(word in DIGIT_OF for word in words):
        return {"".join([DIGIT_OF[word] for word in words]): 0.0}
    padded = [*words, "", "", ""]
    found: list[dict[str, float]] = [{"": 0.0}] + [{} for _ in words]
    for start in range(len(words)):
        if not found[start]:
            continue
        heads = sorted(found[start].items(), key=lambda head: head[1])[:_MOST_READINGS]
        for end, digits, price in _groups(padded, start):
            for head, cost in heads:
                found[end][head + digits] = min(cost + price, found[end].get(head + digits, cost + price))
    least = min(found[-1].values(), default=0.0)
    return {digits: cost - least for digits, cost in found[-1].items()}


def is_open(words: Sequence[str]) -> bool:
    """Whether one more word could change the digits without adding any: "forty", then "two"."""
    return words[-1] in TENS or words[-1] in SCALES or "thousand" in words[-3:-1]


def _groups(words: Sequence[str], start: int) -> Iterator[tuple[int, str, float]]:
    word = words[start]
    if word in TIMES and words[start + 1] in DIGIT_OF:
        yield start + 2, DIGIT_OF[words[start + 1]] * TIMES[word], 0.0
    elif DIGIT_OF.get(word) == "0":
        yield start + 1, "0", 0.0
    for end, number, cost in _numbers(words, start, 10_000):
        yield end, str(number), cost


def _numbers(words: Sequence[str], start: int, below: int) -> Iterator[tuple[int, int, float]]:
    """The numbers that start here, as (end, number, cost). "Forty two" is never 40 and 2."""
    word, end = words[start], start + 1
    if not (number := UNITS.get(word) or TEENS.get(word) or TENS.get(word)):
        return
    if word in TENS and words[end] in UNITS:
        number, end = number + UNITS[words[end]], end + 1
    scale = SCALES.get(words[end])
    if not scale:
        yield end, number, 0.0
    elif scale < below and (below == 10_000 or number * scale < below):
        yield from _scaled(words, end + 1, number * scale, scale, below)


def _scaled(
    words: Sequence[str], start: int, number: int, scale: int, below: int
) -> Iterator[tuple[int, int, float]]:
    """A round number, and that number with whatever smaller one follows."""
    joined = words[start] == "and"
    # "Eight hundred five five five" is 800 555, but "eight hundred five" is never 8005.
    digits_follow = not joined and words[start] in DIGIT_OF and words[start + 1] in DIGIT_OF
    endings = [(start, number, 0.0)]
    for end, rest, cost in _numbers(words, start + joined, scale):
        endings[0] = (start, number, 0.0 if digits_follow else OTHER_GROUPING_COST)
        endings.append((end, number + rest, cost + (OTHER_GROUPING_COST if digits_follow else 0.0)))
    if scale == 1000 and words[start] in UNITS and (words[start + 1] in TENS or words[start + 1] in TEENS):
        # "Two thousand four fifty" leaves its "hundred" out.
        hundreds = number + 100 * UNITS[words[start]]
        endings = [(end, hundreds + rest, cost) for end, rest, cost in _numbers(words, start + 1, 100)]
    elif words[start] in UNITS and not words[start + 1]:
        del endings[0]
    for end, total, cost in endings:
        if words[end] == "thousand" and scale == 100 and below > 1000:
            yield from ((e, n, cost + c) for e, n, c in _scaled(words, end + 1, total * 1000, 1000, below))
        else:
            yield end, total, cost
