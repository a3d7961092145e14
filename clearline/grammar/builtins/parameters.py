"""What follows a builtin's name: `?minlength=4;maxlength=6`."""

import math
import re
from typing import NamedTuple

from clearline.grammar.limits import MOST_DIGITS, bad


class Lengths(NamedTuple):
    least: int = 1
    most: float = math.inf
    only: frozenset[int] = frozenset()

    def allow(self, length: int) -> bool:
        return length in self.only if self.only else self.least <= length <= self.most


class Parameters:
    def __init__(self, builtin: str, text: str) -> None:
        self._builtin = builtin
        self._given: dict[str, list[str]] = {}
        self._known: list[str] = []
        for parameter in filter(str.strip, re.split("[;&]", text)):
            name, _, value = parameter.partition("=")
            self._given.setdefault(name.strip().lower(), []).append(value.strip())

    def text(self, name: str) -> str | None:
        """The parameter's value. One that is given twice has commas between its values."""
        self._known.append(name)
        return ",".join(self._given[name]) if name in self._given else None

    def lengths(self) -> Lengths | None:
        only, least, most = (self._numbers(name) for name in ("length", "minlength", "maxlength"))
        if only and (least or most):
            raise bad("length cannot be given with minlength or maxlength")
        if least and most and least > most:
            raise bad("minlength is greater than maxlength")
        if only:
            return Lengths(min(only), max(only), frozenset(only))
        return Lengths(max(least, default=1), min(most, default=math.inf)) if least or most else None

    def _numbers(self, name: str) -> list[int]:
        if (value := self.text(name)) is None:
            return []
        numbers = [int(n) if re.fullmatch(r"\s*[0-9]{1,4}\s*", n) else 0 for n in value.split(",")]
        if not all(1 <= n <= MOST_DIGITS for n in numbers) or (name != "length" and len(numbers) > 1):
            raise bad(f"{name} must be a whole number from 1 to {MOST_DIGITS}, not {value[:40]!r}")
        return numbers

    def finish(self) -> None:
        """Refuse any that the builtin did not ask for."""
        for name in self._given:
            if name not in self._known:
                takes = ", ".join(self._known) or "no parameters"
                raise bad(f"{self._builtin} takes {takes}, not {name[:40]!r}")
