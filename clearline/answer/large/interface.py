"""What the core asks of a large model. `clearline_large` provides one."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from clearline.grammar import Automaton
from clearline.units import Audio


class Question(NamedTuple):
    """What a second opinion is asked about."""

    automaton: Automaton | None  # in which to look for answers
    texts: Sequence[Sequence[str]]  # the bundled model's, to be scored
    pronunciations: str


class Request(NamedTuple):
    audio: Audio
    patience: float  # seconds, after which the reply is None. The least patient go first
    repair: bool = True
    question: Question | None = None


class Said(NamedTuple):
    word: str
    start: float  # seconds into the request's audio
    end: float
    confidence: float
    damage: float


class Guess(NamedTuple):
    words: list[Said]
    gap: float  # nats by which they are less likely than the free text


class Reply(NamedTuple):
    words: list[Said]  # what it hears with no grammar
    guesses: Sequence[Guess] = ()
    damage: float = 0.0  # the share of the audio that was lost or erased


Promise = Future[Reply | None]


class LargeModel(Protocol):
    def submit(self, request: Request) -> Promise:
        """Never blocks. The promise is always kept in time: with None, if the model is full, late or dead."""


_in_use: list[LargeModel] = []


@contextmanager
def using(large: LargeModel) -> Iterator[None]:
    """Every stream that this process opens in the block has this model behind it."""
    _in_use.append(large)
    try:
        yield
    finally:
        _in_use.remove(large)


def large_model() -> LargeModel | None:
    return _in_use[-1] if _in_use else None
