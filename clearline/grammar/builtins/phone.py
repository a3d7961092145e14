"""`phone`: digits, then x and any extension."""

from functools import cache

from clearline.grammar.builtins.builtin import Forms, Tags, field, fields
from clearline.grammar.builtins.digits import Digits
from clearline.grammar.builtins.groups import digit_groups, digit_strings
from clearline.grammar.builtins.parameters import Lengths, Parameters
from clearline.grammar.language import Meaning
from clearline.grammar.rules import either, maybe, rare, series

UNUSUAL_LENGTH_COST = 2.0
EXTRA_COST = 2.0  # "area code", "plus" or an extension
_USUAL_LENGTHS = (7, 10, 11)  # North America's and Britain's
_MOST_EXTENSION = 6


@cache
def _forms() -> Forms:
    opening = maybe(rare(EXTRA_COST, either("area code", field("plus", "plus"))))
    extension = maybe(rare(EXTRA_COST, field("extension", "extension", digit_groups())))
    return Forms(series(opening, field("number", digit_groups()), extension))


class Phone(Digits):
    name = "phone"
    usual_lengths = Lengths(7, 15)

    def __init__(self, parameters: Parameters) -> None:
        super().__init__(parameters, _forms())

    def check(self, digits: str) -> Meaning | None:
        if not (meaning := super().check(digits)):
            return None
        unusual = self._lengths is self.usual_lengths and len(digits) not in _USUAL_LENGTHS
        cost = UNUSUAL_LENGTH_COST if unusual else 0.0
        return meaning._replace(cost=cost, unfinished=unusual and len(digits) < 10)

    def interpret(self, tags: Tags) -> Meaning | None:
        said = fields(tags)
        meaning = super().interpret(tuple(said["number"]))
        if meaning and "plus" in said:
            meaning = meaning._replace(value=f"+{meaning.value}")
        if "extension" not in said:
            return meaning
        readings = digit_strings(said["extension"])
        return _extended(meaning, min(readings, key=readings.__getitem__, default=""))

    def keyed(self, keys: str) -> Meaning | None:
        """The * key starts the extension."""
        number, star, extension = keys.partition("*")
        return _extended(super().keyed(number), extension) if star else super().keyed(keys)

    def continues_keys(self, keys: str) -> bool:
        return keys.replace("*", "", 1).isdecimal()


def _extended(number: Meaning | None, extension: str) -> Meaning | None:
    if not number or not extension.isdecimal() or len(extension) > _MOST_EXTENSION:
        return None
    return Meaning(f"{number.value}x{extension}", cost=number.cost)
