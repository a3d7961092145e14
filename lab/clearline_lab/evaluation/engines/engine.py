"""What every engine offers, and Clearline in this process."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.results import Final
from clearline.transcription import transcribe_audio
from clearline.units import Audio


class Reply(NamedTuple):
    """Another recogniser's text for a whole stream. The grammar will say what it means."""

    text: str
    confidence: float | None = None


Outcome = list[Final] | Reply | ClearlineError


@dataclass
class Health:
    """How an engine has behaved during a run."""

    has_answered: bool = False
    retries: int = 0
    failures_in_a_row: int = 0
    down: ClearlineError | None = None  # why it is asked no more


class Engine(ABC):
    is_clearline = False  # so it takes all our options, and applies the grammar and threshold itself
    is_told_of_loss = False
    address = ""  # for reports, so never with a key in it
    file: Path | None = None  # its code, which no output may overwrite

    @abstractmethod
    def hear(self, audio: Sequence[Audio], options: Options, health: Health) -> Sequence[Outcome]: ...


class InProcess(Engine):
    is_clearline = is_told_of_loss = True
    address = "clearline"

    def hear(self, audio: Sequence[Audio], options: Options, health: Health) -> Sequence[Outcome]:
        return transcribe_audio(audio, options)


IN_PROCESS = InProcess()
