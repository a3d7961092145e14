"""The grammars that are active for one question, as one."""

from collections.abc import Callable, Collection, Sequence

from clearline.errors import ClearlineError
from clearline.grammar.automaton import union
from clearline.grammar.language import Language, Meaning
from clearline.text import DIGIT_OF


class Grammar:
    """Where several match, the likeliest reading wins, and of equals the first."""

    def __init__(self, languages: Sequence[Language], characters: int = 0) -> None:
        """`nbytes` is about what it holds, with the `characters` of its text."""
        self.nbytes = 20_000 + 4 * characters + 400 * sum(one.size for one in languages)
        self._spoken = [(place, one) for place, one in enumerate(languages) if one.speech]
        self._keyed = [(place, one) for place, one in enumerate(languages) if one.keys]
        self.speech, self.keys = bool(self._spoken), bool(self._keyed)
        self.dictation = any(one.dictation for _, one in self._spoken)
        self.automaton = union([one.automaton for _, one in self._spoken])
        self.misfit = max(one.misfit for one in languages)
        self._has_digits = not DIGIT_OF.keys().isdisjoint(self.automaton.words)

    def meaning(self, words: Sequence[str], strict: bool = False) -> Meaning | None:
        """What these spoken words mean, or None if they are no answer.

        Words on which a tag fails are no answer, unless `strict`, which raises the tag's error.
        """
        best = _best(self._spoken, lambda one: one.read(words), lambda one: one.continues(words), strict)
        return best and best._replace(words=tuple(words))

    def keyed(self, keys: str, strict: bool = False) -> Meaning | None:
        """What these keys (0-9, *, #, A-D) mean, or None if they are no answer."""
        best = _best(self._keyed, lambda one: one.keyed(keys), lambda one: one.continues_keys(keys), strict)
        return best and best._replace(words=dict(self._keyed)[best.grammar].name_keys(keys))

    def name_keys(self, keys: str) -> tuple[str, ...]:
        """The text of keys that are no answer yet."""
        return self._keyed[0][1].name_keys(keys) if self._keyed else tuple(keys)

    def expects(self, word: str) -> bool:
        """Whether the word is in the grammar, or is a digit where the grammar has digits."""
        return word in self.automaton.numbers or (self._has_digits and word in DIGIT_OF)

    def skippable(self, phrases: Sequence[str]) -> list[str]:
        """Those that may be passed over: never an expected digit, or a word that is an answer by itself."""
        return [p for p in phrases if not (self.expects(p) and (p in DIGIT_OF or self.meaning([p])))]

    def require(self, vocabulary: Collection[str]) -> None:
        """Refuse a whole-word model that lacks a word that the user wrote, or cannot say a builtin."""
        for _, language in self._spoken:
            language.require(vocabulary)


def _best(
    languages: Sequence[tuple[int, Language]],
    read: Callable[[Language], Meaning | None],
    continues: Callable[[Language], bool],
    strict: bool,
) -> Meaning | None:
    found = []
    for place, language in languages:
        try:
            found.append((place, language, read(language)))
        except ClearlineError:
            if strict:
                raise
    matches = [(meaning.cost, place, meaning) for place, _, meaning in found if meaning]
    if not matches:
        return None
    _, place, best = min(matches)
    # One grammar's whole answer may be the start of another's.
    if best.complete and any(not other.complete if other else continues(one) for _, one, other in found):
        best = best._replace(complete=False, more=max(best.more, 1.0))
    return best._replace(grammar=place) if place else best
