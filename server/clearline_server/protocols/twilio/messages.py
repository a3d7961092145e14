"""What Twilio sends, and where its audio lies in time."""

from typing import Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from clearline.units import RATE

_LEAST_GAP = 15 * RATE // 1000  # timestamps waver by less, and a packet lasts longer
_LARGEST_NUMBER = 1 << 40


class MediaFormat(BaseModel):
    encoding: Literal["audio/x-mulaw"] = "audio/x-mulaw"
    rate: int = Field(RATE, alias="sampleRate", ge=RATE, le=RATE)
    channels: int = Field(1, ge=1, le=1)


class CallIds(BaseModel):
    accountSid: str = Field("", max_length=100)
    callSid: str = Field("", max_length=100)
    streamSid: str = Field("", max_length=100)


class Start(CallIds):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    tracks: list[str] = []
    parameters: dict[str, str] = Field({}, alias="customParameters")
    format: MediaFormat = Field(MediaFormat(), alias="mediaFormat")

    @property
    def track(self) -> str:
        """The caller's, unless only the other was asked for."""
        return "outbound" if self.tracks == ["outbound"] else "inbound"


class Media(BaseModel):
    track: str = "inbound"
    chunk: int | None = Field(None, ge=0, le=_LARGEST_NUMBER)
    timestamp: int | None = Field(None, ge=0, le=_LARGEST_NUMBER)
    payload: Base64Bytes


class Dtmf(BaseModel):
    digit: str


class Clock:
    """Twilio discards audio under congestion. A jump in either of its counts is taken as that loss."""

    def __init__(self, trusts_chunks: bool) -> None:
        self._trusts_chunks = trusts_chunks
        self._next: int | None = None
        self._chunk: int | None = None

    def place(self, media: Media) -> int:
        """The number of the payload's first sample."""
        stamped = (media.timestamp or 0) * RATE // 1000
        at = stamped if self._next is None else self._next
        if self._trusts_chunks and media.chunk is not None and self._chunk is not None:
            at += max(media.chunk - self._chunk - 1, 0) * len(media.payload)
        if stamped - at >= _LEAST_GAP:
            at = stamped
        self._next, self._chunk = at + len(media.payload), media.chunk
        return at
