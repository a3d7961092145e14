"""An answer that is keyed instead of spoken, checked by the same grammar."""

from collections.abc import Sequence

from clearline.options import Options
from clearline.results import Final, Reason, Word
from clearline.search.gaps import Gap
from clearline.search.grammar import MOST_DIGITS, Grammar, value_of
from clearline.text import DIGIT_WORDS

_MOST_KEYS = 4 * MOST_DIGITS


class KeyedAnswer:
    def __init__(self, grammar: Grammar, options: Options) -> None:
        self._grammar = grammar
        self._options = options
        self._words: list[Word] = []
        self._meanings = dict(zip("0123456789", DIGIT_WORDS, strict=True))
        if set(grammar.words) <= {"yes", "no"}:
            self._meanings |= {"1": "yes", "2": "no"}  # as in VoiceXML

    def press(self, key: str, time: float) -> None:
        word = self._meanings.get(key, key)
        self._words.append(Word(word=word, start=round(time, 3), end=round(time, 3), confidence=1, damage=0))

    @property
    def texts(self) -> list[str]:
        return [word.word for word in self._words]

    @property
    def wait_ms(self) -> int:
        """How long to wait for another key."""
        if len(self._words) >= _MOST_KEYS:
            return 0
        return self._options.complete_ms if self._complete else self._options.dtmf_interdigit_ms

    @property
    def _complete(self) -> bool:
        node = self._grammar.walk(self.texts)
        return node is not None and node in self._grammar.accepting and not self._grammar.arcs[node]

    def final(self, reason: Reason | None, time: float, gaps: Sequence[Gap]) -> Final:
        """With no reason given, the wait ran out. `gaps` could have hidden a press."""
        fits = self._grammar.walk(self.texts) in self._grammar.accepting and len(self._words) < _MOST_KEYS
        hidden = sum(gap.odds for gap in gaps) * self._grammar.room_for_more(self.texts)
        confidence = round(fits / (1 + hidden), 6)
        accepted = fits and confidence >= self._options.threshold
        return Final(
            status="match" if accepted else "no-match",
            text=" ".join(self.texts),
            value=value_of(self.texts) if accepted else None,
            confidence=confidence,
            mode="dtmf",
            reason=reason or ("complete" if self._complete else "interdigit"),
            time=round(time, 3),
            words=self._words,
        )
