"""What one engine made of one recording, in one shape for all engines."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

from pydantic import JsonValue

from clearline.audio.tracks import Tracks
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.results import Final
from clearline_lab.evaluation.engines.engine import Outcome, Reply


class Answer(NamedTuple):
    text: str
    confidence: float | None
    value: JsonValue = None  # the engine's own; without one, the grammar reads the text
    refused: bool = False  # no threshold would let it through
    words: tuple[tuple[str, float], ...] = ()  # each with its confidence


class Hearing(NamedTuple):
    answers: tuple[Answer, ...] = ()
    error: str | None = None

    @property
    def text(self) -> str:
        """The best guess, accepted or not."""
        return " ".join(answer.text for answer in self.answers)

    @property
    def confidence(self) -> float | None:
        given = [answer.confidence for answer in self.answers if answer.confidence is not None]
        return prod(given) if given else None

    @classmethod
    def of(cls, tracks: Tracks, outcomes: Sequence[Outcome], options: Options) -> Hearing:
        """From the outcome for each of a recording's parties."""
        for outcome in outcomes:
            if isinstance(outcome, ClearlineError):
                return cls(error=outcome.message)
        if finals := [outcome for outcome in outcomes if isinstance(outcome, list)]:
            return cls.of_finals(tracks.join(finals), options)
        replies = (reply for reply in outcomes if isinstance(reply, Reply) and reply.text.strip())
        return cls(tuple(Answer(r.text.strip(), r.confidence) for r in replies))

    @classmethod
    def of_finals(cls, finals: Iterable[Final], options: Options) -> Hearing:
        return cls(tuple(_answer(final, options) for final in finals if final.text or final.words))


def _answer(final: Final, options: Options) -> Answer:
    refused = final.status != "match" and not 0 < final.confidence < options.threshold
    words = tuple((word.word, word.confidence) for word in final.words)
    return Answer(final.text, final.confidence, final.value, refused, words)
