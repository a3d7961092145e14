"""`number` and `currency`. Their values are strings, as in VoiceXML: "-12.5" and "USD12.50"."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cache

from clearline.grammar.builtins.builtin import Builtin, Forms, Tags, field, fields
from clearline.grammar.builtins.groups import digit_groups, digit_strings
from clearline.grammar.builtins.numerals import counted, spelt
from clearline.grammar.builtins.parameters import Parameters
from clearline.grammar.language import Meaning
from clearline.grammar.rules import Expansion, Repeat, Tag, either, maybe, rare, series, table
from clearline.lexicon.numbers import SCALES

# What each way of speaking costs against "one hundred forty two", in nats.
GROUPS_COST = 1.5  # "one four two", on top of what the groups cost
FRACTION_COST = 1.0
SIGN_COST = 2.0
BARE_CENTS_COST = 1.0  # "twelve fifty"

_CURRENCIES = {
    "USD": ("dollars|dollar|bucks|buck", "cents|cent"),
    "GBP": ("pounds|pound|quid", "pence|penny|p"),
    "EUR": ("euros|euro", "cents|cent"),
}
_KEYED = re.compile(r"([0-9]{1,20}|(?=\*))(?:\*([0-9]{1,20}))?")


def _amount(grouped: bool) -> Expansion:
    """A whole number, with any fraction and the scale that follows it: "two point five million"."""
    small = counted(1, 99, 1)
    large = table({name: name for name in ("thousand", "million", "billion")})
    hundred = series("hundred", Tag("hundred"), maybe(maybe("and"), small))
    group = series(small, maybe(hundred))
    scaled = Repeat(series(large, maybe(maybe("and"), group)), 0, None)
    a_few = series(
        either("a", rare(1.0, series())), Tag("1"), either(hundred, series(large, maybe(maybe("and"), group)))
    )
    whole = field("whole", either(series(either(group, a_few), scaled), table({"zero|nought": 0})))
    if grouped:
        whole = either(whole, rare(GROUPS_COST, field("groups", digit_groups(scales=False))))
    point = field("fraction", "point", digit_groups(scales=False))
    fraction = either(
        series(maybe(whole), point), series(whole, field("fraction", "and a half", Tag("five")))
    )
    return either(whole, rare(FRACTION_COST, fraction, maybe(field("scale", large))))


def _value(said: dict[str, list[str]]) -> Decimal | None:
    whole = _digits(said["groups"]) if "groups" in said else _cardinal(said.get("whole", ()))
    fraction = _digits(said.get("fraction", ()))
    if whole is None or fraction is None or len(whole + fraction) > 24:
        return None
    number = Decimal(f"{whole}.{fraction}")
    if "scale" not in said:
        return number
    return number * SCALES[said["scale"][0]] if number < 1000 else None


def _digits(words: Sequence[str]) -> str | None:
    return next(iter(digit_strings(words)), None)


def _cardinal(tags: Sequence[str]) -> str | None:
    total, group, last_scale = 0, 0, 10**15
    for tag in tags:
        if tag.isdecimal():
            group += int(tag)
        elif tag == "hundred":
            group *= 100
        elif 0 < group * SCALES[tag] < last_scale:
            total, group, last_scale = total + group * SCALES[tag], 0, SCALES[tag]
        else:
            return None
    return str(total + group) if group < last_scale else None


def _keyed(keys: str) -> Decimal | None:
    """The * key is the decimal point."""
    found = _KEYED.fullmatch(keys)
    return Decimal(f"0{found[1]}.{found[2] or ''}") if found and len(keys) <= 24 else None


@cache
def _number_forms() -> Forms:
    sign = rare(SIGN_COST, field("sign", table({"minus|negative": "-", "plus": ""})))
    return Forms(series(maybe(sign), _amount(grouped=True)))


class Number(Builtin):
    name = "number"
    needs = ("twenty", "hundred")

    def __init__(self, _: Parameters) -> None:
        super().__init__(_number_forms())

    def interpret(self, tags: Tags) -> Meaning | None:
        said = fields(tags)
        number = _value(said)
        return self._meaning(-number if number and said.get("sign") == ["-"] else number)

    def keyed(self, keys: str) -> Meaning | None:
        return self._meaning(_keyed(keys))

    def _meaning(self, number: Decimal | None) -> Meaning | None:
        return None if number is None else Meaning(f"{number.normalize():f}")


@cache
def _currency_forms() -> Forms:
    cents = field("cents", either(counted(0, 99), spelt(1, 9)))
    units = field("code", table({unit: code for code, (unit, _) in _CURRENCIES.items()}))
    # The euro's cents are named as the dollar's, so the check decides which they are.
    coins = field("coin", table({coin: coin for _, coin in _CURRENCIES.values()}))
    counted_units = series(either(_amount(grouped=True), field("whole", "a", Tag("1"))), units)
    bare_cents = series(
        field("whole", counted(1, 99, 1)), field("cents", either(counted(10, 99), spelt(1, 9)))
    )
    return Forms(
        either(
            series(counted_units, maybe(either(series(maybe("and"), cents, maybe(coins)), "even|exactly"))),
            series(cents, coins),
            _amount(grouped=False),
            rare(BARE_CENTS_COST, bare_cents),
        )
    )


class Currency(Builtin):
    name = "currency"
    needs = Number.needs

    def __init__(self, _: Parameters) -> None:
        super().__init__(_currency_forms())

    def interpret(self, tags: Tags) -> Meaning | None:
        said = fields(tags)
        amount, code, cents = _value(said), "".join(said.get("code", ())), said.get("cents", ["0"])[0]
        if "coin" in said:
            codes = [one for one, (_, coin) in _CURRENCIES.items() if [coin] == said["coin"]]
            if (code := code or codes[0]) not in codes:
                return None
        if amount is None or ("cents" in said and amount != int(amount)):
            return None
        return self._meaning(amount + Decimal(cents) / 100, code)

    def keyed(self, keys: str) -> Meaning | None:
        meaning = self._meaning(_keyed(keys), "")
        return meaning and meaning._replace(complete=keys[-3:-2] == "*")

    def _meaning(self, amount: Decimal | None, code: str) -> Meaning | None:
        return None if amount is None or amount * 100 != int(amount * 100) else Meaning(f"{code}{amount:.2f}")
