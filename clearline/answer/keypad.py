"""Answers that are keyed instead of spoken, checked by the same grammar.

Keys keep the audio's own time: the model's scores lag, and may never catch up with the last key.
"""

from collections import deque

import numpy as np

from clearline.options import Options
from clearline.results import Event, Final, Partial, Reason, SpeechStart, Word
from clearline.search.decoder import Decoder
from clearline.search.gaps import KEY, find_gaps
from clearline.search.grammar import MOST_DIGITS, value_of
from clearline.text import DIGIT_WORDS
from clearline.units import RATE, Mask

_MOST_KEYS = 4 * MOST_DIGITS
_FIRST_KEY_REACH = RATE  # loss this soon before the first key could have hidden an earlier one
_GAP_STEP = 80
_DIGIT_KEYS = dict(zip("0123456789", DIGIT_WORDS, strict=True))
_BOOLEAN_KEYS = {"1": "yes", "2": "no"}  # as in VoiceXML


class Keypad:
    """The first key takes the answer over from `speech`, which resumes after the keyed final."""

    def __init__(self, speech: Decoder, options: Options, origin: float) -> None:
        self._speech = speech
        self._grammar = speech.grammar
        self._options = options
        self._origin = origin
        self._words: list[Word] = []
        self._position = self._deadline = 0
        self._lost: deque[Mask] = deque()
        self._remembered = 0  # samples in _lost
        self._since = 0  # the sample from which loss counts against the answer

    def hear(self, lost: Mask) -> list[Event]:
        """Let time pass: one loss flag for each sample."""
        self._lost.append(lost)
        self._position += len(lost)
        self._remembered += len(lost)
        if self._words:
            if self._position < self._deadline:
                return []
            return [self._final("complete" if self._complete else "interdigit", self._deadline)]
        while self._remembered - len(self._lost[0]) >= _FIRST_KEY_REACH:
            self._remembered -= len(self._lost.popleft())
        return []

    def press(self, key: str) -> list[Event]:
        if key == self._options.dtmf_terminator:
            # Alone, it is most likely the tail of an answer that was already complete.
            return [self._final("terminator", self._position)] if self._words else []
        events: list[Event] = []
        now = self._time(self._position)
        if not self._words:
            self._since = max(self._since, self._position - _FIRST_KEY_REACH)
            if not self._speech.interrupt():
                events.append(SpeechStart(time=now))
        meanings = _BOOLEAN_KEYS if set(self._grammar.words) <= {"yes", "no"} else _DIGIT_KEYS
        if len(self._words) < _MOST_KEYS:
            self._words.append(Word(word=meanings.get(key, key), start=now, end=now, confidence=1, damage=0))
            wait = self._options.complete_ms if self._complete else self._options.dtmf_interdigit_ms
            self._deadline = self._position + wait * RATE // 1000
            events.append(Partial(text=" ".join(self._texts)))
        return events

    def finish(self) -> list[Event]:
        return [self._final("end", self._position)] if self._words else []

    @property
    def _texts(self) -> list[str]:
        return [word.word for word in self._words]

    @property
    def _complete(self) -> bool:
        node = self._grammar.walk(self._texts)
        return node is not None and node in self._grammar.accepting and not self._grammar.arcs[node]

    def _time(self, sample: int) -> float:
        return round(self._origin + sample / RATE, 3)

    def _final(self, reason: Reason, sample: int) -> Final:
        texts, first = self._texts, self._position - self._remembered
        fits = self._grammar.walk(texts) in self._grammar.accepting and len(texts) < _MOST_KEYS
        lost = np.concatenate([np.zeros(0, np.float32), *self._lost])[self._since - first : sample - first]
        hidden = sum(gap.odds for gap in find_gaps(lost[::_GAP_STEP], _GAP_STEP / RATE, KEY))
        confidence = round(fits / (1 + hidden * self._grammar.room_for_more(texts)), 6)
        accepted = fits and confidence >= self._options.threshold
        words, self._words, self._since = self._words, [], sample
        self._speech.resume(sample)
        return Final(
            status="match" if accepted else "no-match",
            text=" ".join(texts),
            value=value_of(texts) if accepted else None,
            confidence=confidence,
            mode="dtmf",
            reason=reason,
            time=self._time(sample),
            words=words,
        )
