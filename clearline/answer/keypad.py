"""Answers that are keyed instead of spoken, checked by the same grammar.

Keys keep the audio's own time: the model's scores lag, and may never catch up with the last key.
"""

import math
from collections import deque

import numpy as np

from clearline.answer.decoder import Decoder
from clearline.answer.large.dictation import Dictation
from clearline.grammar import Grammar, Meaning
from clearline.keys import MISSED, Press
from clearline.options import Options
from clearline.results import Event, Final, Partial, Reason, SpeechStart, Word
from clearline.units import RATE, Mask

_MOST_KEYS = 256
_FIRST_KEY_REACH = RATE  # loss this soon before the first key could have hidden an earlier one
# A press may last 40 ms, and one that spans three packets is unrecognisable from the third alone.
_SHORTEST_PRESS, _PRESS_SPAN = 40 * RATE // 1000, 60 * RATE // 1000


class Keypad:
    """The first key takes the answer over from `speech`, which resumes after the keyed final.

    Positions are samples of the stream, of which `speech` began to hear at `first`.
    """

    def __init__(
        self,
        speech: Decoder | Dictation,
        grammar: Grammar,
        options: Options,
        origin: float,
        first: int,
        position: int,
    ) -> None:
        self._speech, self._grammar, self._options = speech, grammar, options
        self._origin, self._first, self._position = origin, first, position
        self._presses: list[tuple[int, Press]] = []
        self._meaning: Meaning | None = None
        self._lost: deque[Mask] = deque()
        self._remembered = 0  # samples in _lost
        self._since = position  # the sample from which loss counts against the answer
        self._missed_at = -1

    def hear(self, lost: Mask) -> list[Event]:
        """Let time pass: one loss flag for each sample."""
        self._lost.append(lost)
        self._position += len(lost)
        self._remembered += len(lost)
        if self._presses:
            if self._position < (deadline := self._deadline):
                return []
            return [self._final("complete" if self._complete else "interdigit", deadline)]
        while self._remembered - len(self._lost[0]) >= _FIRST_KEY_REACH:
            self._remembered -= len(self._lost.popleft())
        return []

    def press(self, press: Press) -> list[Event]:
        if not self._grammar.keys:
            return []
        if press.key == MISSED:
            self._missed_at = self._position
            return []
        if press.key == self._options.dtmf_terminator:
            # Alone, it is most likely the tail of an answer that was already complete.
            return [self._final("terminator", self._position)] if self._presses else []
        events: list[Event] = []
        if not self._presses:
            self._since = max(self._since, self._position - _FIRST_KEY_REACH)
            if not self._speech.interrupt():
                events.append(SpeechStart(time=self._time(self._position), mode="dtmf"))
        if len(self._presses) < _MOST_KEYS:
            self._presses.append((self._position, press))
            self._meaning = self._grammar.keyed(self._keys)
            events.append(Partial(text=" ".join(self._texts)))
        return events

    def finish(self) -> list[Event]:
        return [self._final("end", self._position)] if self._presses else []

    @property
    def horizon(self) -> float:
        """With no other key, a final needs more than this many new samples."""
        return self._deadline - self._position - 1 if self._presses else math.inf

    @property
    def _deadline(self) -> int:
        options, (start, press) = self._options, self._presses[-1]
        complete_ms = options.dtmf_complete_ms or options.complete_ms
        wait = complete_ms if self._complete else options.dtmf_interdigit_ms
        return max(start, press.released) + wait * RATE // 1000

    @property
    def now(self) -> float:
        return self._time(self._position)

    @property
    def _keys(self) -> str:
        return "".join(press.key for _, press in self._presses)

    @property
    def _texts(self) -> tuple[str, ...]:
        return self._meaning.words if self._meaning else self._grammar.name_keys(self._keys)

    @property
    def _complete(self) -> bool:
        return self._meaning is not None and self._meaning.complete

    def _time(self, sample: int) -> float:
        return round(self._origin + sample / RATE, 3)

    def _could_hide_a_key(self, end: int) -> bool:
        if self._missed_at >= self._since:
            return True
        first = self._position - self._remembered
        lost = np.concatenate([np.zeros(0, np.bool_), *self._lost])
        for start, press in self._presses:
            lost[max(start - first, 0) : max(press.released - first, 0)] = False
        at = np.flatnonzero(lost[self._since - first : end - first])
        return bool((at[_SHORTEST_PRESS - 1 :] - at[: 1 - _SHORTEST_PRESS] < _PRESS_SPAN).any())

    def _final(self, reason: Reason, sample: int) -> Final:
        meaning, texts, confidence = self._meaning, self._texts, 0.0
        if meaning and len(self._presses) < _MOST_KEYS:
            confidence = round(1 / (1 + meaning.more), 6) if self._could_hide_a_key(sample) else 1.0
        accepted = meaning if confidence and confidence >= self._options.threshold else None
        times = [self._time(start) for start, _ in self._presses]
        self._presses, self._meaning, self._since = [], None, sample + 1
        self._speech.resume(sample - self._first)
        return Final(
            status="match" if accepted else "no-match",
            text=" ".join(texts),
            value=accepted.value if accepted else None,
            grammar=accepted.grammar if accepted else None,
            confidence=confidence,
            mode="dtmf",
            reason=reason,
            time=self._time(sample),
            words=[
                Word(word=text, start=time, end=time, confidence=1, damage=0)
                for text, time in zip(texts, times, strict=False)
            ],
        )
