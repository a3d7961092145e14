"""`dictation`: any words at all, which only a large model can hear."""

from collections.abc import Collection, Sequence

from clearline.grammar.automaton import GARBAGE
from clearline.grammar.builtins.builtin import Builtin, Forms, Tags
from clearline.grammar.builtins.parameters import Parameters
from clearline.grammar.language import Meaning
from clearline.grammar.rules import Choice

LAST_RESORT = 1000.0  # so that any other active grammar that the words fit wins


class Dictation(Builtin):
    name = "dictation"
    dictation = True

    def __init__(self, _: Parameters) -> None:
        super().__init__(Forms(Choice(((GARBAGE, 0.0),))))

    def interpret(self, tags: Tags) -> Meaning:
        return Meaning(" ".join(tags), cost=LAST_RESORT)

    def read(self, words: Sequence[str]) -> Meaning | None:
        return self.interpret(tuple(words)) if words else None

    def require(self, vocabulary: Collection[str]) -> None:
        """Any model can find the speech."""
