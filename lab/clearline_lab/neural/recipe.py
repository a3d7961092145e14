"""Everything that decides a neural training run."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from clearline.acoustic.neural.network import FRAMES_A_STEP
from clearline.frontend.mel import MelSettings

MEL = MelSettings(bands=32, low_hz=80.0, high_hz=3900.0)
STEP = FRAMES_A_STEP * MEL.hop
WORD_STATES = 3


class NeuralRecipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    steps: int = Field(3000, ge=1, description="neural, english (200): training steps")
    batch: int = Field(16, ge=1, le=1024, description="neural: strings a step, in pairs of the same speech")
    string_seconds: float = Field(6.4, ge=2, le=60, description="neural: length of a training string")
    width: int = Field(128, ge=8, le=1024, description="neural: channels of each block")
    blocks: int = Field(7, ge=1, le=7, description="neural: blocks; each after the first looks 40 ms ahead")
    learning_rate: float = Field(0.004, gt=0, le=1, description="neural, english (0.0001): peak rate")
    bfloat16: bool = Field(False, description="neural, english: faster on a CPU that has it, else slower")
    start_from: Path | None = Field(None, description="neural, english: go on from this model")
    seed: int = Field(0, ge=0, description="Seed of every random choice")
