"""The ways to say a typed numeral, amount or time, likeliest first."""

from clearline.lexicon.numbers import (
    MAX_DIGITS,
    Words,
    cardinal,
    cardinals,
    digit_by_digit,
    in_pairs,
    ordinal,
)

CURRENCIES = {
    "$": ("dollar", "dollars", "cent", "cents"),
    "€": ("euro", "euros", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
}
_SHORT_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}


def numeral(digits: str) -> list[Words]:
    """Bare digits, which may be an amount, a year, a room or a code."""
    spelled = digit_by_digit(digits)
    if len(digits) > 7 or int(digits[0]) == 0:
        return [spelled]
    number = int(digits)
    if number < 100 or number % 100 == 0:
        return [*cardinals(number), spelled]
    return [spelled, *([in_pairs(number)] if number < 10_000 else []), *cardinals(number)]


def amount(text: str) -> list[Words]:
    """A quantity, perhaps with commas between thousands and a decimal point."""
    whole, _, decimals = text.replace(",", "").partition(".")
    wholes = cardinals(int(whole or 0)) if len(whole) <= MAX_DIGITS else [digit_by_digit(whole)]
    if not decimals:
        return wholes
    if wholes == [("zero",)]:
        wholes.insert(len(whole) > 0, ())
    tails = [digit_by_digit(decimals)]
    if len(decimals) == 2 and int(decimals) >= 10:
        tails.append(cardinal(int(decimals)))
    return [(*head, "point", *tail) for tail in tails for head in wholes]


def money(sign: str, text: str, scale: str) -> list[Words]:
    unit, units, coin, coins = CURRENCIES[sign]
    if scale:
        return [(*way, _SHORT_SCALES.get(scale, scale), units) for way in amount(text)]
    whole, _, decimals = text.partition(".")
    if len(decimals) > 2:
        return [(*way, units) for way in amount(text)]
    wholes, cents = amount(whole), int(decimals.ljust(2, "0"))
    large = [(*way, unit if way == ("one",) else units) for way in wholes]
    if wholes == [("one",)]:
        large.append(("a", unit))
    if not cents:
        # "A twenty dollar card" has the singular.
        return [*large, (*wholes[0], unit), wholes[0]]
    small = (*cardinal(cents), coin if cents == 1 else coins)
    if wholes == [("zero",)]:
        return [small]
    short = ("oh",) * (cents < 10) + cardinal(cents)
    return [(*large[0], "and", *small), wholes[0] + short] + [
        way + tail for way in large for tail in (("and", *small), small, short)
    ]


def clock(hour: int, minute: int, half: str) -> list[Words]:
    """`half` is "a", "p" or empty."""
    hours = [cardinal(hour), *([cardinal(hour % 12 or 12)] if hour > 12 or hour == 0 else [])]
    minutes = [("oh",) * (minute < 10) + cardinal(minute)] if minute else [(), ("o'clock",)]
    ways = [head + tail for head in hours for tail in minutes]
    if not minute and not half:
        ways = ways[::-1] + [(*hours[0], "hundred")] * (hour > 12)
    if minute in (15, 30):
        ways.append(("half" if minute == 30 else "quarter", "past", *hours[-1]))
    if not half:
        return ways
    endings = [("a.", "m"), ("in", "the", "morning")]
    if half == "p":
        endings = [("p", "m"), ("in", "the", "afternoon" if hour % 12 < 6 else "evening")]
    return [way + ending for ending in endings for way in ways]


def fraction(above: int, below: int) -> list[Words]:
    names = {2: ["half"], 4: ["quarter", "fourth"]}.get(below, [ordinal(below)[0]])
    ways = [(*cardinal(above), name + "s" * (above > 1)) for name in names]
    if above == 1:
        ways += [("a", names[0]), (names[0],)]
    return [*ways, cardinal(above) + cardinal(below)]


def decade(number: int) -> list[Words]:
    """80s is eighties, and 1990s nineteen nineties."""
    *head, last = in_pairs(number) if number > 1000 and number % 1000 else cardinal(number)
    return [(*head, last[:-1] + "ies" if last[-1] == "y" else last + "s")]
