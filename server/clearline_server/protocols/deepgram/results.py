"""The parts that live and file results share."""

from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any
from uuid import NAMESPACE_OID, uuid4, uuid5

from clearline.results import Final
from clearline_server.protocols.transcripts import Wording

Json = dict[str, Any]
_VERSION = version("clearline")


class Receipt:
    """What Deepgram says about a request."""

    def __init__(self, model: str) -> None:
        self.request_id = str(uuid4())
        self.model_uuid = str(uuid5(NAMESPACE_OID, f"{model} {_VERSION}"))
        self.model_info = {"name": model, "version": _VERSION, "arch": "clearline"}
        self._created = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def metadata(self, sha256: str, seconds: float, channels: int) -> Json:
        return {
            "transaction_key": "deprecated",
            "request_id": self.request_id,
            "sha256": sha256,
            "created": self._created,
            "duration": seconds,
            "channels": channels,
            "models": [self.model_uuid],
            "model_info": {self.model_uuid: self.model_info},
        }


def unscored(transcript: str = "") -> Json:
    return {"transcript": transcript, "confidence": 0.0, "words": []}


def alternatives(final: Final, wording: Wording) -> list[Json]:
    """The best first. Its words spell its transcript, so a value or a marker is one word."""
    transcript = wording.transcript(final)
    is_match = final.status == "match"
    confidence = final.confidence if is_match else 0.0
    words = [word.model_dump(include={"word", "start", "end", "confidence"}) for word in final.words]
    if not (is_match and transcript == final.text and words):
        start, end = span(final)
        words = (
            [{"word": transcript, "start": start, "end": end, "confidence": confidence}] if transcript else []
        )
    best = {
        "transcript": transcript,
        "confidence": confidence,
        "words": [word | {"punctuated_word": word["word"]} for word in words],
    }
    return [best, *(other | {"words": []} for other in wording.runners_up(final))]


def span(final: Final) -> tuple[float, float]:
    return (final.words[0].start, final.words[-1].end) if final.words else (final.time, final.time)
