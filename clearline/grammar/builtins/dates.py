"""`date`: yyyymmdd, with ? for what was not said."""

import datetime
from functools import cache

from clearline.grammar.builtins.builtin import Builtin, Forms, Tags, field, fields
from clearline.grammar.builtins.numerals import counted, ranked, spelt
from clearline.grammar.builtins.parameters import Parameters
from clearline.grammar.language import Meaning
from clearline.grammar.limits import bad
from clearline.grammar.rules import Expansion, Tag, either, maybe, rare, series, table

# What each way of speaking costs against "march third nineteen sixty two", in nats.
PLAIN_DAY_COST = 0.5  # "march three"
SHORT_YEAR_COST = 0.5  # "sixty two"
SPELT_COST = 1.0  # "two three" for 23
NO_DAY_COST = 0.75  # "march nineteen sixty two", which is then not March 19
NO_YEAR_COST = 2.5  # of a date in numbers
OTHER_ORDER_COST = 2.5  # "twenty five twelve sixty two" where months come first
WEEKDAY_COST = 1.5
ONE_PART_COST = 3.5

_MONTHS = "january february march april may june july august september october november december".split()
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_YEARS = range(1800, 2100)


def _years() -> tuple[Expansion, Expansion]:
    """With the century, and either with or without it."""
    pair = either(counted(10, 99), spelt(1, 9), rare(SPELT_COST, either(spelt(0, 0), spelt(10, 99))))
    rest = either(Tag("00"), series(maybe("and"), counted(1, 99)))
    full = either(
        series(either(counted(19, 20), rare(2.0, counted(18, 18)), rare(SPELT_COST, spelt(19, 20))), pair),
        series(either(table({"two thousand": 20}), rare(2.0, table({"nineteen hundred": 19}))), rest),
    )
    short = either(pair, rare(SPELT_COST, table({"double oh|double zero": "00"})))
    return field("year", full), field("year", either(full, rare(SHORT_YEAR_COST, Tag("??"), short)))


def _in_numbers(name: str, most: int) -> Expansion:
    return field(name, either(counted(1, most), spelt(1, 9), rare(SPELT_COST, spelt(10, most))))


@cache
def _forms(day_first: bool) -> Forms:
    full_year, year = _years()
    month = field("month", table({name: f"{number:02}" for number, name in enumerate(_MONTHS, 1)}))
    nth = field("day", ranked(31))
    day = either(nth, rare(PLAIN_DAY_COST, _in_numbers("day", 31)))
    named = either(
        series(month, maybe("the"), day),
        series(maybe("the"), day, maybe("of"), month),
        rare(2.0, maybe("the"), nth, "of the", field("month", ranked(12))),
    )
    slash = maybe(rare(3.0, "slash"))
    number, day_number = _in_numbers("month", 12), _in_numbers("day", 31)
    orders = [series(number, slash, day_number), series(day_number, slash, number)]
    usual, other = orders[::-1] if day_first else orders
    # Only with a year, or "one second" would be a date.
    mixed = rare(1.0 + OTHER_ORDER_COST * day_first, number, slash, nth)
    weekday = field("weekday", table({name: number for number, name in enumerate(_WEEKDAYS)}))
    joint = maybe(rare(1.5, "of|in"))
    with_year = either(
        series(named, joint), series(either(usual, mixed, rare(OTHER_ORDER_COST, other)), slash)
    )
    return Forms(
        series(
            maybe(rare(WEEKDAY_COST, weekday)),
            either(
                series(with_year, year),
                named,
                rare(NO_YEAR_COST, usual),
                rare(NO_DAY_COST, month, joint, full_year),
                rare(ONE_PART_COST, either(month, series("the", nth), full_year)),
            ),
        )
    )


class Date(Builtin):
    name = "date"
    needs = (*_MONTHS, "nineteen", "twenty")

    def __init__(self, parameters: Parameters) -> None:
        order = (parameters.text("order") or "mdy").lower()
        if order not in ("mdy", "dmy"):
            raise bad(f"order must be mdy or dmy, not {order[:40]!r}")
        self._day_first = order == "dmy"
        super().__init__(_forms(self._day_first))

    def interpret(self, tags: Tags) -> Meaning | None:
        said = {name: "".join(parts) for name, parts in fields(tags).items()}
        return _date(
            said.get("year", "????"), said.get("month", "??"), said.get("day", "??"), said.get("weekday")
        )

    def keyed(self, keys: str) -> Meaning | None:
        """VoiceXML's yyyymmdd, or the spoken order. No month is 18 to 20, so no keys can be both."""
        if not keys.isdecimal() or len(keys) not in (6, 8):
            return None
        month, day = (keys[2:4], keys[:2]) if self._day_first else (keys[:2], keys[2:4])
        date = _date(keys[4:].rjust(4, "?"), month, day)
        if len(keys) == 6:
            return date
        date = date or _date(keys[:4], keys[4:6], keys[6:])
        return date and date._replace(complete=True)

    def continues_keys(self, keys: str) -> bool:
        return keys.isdecimal() and len(keys) < 8


def _date(year: str, month: str, day: str, weekday: str | None = None) -> Meaning | None:
    try:
        # What was not said stands in as whatever allows the most days.
        date = datetime.date(
            int(year.replace("????", "2000").replace("??", "20")),
            int(month.replace("??", "1")),
            int(day.replace("??", "1")),
        )
    except ValueError:
        return None
    value = year + month + day
    if date.year not in _YEARS or (weekday and "?" not in value and int(weekday) != date.weekday()):
        return None
    return Meaning(value)
