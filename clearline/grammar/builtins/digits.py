"""`digits` and `card`: one loop of digits, with the length and the checksum checked afterwards."""

import math
from collections.abc import Sequence
from functools import cache

from clearline.grammar.builtins.builtin import Builtin, Forms, Tags
from clearline.grammar.builtins.groups import digit_groups, digit_strings, is_open
from clearline.grammar.builtins.parameters import Lengths, Parameters
from clearline.grammar.language import NO_ROOM, Meaning
from clearline.grammar.limits import bad
from clearline.text import DIGIT_OF

USUAL_CARD_LENGTH = 16
CARD_MISFIT = 3.5
# Most cards have 16 digits, and one in ten misheard strings of another length passes the checksum.
UNUSUAL_CARD_COST = 2.5
_CARD_LENGTHS = Lengths(13, 19)
# The issuers of shorter cards: Diners Club has 14 digits, and American Express and UATP 15.
_SHORT_CARDS = {14: ("30", "36", "38", "39"), 15: ("34", "37", "1")}
_DOUBLED = str.maketrans("0123456789", "0246813579")


@cache
def _forms() -> Forms:
    return Forms(digit_groups())


class Digits(Builtin):
    name = "digits"
    usual_lengths = Lengths()

    def __init__(self, parameters: Parameters, forms: Forms | None = None) -> None:
        super().__init__(forms or _forms())
        self._lengths = parameters.lengths() or self.usual_lengths

    def check(self, digits: str) -> Meaning | None:
        lengths = self._lengths
        if not lengths.allow(len(digits)):
            return None
        full = len(digits) == lengths.most
        fixed = lengths.least == lengths.most
        return Meaning(
            digits, complete=full, more=NO_ROOM if full else 1.0, check="length" if fixed else "none"
        )

    def read(self, words: Sequence[str]) -> Meaning | None:
        try:
            return self.check("".join([DIGIT_OF[word] for word in words]))
        except KeyError:
            return super().read(words)

    def interpret(self, tags: Tags) -> Meaning | None:
        fitting = [(self.check(digits), cost) for digits, cost in digit_strings(tags).items()]
        found = [one._replace(cost=one.cost + cost) for one, cost in fitting if one]
        best = min(found, key=lambda one: one.cost, default=None)
        return best._replace(complete=False, more=max(best.more, 1.0)) if best and is_open(tags) else best

    def keyed(self, keys: str) -> Meaning | None:
        return self.check(keys) if keys.isdecimal() else None

    def continues(self, words: Sequence[str]) -> bool:
        return sum(word in DIGIT_OF for word in words) < self._lengths.most and super().continues(words)

    def continues_keys(self, keys: str) -> bool:
        return keys.isdecimal() and len(keys) < self._lengths.most


class Card(Digits):
    name = "card"
    misfit = CARD_MISFIT
    usual_lengths = _CARD_LENGTHS

    def __init__(self, parameters: Parameters) -> None:
        super().__init__(parameters)
        self._allowed = [length for length in range(13, 20) if self._lengths.allow(length)]
        if not self._allowed or not all(map(_CARD_LENGTHS.allow, self._lengths.only)):
            raise bad("a card has from 13 to 19 digits")

    def check(self, digits: str) -> Meaning | None:
        length = len(digits)
        if length not in self._allowed or not is_valid_card(digits):
            return None
        rival = USUAL_CARD_LENGTH in self._allowed and length != USUAL_CARD_LENGTH
        return Meaning(
            digits,
            cost=UNUSUAL_CARD_COST if rival else 0.0,
            complete=length == self._allowed[-1],
            # A card of an unusual length may well be a usual one, less a digit.
            more=math.exp(UNUSUAL_CARD_COST if rival else -CARD_MISFIT),
            unfinished=rival
            and length < USUAL_CARD_LENGTH
            and not digits.startswith(_SHORT_CARDS.get(length, ())),
            check="checksum" if length == USUAL_CARD_LENGTH else "none",
        )


def is_valid_card(digits: str) -> bool:
    """The length, and Luhn's check."""
    total = sum(map(int, digits[::-2] + digits[-2::-2].translate(_DOUBLED)))
    return _CARD_LENGTHS.allow(len(digits)) and total % 10 == 0
