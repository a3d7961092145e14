"""Options for training a classic model."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from clearline.frontend.cepstra import CepstraSettings
from clearline.frontend.mel import MelSettings
from clearline.units import RATE


class ClassicRecipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    states: int = Field(14, ge=2, le=40, description="States in a word")
    gaussians: int = Field(8, ge=1, le=64, description="Gaussians in a word state")
    silence_states: int = Field(12, ge=1, le=16, description="States of silence")
    silence_gaussians: int = Field(8, ge=1, le=64, description="Gaussians in a silence state")
    window_ms: int = Field(25, ge=16, le=32, description="Length of a frame")
    step_ms: int = Field(10, ge=8, le=20, description="Time from one frame to the next")
    bands: int = Field(23, ge=12, le=32, description="Mel filters")
    cepstra: int = Field(13, ge=5, le=24, description="Cepstra, counting C0; each also has a delta")
    copies: int = Field(
        2, ge=1, le=20, description="Times that each recording is used, spliced and varied anew"
    )
    mmi_passes: int = Field(3, ge=0, le=20, description="Passes of discriminative training")
    detector_minutes: float = Field(
        150, gt=0, le=600, description="Damaged speech to train the noise detector on"
    )
    seed: int = Field(0, ge=0, description="Seed for every random choice")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.step_ms > self.window_ms or self.cepstra > self.bands:
            raise ValueError("step_ms may not exceed window_ms, nor cepstra bands")
        return self

    @property
    def mel_settings(self) -> MelSettings:
        return MelSettings(self.bands, self.window_ms * RATE // 1000, self.step_ms * RATE // 1000)

    @property
    def cepstra_settings(self) -> CepstraSettings:
        return CepstraSettings(self.cepstra)
