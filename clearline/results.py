"""What recognition reports. These models are also the JSON on the wire. Times are media seconds."""

from collections.abc import Iterable
from itertools import groupby
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue

Reason = Literal["silence", "max-speech", "outage", "no-input", "end", "terminator", "complete", "interdigit"]


class Word(BaseModel):
    word: str
    start: float
    end: float
    confidence: float
    damage: float = Field(
        description="Mean S(t) over the word, 0 to 1; for a network with auto, lost or erased"
    )
    inferred: bool = Field(False, description="The grammar chose it, or a gap here could hide a word")


class Alternative(BaseModel):
    text: str
    value: JsonValue
    confidence: float
    grammar: int = Field(0, description="Which of the active grammars it fits, counting from 0")


class ChannelCounts(BaseModel):
    """Packets since the previous final."""

    received: int = 0
    lost: int = 0
    late: int = 0
    duplicate: int = 0
    recovered: int = Field(0, description="Lost packets that redundancy replaced; not counted in lost")


class SpeechStart(BaseModel):
    type: Literal["speech-start"] = "speech-start"
    time: float
    mode: Literal["speech", "dtmf"] = "speech"


class Partial(BaseModel):
    type: Literal["partial"] = "partial"
    text: str


class Final(BaseModel):
    type: Literal["final"] = "final"
    status: Literal["match", "no-match", "no-input"]
    text: str = Field("", description="The best guess, even when it is rejected")
    value: JsonValue = Field(None, description="Null unless the status is match")
    grammar: int | None = Field(None, description="Which of the active grammars matched, counting from 0")
    confidence: float = 0.0
    mode: Literal["speech", "dtmf"] = "speech"
    reason: Reason
    time: float = Field(description="When the answer was declared over")
    track: int = Field(0, description="Which channel of a recording, or stream of a capture, from 0")
    words: list[Word] = Field(default_factory=list)
    alternatives: list[Alternative] = Field(default_factory=list)
    channel: ChannelCounts = Field(default_factory=ChannelCounts)
    large_model: Literal["answered", "busy"] | None = Field(None, description="Null unless it was asked")


class Problem(BaseModel):
    code: str
    message: str


class Error(Problem):
    type: Literal["error"] = "error"


class Listening(BaseModel):
    """Every event before this belongs to the earlier recognition."""

    type: Literal["listening"] = "listening"


Event = Annotated[SpeechStart | Partial | Final | Listening, Field(discriminator="type")]


class Transcript(BaseModel):
    """One file's result."""

    file: str
    text: str
    finals: list[Final]

    @classmethod
    def of(cls, file: str, finals: list[Final]) -> Transcript:
        return cls(file=file, text=text_of(finals), finals=finals)


class CapturedStream(BaseModel):
    track: int
    source: str
    destination: str
    ssrc: int
    start: float = Field(description="Seconds into the capture, from which its finals' times count")
    packets: int
    payloads: list[str] = Field(default_factory=list)
    problem: str | None = Field(None, description="Why it could not be played")


class CaptureTranscript(Transcript):
    streams: list[CapturedStream]


def text_of(finals: Iterable[Final]) -> str:
    """A line for each party's turn, so that two parties' words never run together."""
    turns = groupby((final for final in finals if final.text), key=lambda final: final.track)
    return "\n".join(" ".join(final.text for final in turn) for _, turn in turns)


class Failure(BaseModel):
    """One file's error."""

    file: str
    error: Problem
