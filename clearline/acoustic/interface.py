"""What the search needs from an acoustic model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from clearline.options import Options
from clearline.units import RATE, Audio, Floats, Mask

OTHER_SPEECH = "<speech>"
NOISE = "<noise>"
FILLERS = (OTHER_SPEECH, NOISE)
Curve = tuple[float, ...]  # see answer/curves.py


def curves(settings: Mapping[str, Any]) -> dict[str, Curve]:
    """A model file's calibration: for words, for answers, and for each check that an answer may pass."""
    plain = tuple(settings.get("calibration") or 2 * (0.0, 1.0, 0.0))
    checked = {"length": settings.get("length_calibration"), "checksum": settings.get("card_calibration")}
    return {"answer": plain[:3], "word": plain[3:]} | {name: tuple(c) for name, c in checked.items() if c}


@dataclass(frozen=True, eq=False)
class Phones:
    """Score columns from `first` on: CTC's blank, the other units, and last any unit but the blank."""

    units: tuple[str, ...]
    first: int
    judge: Mapping[str, Floats]  # see answer/evidence.py

    @property
    def any_phone(self) -> int:
        return self.first + len(self.units)


@dataclass(frozen=True, eq=False)
class Topology:
    """Whole-word, left-to-right HMMs and how to search them; and phones, if the model hears any word.

    Score columns hold each word's states in turn, then the silence states, which may follow one another in
    any order. `words` may include FILLERS.
    """

    words: tuple[str, ...]
    word_states: int
    silence_states: int
    step: int  # samples from one frame of scores to the next
    stay: Floats  # log probability of each word state's self-loop
    leave: Floats  # and of moving on
    word_penalty: float  # subtracted on entering a word
    beam: float  # paths this far below the frame's best are dropped
    scale: float  # turns score differences into log odds: 1 for a model trained on whole sequences
    calibration: Mapping[str, Curve] = field(default_factory=lambda: curves({}))
    other_speech_cost: float = 2.5  # log odds by which the best guess leans away from other speech
    phones: Phones | None = None

    @property
    def states(self) -> int:
        return len(self.words) * self.word_states + self.silence_states

    @property
    def silences(self) -> slice:
        return slice(self.states - self.silence_states, self.states)

    @property
    def quiet(self) -> Mask:
        """Which states are not speech."""
        noise = np.repeat([word == NOISE for word in self.words], self.word_states)
        return np.pad(noise, (0, self.silence_states), constant_values=True)

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return tuple(word for word in self.words if word not in FILLERS)

    def frames(self, milliseconds: int) -> int:
        """Rounded up."""
        return -(-milliseconds * RATE // (1000 * self.step))


class Scores(NamedTuple):
    """Consecutive frames of one stream; frame i of the stream starts at sample i * step."""

    values: Floats  # [frames, states], log scale, C order
    damage: Floats  # [frames] S(t)
    lost: Floats  # [frames] share of the frame's samples that never arrived


class AcousticStream(Protocol):
    """One stream's state inside a model."""

    # None, unless S(t) depends on the search. The recogniser then feeds one step of audio at a time, and
    # writes here which score columns were active at the last decoded frame.
    active: Mask | None


class AcousticModel(Protocol):
    topology: Topology

    def open(self, options: Options) -> AcousticStream:
        """Start a stream, or raise ClearlineError if this model cannot honour the options."""

    def score(self, streams: Sequence[Any], audio: Sequence[Audio]) -> list[Scores]:
        """Push one piece, of any length, into each stream; a `last` piece flushes its stream."""
