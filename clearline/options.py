"""Recognition options: the same names as query parameters, command flags and keywords."""

from collections.abc import Mapping
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from clearline.errors import ClearlineError

Compensation = Literal["auto", "none", "fop", "afop", "frc", "frc-afop", "pmc", "declick"]
Detector = Literal["noise", "likelihood", "hmm"]
Settings = TypeVar("Settings", bound=BaseModel)


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str = Field("neural", description="neural, classic, or another loaded model")
    compensation: Compensation = Field("auto", description="How damage is repaired")
    detector: Detector = Field("noise", description="What finds impulsive noise for S(t)")
    grammar: str = Field("digits", description="digits, digits?length=4, card, boolean, or phrases: a|b c")
    pronunciations: str = Field(
        "", description="Your own, for english: Nguyen = win; Siobhan = /SH IH V AO N/"
    )
    threshold: float = Field(0.8, ge=0, le=1, description="Least confidence for a match")
    alternatives: int = Field(0, ge=0, le=10, description="How many runners-up a final lists")
    no_input_ms: int | None = Field(None, ge=1, le=600_000, description="Wait for speech to start")
    hold_timers: bool = Field(False, description="Start the no-input timer only on start-timers")
    complete_ms: int = Field(800, ge=40, le=30_000, description="Silence that ends a complete answer")
    incomplete_ms: int = Field(2000, ge=40, le=30_000, description="Silence that ends one that could go on")
    max_speech_ms: int = Field(60_000, ge=200, le=300_000, description="Cap on one answer")
    dtmf_interdigit_ms: int = Field(3000, ge=40, le=30_000, description="Wait for the next key")
    dtmf_terminator: str = Field("#", pattern=r"^[#*]?$", description="Key that ends a keyed answer")


def validated(kind: type[Settings], values: Mapping[str, object]) -> Settings:
    """Build a settings model from a user's values, or raise one line that names the first bad one."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            message = f"unknown option {name[:40]!r}; the options are {', '.join(kind.model_fields)}"
        else:
            cause = problem["msg"].removeprefix("Value error, ")
            message = f"{name}: {cause}" if name else cause
        raise ClearlineError("bad-option", message) from None
