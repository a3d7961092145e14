"""Deepgram's parameters, and ours among them. Those that mean nothing here are ignored."""

from typing import Literal

from pydantic import Field
from starlette.requests import HTTPConnection

from clearline.errors import ClearlineError
from clearline.options import Options, gathered, validated
from clearline_server.catalogue import Choice
from clearline_server.protocols.transcripts import Wording
from clearline_server.service import service_of

_TIMERS = ("complete_ms", "incomplete_ms")


class Query(Wording):
    encoding: str | None = None
    sample_rate: int | None = Field(None, ge=1, le=1_000_000)
    channels: int = Field(1, ge=1, le=8)
    multichannel: bool = False
    interim_results: bool = False
    vad_events: bool = False
    utterances: bool = False
    endpointing: int | Literal["true", "false", "True", "False"] = "true"
    utterance_end_ms: int | None = Field(None, ge=0)

    @property
    def ends_speech(self) -> bool:
        return self.endpointing not in ("false", "False")

    @property
    def rate(self) -> int:
        """Of headerless audio."""
        if self.sample_rate is None:
            raise ClearlineError("bad-option", "encoding needs sample_rate")
        return self.sample_rate


def read_query(connection: HTTPConnection) -> tuple[Query, Choice]:
    pairs = connection.query_params.multi_items()
    # LiveKit's plugin can add nothing to the query but tags.
    tagged = [tag.partition("=")[::2] for name, tag in pairs if name == "tag" and "=" in tag]
    values = gathered([*pairs, *tagged])
    if "callback" in values:
        raise ClearlineError("bad-option", "callback is not supported: results come in the reply")
    if any(name == "redact" and value.lower() not in ("", "false") for name, value in pairs):
        raise ClearlineError("bad-option", "redact is not supported: transcripts hold all that is heard")
    query, catalogue = validated(Query, values), service_of(connection).catalogue
    options = catalogue.ours(values)
    # These only lengthen our timers: LiveKit's default of 25 ms would cut a number at every breath.
    pause = max(query.endpointing if isinstance(query.endpointing, int) else 0, query.utterance_end_ms or 0)
    usual, acoustic = catalogue.choose(catalogue.or_dictation(options))
    timers = {name: pause for name in _TIMERS if name not in options and pause > getattr(usual, name)}
    return query, Choice(validated(Options, usual.model_dump(exclude_unset=True) | timers), acoustic)
