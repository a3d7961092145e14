"""`time`: hhmm, then a or p for the half of the day, h for the 24-hour clock, or ? if it was not said."""

from functools import cache

from clearline.grammar.builtins.builtin import Builtin, Forms, Tags, field, fields
from clearline.grammar.builtins.numerals import counted, spelt
from clearline.grammar.builtins.parameters import Parameters
from clearline.grammar.language import Meaning
from clearline.grammar.rules import Tag, either, maybe, rare, series, table

# What each way of speaking costs against "three thirty p m", in nats.
RELATIVE_COST = 0.5  # "ten past three"
FULL_CLOCK_COST = 1.0  # "fifteen thirty"
RARE_COST = 2.0  # "half three", "three three zero"

_HALVES = {
    "a. m|am": "am",
    "p m|pm": "pm",
    "in the morning|this morning": "morning",
    "in the afternoon|this afternoon": "afternoon",
    "in the evening|this evening|at night|tonight": "night",
}


@cache
def _forms() -> Forms:
    hour = field("hour", counted(1, 12))
    minute = field(
        "minute", either(counted(10, 59), spelt(1, 9), rare(RARE_COST, either(spelt(0, 0), spelt(10, 59))))
    )
    half = maybe(field("half", table(_HALVES)))
    named = series(
        field("hour", Tag("12")),
        field(
            "half", maybe("twelve", maybe("o'clock")), table({"noon|midday": "noon", "midnight": "midnight"})
        ),
    )
    minutes = either(series(counted(1, 29), maybe("minutes|minute")), table({"quarter|a quarter": 15}))
    offset = either(
        field("minute", either(minutes, table({"half": 30})), "past|after"),
        field("before", minutes, "to|till|before|of|until"),
        rare(RARE_COST, field("minute", table({"half": 30}))),
    )
    full_hour = field("hour", either(counted(13, 23), spelt(0, 9), table({"zero": "00"})))
    return Forms(
        either(
            series(hour, maybe(either(minute, "o'clock")), half),
            named,
            rare(RELATIVE_COST, offset, either(series(hour, maybe("o'clock"), half), named)),
            rare(
                FULL_CLOCK_COST,
                either(
                    series(full_hour, either(minute, "hundred|o'clock"), maybe("hours")),
                    series(hour, either(series(minute, "hours"), series("hundred", maybe("hours")))),
                ),
                field("half", Tag("h")),
            ),
        )
    )


class Time(Builtin):
    name = "time"
    needs = ("fifteen", "thirty", "o'clock")

    def __init__(self, _: Parameters) -> None:
        super().__init__(_forms())

    def interpret(self, tags: Tags) -> Meaning:
        said = {name: "".join(parts) for name, parts in fields(tags).items()}
        hour, minute, half = int(said["hour"]), int(said.get("minute", 0)), said.get("half", "")
        if "before" in said:
            hour, minute = hour - 1 or 12, 60 - int(said["before"])
            if hour == 11:  # "ten to twelve p m" is said of both ends of the day
                half = {"noon": "am", "afternoon": "am", "midnight": "pm", "am": "", "pm": ""}.get(half, half)
        if half == "night":
            half = "am" if hour % 12 < 4 else "pm"
        mark = {"h": "h", "": "?", "am": "a", "morning": "a", "midnight": "a"}.get(half, "p")
        return Meaning(f"{hour:02}{minute:02}{mark}")

    def keyed(self, keys: str) -> Meaning | None:
        if not keys.isdecimal() or len(keys) not in (3, 4) or int(keys[:-2]) > 23 or int(keys[-2:]) > 59:
            return None
        mark = "?" if 1 <= int(keys[:-2]) <= 12 else "h"
        return Meaning(keys.zfill(4) + mark, complete=len(keys) == 4)

    def continues_keys(self, keys: str) -> bool:
        return keys.isdecimal() and len(keys) < 4
