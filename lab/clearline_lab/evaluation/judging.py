"""Whether an engine's answer was the caller's. Every engine is judged here, by value."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from pydantic import JsonValue

from clearline.errors import ClearlineError
from clearline.grammar import Grammar, compile_grammar
from clearline.lexicon.numbers import Words
from clearline.text import spoken_words
from clearline_lab.corpus import Utterance
from clearline_lab.evaluation.hearing import Answer, Hearing
from clearline_lab.evaluation.plan import Method
from clearline_lab.evaluation.wording import meaning_of, nearest_spelling, same_value, spellings

Decision = Literal["right", "wrong", "rejected", "error"]
GrammarText = str | tuple[str, ...]


class Case(NamedTuple):
    """One recording, heard by one method on one line."""

    utterance: Utterance
    hearing: Hearing
    said: Words
    heard: Words
    wanted: JsonValue  # None if the transcript is no answer
    offers: tuple[Answer, ...]  # the answers that fit the grammar, each with its value
    threshold: float

    @property
    def decision(self) -> Decision:
        return self.decide(self.threshold)

    def accepted(self, threshold: float) -> list[Answer]:
        return [offer for offer in self.offers if offer.confidence is None or offer.confidence >= threshold]

    def decide(self, threshold: float) -> Decision:
        if self.hearing.error:
            return "error"
        if not (accepted := self.accepted(threshold)):
            return "rejected"
        return "right" if self._is_right(accepted) else "wrong"

    @property
    def is_good_guess(self) -> bool:
        if self.offers and len(self.offers) == len(self.hearing.answers):
            return self._is_right(self.offers)
        return self.heard == self.said

    def _is_right(self, answers: Sequence[Answer]) -> bool:
        if len(answers) == 1 and self.wanted is not None:
            return same_value(answers[0].value, self.wanted)
        # A recording may hold several answers, which no one value stands for.
        return self.said in spellings(" ".join(answer.text for answer in answers))


def judge(utterance: Utterance, hearing: Hearing, method: Method) -> Case:
    grammar, said = method.options_for(utterance).grammar, spellings(utterance.transcript)[0]
    offers = (
        answer._replace(value=_value(grammar, answer.text)) if answer.value is None else answer
        for answer in hearing.answers
        if not answer.refused
    )
    return Case(
        utterance,
        hearing,
        said,
        nearest_spelling(hearing.text, said),
        _value(grammar, utterance.transcript) if utterance.value is None else utterance.value,
        tuple(offer for offer in offers if offer.value is not None),
        method.threshold,
    )


def fits(utterance: Utterance, grammar: GrammarText) -> bool:
    """Whether the transcript is an answer, and the one that the manifest's value says it is."""
    value = _value(grammar, utterance.transcript)
    return value is not None and (utterance.value is None or same_value(value, utterance.value))


def check_grammars(corpus: Sequence[Utterance], methods: Sequence[Method]) -> None:
    """Refuse a bad grammar before any work."""
    for method in methods:
        if not all(utterance.grammar for utterance in corpus):
            _compiled(method.options.grammar, "")
    for grammar, path in {u.grammar: u.path for u in corpus if u.grammar}.items():
        try:
            _compiled(grammar, "")
        except ClearlineError as error:
            raise ClearlineError(error.code, f"the row for {path}: {error.message}") from None


@lru_cache(4096)
def _value(grammar: GrammarText, text: str) -> JsonValue:
    meaning = meaning_of(_compiled(grammar, text), text)
    return meaning.value if meaning else None


def _compiled(grammar: GrammarText, text: str) -> Grammar:
    """Bare `words` stands for whatever a model knows, so here it takes any text."""
    takes_any = "words" in ((grammar,) if isinstance(grammar, str) else grammar)
    return compile_grammar(grammar, (spoken_words(text) or ("yes",)) if takes_any else ())
