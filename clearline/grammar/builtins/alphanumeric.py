"""`alphanumeric`: capitals and digits, with no separators."""

import re
from functools import cache
from itertools import groupby
from string import ascii_uppercase, digits

from clearline.grammar.builtins.builtin import Builtin, Forms, Tags
from clearline.grammar.builtins.groups import TIMES, digit_groups, digit_strings, is_open
from clearline.grammar.builtins.letters import letters
from clearline.grammar.builtins.parameters import Lengths, Parameters
from clearline.grammar.language import NO_ROOM, Meaning
from clearline.grammar.limits import MOST_DIGITS, bad
from clearline.grammar.rules import Repeat, either, maybe, rare, series

SEPARATOR_COST = 3.0
# Letters and digits come in runs, which is all that tells "sixty" from "six t".
TO_DIGITS_COST, TO_LETTERS_COST = 1.0, 3.0
_ANY = ascii_uppercase + digits
_CLASSES = {"A": ascii_uppercase, "9": digits, "X": _ANY}
_SLOT = re.compile(r"([A9X]|\[(?:\w-\w|\w)+\])(?:\{([0-9]{1,2})\})?", re.ASCII)
# One sound is both O and 0. Until that is decided, it is marked by how it was spelt.
_UNDECIDED = {"o": "o", "oh": "h"}
_MOST_READINGS = 16
_MOST_PATTERN_CHARACTERS = 1000


@cache
def _forms(oh_after_letter: bool) -> Forms:
    later = digit_groups(leading_oh=oh_after_letter)
    spelled = letters(between=rare(SEPARATOR_COST, "dash|hyphen|slash|apostrophe"))
    runs = Repeat(series(rare(TO_DIGITS_COST, later), rare(TO_LETTERS_COST, spelled)), 0, None)
    from_letters = series(spelled, runs, maybe(rare(TO_DIGITS_COST, later)))
    return Forms(either(from_letters, series(digit_groups(), maybe(rare(TO_LETTERS_COST, from_letters)))))


class Alphanumeric(Builtin):
    name = "alphanumeric"
    needs = ("b", "x")

    def __init__(self, parameters: Parameters) -> None:
        super().__init__(_forms(True))
        # After a letter the search is offered only "o", so that one sound does not have two values.
        self.automaton = _forms(False).automaton
        lengths, pattern = parameters.lengths(), parameters.text("pattern")
        if lengths and pattern is not None:
            raise bad("a pattern cannot be given with a length")
        self._patterns = [] if pattern is None else _patterns(pattern)
        sizes = frozenset(map(len, self._patterns))
        self._lengths = Lengths(min(sizes), max(sizes), sizes) if sizes else lengths or Lengths()

    def interpret(self, tags: Tags) -> Meaning | None:
        for marked, cost in sorted(_spellings(tags).items(), key=lambda one: one[1]):
            if meaning := self._check(marked):
                return meaning._replace(cost=cost, complete=meaning.complete and not is_open(tags))
        return None

    def keyed(self, keys: str) -> Meaning | None:
        return self._check(keys) if keys.isalnum() else None

    def continues_keys(self, keys: str) -> bool:
        return keys.isalnum() and len(keys) < self._lengths.most

    def _check(self, marked: str) -> Meaning | None:
        if not marked or not self._lengths.allow(len(marked)):
            return None
        patterns = [one for one in self._patterns or [[_ANY] * len(marked)] if len(one) == len(marked)]
        fitting = [code for pattern in patterns if (code := _fitted(marked, pattern))]
        if not fitting:
            return None
        likeliest = _fitted(marked, [_ANY] * len(marked))
        full = len(marked) == self._lengths.most
        return Meaning(
            likeliest if likeliest in fitting else fitting[0], complete=full, more=NO_ROOM if full else 1.0
        )


def _spellings(tags: Tags) -> dict[str, float]:
    """Each string of characters that the tags may mean, with its cost."""
    spread: list[str] = []
    for tag in tags:
        twice = spread and spread[-1] in TIMES and (len(tag) == 1 or tag == "oh")
        spread += [_UNDECIDED.get(tag, tag)] * (TIMES[spread.pop()] if twice else 1)
    found = {"": 0.0}
    for characters, run in groupby(spread, lambda tag: len(tag) == 1):
        words = list(run)
        tails = {"".join(words): 0.0} if characters else digit_strings(words)
        joined = [
            (cost + price, head + tail) for head, cost in found.items() for tail, price in tails.items()
        ]
        found = {text: cost for cost, text in sorted(joined)[:_MOST_READINGS][::-1]}
    return found


def _fitted(marked: str, pattern: list[str]) -> str | None:
    """O or 0 is whichever the pattern allows; else the same kind as the character before, or else after."""
    code = ""
    for place, (mark, allowed) in enumerate(zip(marked, pattern, strict=True)):
        choices = mark
        if mark in "oh":
            before, after = code[-1:], marked[place:].lstrip("oh")[:1]
            digit = before.isdecimal() or (after.isdecimal() and (mark == "h" or not before))
            choices = "0O" if digit or (mark == "h" and not before + after) else "O0"
        if not (fits := [choice for choice in choices if choice in allowed]):
            return None
        code += fits[0]
    return code


def _patterns(text: str) -> list[list[str]]:
    """For each pattern, the characters that each place allows."""
    patterns = []
    for one in re.split("[,|]", text.upper().replace(" ", "")[: _MOST_PATTERN_CHARACTERS + 1]):
        slots = []
        for kind, times in _SLOT.findall(one):
            spans = re.findall(r"(\w)(?:-(\w))?", kind)
            chosen = "".join(c for c in _ANY if any(first <= c <= (last or first) for first, last in spans))
            slots += [_CLASSES.get(kind, chosen)] * int(times or 1)
        fits = not _SLOT.sub("", one).strip("-") and 1 <= len(slots) <= MOST_DIGITS and all(slots)
        if not fits or len(text) > _MOST_PATTERN_CHARACTERS:
            raise bad(f"a pattern is like AA9{{4}} or [1-9]X[KL], up to {MOST_DIGITS} long, not {one[:40]!r}")
        patterns.append(slots)
    return patterns
