"""Recognition options: the same names as query parameters, command flags and keywords."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from clearline.errors import ClearlineError

Compensation = Literal["auto", "none", "fop", "afop", "frc", "frc-afop", "pmc", "declick"]
Detector = Literal["noise", "likelihood", "hmm"]
LONG_OPTIONS = ("grammar", "pronunciations")  # these may not fit in a URL


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str = Field("english", description="english, neural, classic, or another loaded model")
    compensation: Compensation = Field("auto", description="How damage is repaired")
    detector: Detector = Field("noise", description="What finds impulsive noise for S(t)")
    grammar: str | tuple[str, ...] = Field(
        "digits", description="A builtin such as digits?length=4, phrases (a|b c), SRGS or JSGF; repeatable"
    )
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
    dtmf_complete_ms: int | None = Field(
        None, ge=40, le=30_000, description="Wait after the last key that fits, if not complete_ms"
    )
    dtmf_terminator: str = Field("#", pattern=r"^[#*]?$", description="Key that ends a keyed answer")

    @field_validator("grammar", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        texts = value if isinstance(value, list | tuple) else [value]
        if not texts or not all(isinstance(text, str) for text in texts):
            raise ValueError("it must be text, or a list of texts")
        return texts[0] if len(texts) == 1 else tuple(texts)


def gathered(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """A query or a form as options: each `grammar` counts, and of any other name the last."""
    listed = list(pairs)
    grammars = [value for name, value in listed if name == "grammar"]
    return {**dict(listed), **({"grammar": grammars} if grammars else {})}


def options_among(values: Mapping[str, Any]) -> dict[str, Any]:
    """Ours, of parameters that also hold another protocol's."""
    return {name: value for name, value in values.items() if name in Options.model_fields}


def validated[Settings: BaseModel](kind: type[Settings], values: Mapping[str, object]) -> Settings:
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
