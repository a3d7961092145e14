"""Everything that decides a training run of the phone network."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field


class EnglishRecipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    steps: int = Field(300, ge=1)
    batch_seconds: float = Field(160, ge=4, le=2000)
    learning_rate: float = Field(1e-4, gt=0, le=1)
    cooling: float = Field(
        0.7, ge=0, le=1, description="Share of the steps over which the rate falls to zero"
    )
    bfloat16: bool = False
    compiled: bool = False
    start_from: Path | None = None
    seed: int = Field(0, ge=0)
