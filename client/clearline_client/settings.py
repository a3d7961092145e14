"""How a client puts audio into packets."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from clearline.call.jitter import DEPTH_SECONDS
from clearline.codecs import CodecName


class Sending(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    codec: CodecName = Field("pcmu", description="How audio is encoded")
    packet_ms: int = Field(20, description="Audio in each packet, from 10 to 60")
    redundancy: int = Field(0, ge=0, le=8, description="Copies of earlier audio in each packet")
    redundancy_step: int = Field(1, ge=1, description="Packets between one copy and the next")
    fast: bool = Field(False, description="Send at once instead of in real time")

    @field_validator("packet_ms")
    @classmethod
    def _check_packet(cls, packet_ms: int) -> int:
        if not 10 <= packet_ms <= 60:
            raise ValueError(f"must be from 10 to 60, not {packet_ms}")
        return packet_ms

    @model_validator(mode="after")
    def _check_reach(self) -> Self:
        if self.redundancy * self.redundancy_step * self.packet_ms > 1000 * DEPTH_SECONDS:
            raise ValueError(
                f"redundancy x redundancy_step x packet_ms may be at most {1000 * DEPTH_SECONDS:g}, "
                "which is how long the server waits for a missing packet"
            )
        return self
