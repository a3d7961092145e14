"""One file of rules, whatever its notation."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clearline.grammar.automaton import GARBAGE
from clearline.grammar.limits import bad
from clearline.grammar.notations.phrase_list import parse_weight
from clearline.grammar.rules import NULL, VOID, Choice, Expansion, Repeat, Series, Tag, Text

SPECIAL_RULES: dict[str, Expansion] = {"NULL": NULL, "VOID": VOID, "GARBAGE": Repeat(GARBAGE, 0, 1)}
_REPEAT = re.compile(r"\s*([0-9]{1,9})\s*(?:(-)\s*([0-9]{1,9})?\s*)?")
_LEAST_PROBABILITY = 1e-3
_MOST_JOINED = 200  # characters


class Rule(NamedTuple):
    tree: Expansion
    public: bool


@dataclass
class Document:
    notation: str
    rules: dict[str, Rule] = field(default_factory=dict)
    root: str = ""
    root_line: int = 0
    mode: str = "voice"
    tag_format: str = ""
    base: str = ""
    header_tags: list[Tag] = field(default_factory=list)
    name: str = ""  # JSGF's
    imports: list[tuple[str, str]] = field(default_factory=list)  # JSGF's, as (grammar, rule or *)

    def define(self, name: str, rule: Rule, line: int) -> None:
        if name in SPECIAL_RULES:
            raise bad(f"{name} is a special rule, and cannot be defined", line)
        if name in self.rules:
            raise bad(f"the rule {name[:40]!r} is defined twice", line)
        self.rules[name] = rule

    def set_mode(self, mode: str, line: int) -> None:
        if mode not in ("voice", "dtmf"):
            raise bad(f"the mode must be voice or dtmf, not {mode[:40]!r}", line)
        self.mode = mode


def sequence(parts: Sequence[Expansion]) -> Expansion:
    """Neighbouring words are joined, because "Dr" and "5" are read by what stands beside them."""
    joined: list[Expansion] = []
    for part in parts:
        last = joined[-1] if joined else None
        if isinstance(part, Text) and isinstance(last, Text) and len(last.text) < _MOST_JOINED:
            joined[-1] = Text(f"{last.text} {part.text}", last.line)
        else:
            joined.append(part)
    return joined[0] if len(joined) == 1 else Series(tuple(joined))


def weight_of(text: str | None, line: int) -> float:
    if text is None:
        return 1.0
    return 0.0 if re.fullmatch(r"\s*(0+\.?0*|\.0+)\s*", text) else parse_weight(text, line)


def weighted(options: Sequence[tuple[Expansion, float]]) -> Expansion:
    """A choice in which the heaviest costs nothing, and one of no weight is never said."""
    kept = [(option, math.log(weight)) for option, weight in options if weight]
    most = max((score for _, score in kept), default=0.0)
    return kept[0][0] if len(kept) == 1 else Choice(tuple((option, most - score) for option, score in kept))


def repeated(body: Expansion, count: str, probability: str | None, line: int) -> Repeat:
    """`count` is "3", "1-3" or "1-"."""
    found = _REPEAT.fullmatch(count)
    if not found or (found[3] and int(found[3]) < int(found[1])):
        raise bad(f"a repeat must be like 3, 1-3 or 1-, not {count[:40]!r}", line)
    least = int(found[1])
    most = int(found[3]) if found[3] else None if found[2] else least
    chance = 0.5 if probability is None else weight_of(probability, line)
    if chance > 1:
        raise bad("a repeat's probability must be from 0 to 1", line)
    again, stop = (-math.log(max(one, _LEAST_PROBABILITY)) for one in (chance, 1 - chance))
    return Repeat(body, least, most, again - min(again, stop), stop - min(again, stop))
