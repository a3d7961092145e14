"""`boolean`: yes or no, in the ways that people say them."""

import re
from collections.abc import Collection
from functools import cache

from clearline.grammar.builtins.builtin import Builtin, Forms, Tags
from clearline.grammar.builtins.parameters import Parameters
from clearline.grammar.language import BOOLEAN_KEYS, KEY_WORDS, NO_ROOM, Meaning, require_any
from clearline.grammar.limits import bad
from clearline.grammar.rules import Expansion, Tag, either, maybe, rare, series

# What each way of speaking costs against a plain "yes" or "no", in nats.
INFORMAL_COST = 1.0
PHRASE_COST = 2.0
SEQUEL_COST = 1.0

_AGREEING = either(
    series(maybe("that's|that is|it's|it is"), "right|correct"),
    "that's it|that's fine|it is|i do|i am|i did|i have|i would|sure|okay|of course|absolutely|definitely",
    "certainly|exactly|affirmative|all right|go ahead|please do|sounds good",
)
_DENYING = either(
    series(maybe("that's|that is|it's|it is"), "wrong|incorrect|not right|not correct"),
    "that's not it|it isn't|it's not|it is not|i do not|i'm not|i didn't|i haven't|negative|not really",
    "not at all|absolutely not|definitely not|certainly not|of course not",
)
_COURTESY = "thanks|thank you|sir|ma'am"


def _answer(plain: str, informal: str, phrases: Expansion, sequels: str) -> Expansion:
    word = either(plain, rare(INFORMAL_COST, informal))
    return series(
        either(series(word, maybe(rare(SEQUEL_COST, either(phrases, sequels)))), rare(PHRASE_COST, phrases)),
        maybe(rare(SEQUEL_COST, _COURTESY)),
        Tag(plain),
    )


@cache
def _forms() -> Forms:
    # "I don't" is an answer only after "no": alone it is too like "I don't know".
    return Forms(
        either(
            _answer("yes", "yeah|yep|yup", _AGREEING, "please|indeed"),
            _answer("no", "nope|nah", _DENYING, "way|i don't"),
        )
    )


class Boolean(Builtin):
    name = "boolean"

    def __init__(self, parameters: Parameters) -> None:
        super().__init__(_forms())
        yes, no = (parameters.text(word[0]) or key for key, word in BOOLEAN_KEYS.items())
        if yes == no or not all(re.fullmatch("[0-9*#]", key) for key in (yes, no)):
            raise bad("y and n must be two different keys")
        self._answers = {yes: "yes", no: "no"}
        self.key_words = KEY_WORDS | self._answers

    def interpret(self, tags: Tags) -> Meaning:
        # Nothing that may follow changes the value, so there is no need to wait for it.
        return Meaning(tags[0], complete=True, more=NO_ROOM)

    def keyed(self, keys: str) -> Meaning | None:
        return self.interpret((self._answers[keys],)) if keys in self._answers else None

    def continues_keys(self, keys: str) -> bool:
        return False

    def require(self, vocabulary: Collection[str]) -> None:
        require_any([("yes", "no")], vocabulary)
