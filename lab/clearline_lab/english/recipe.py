"""Everything that decides a training run of the phone network."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

# The command line takes these from the neural recipe's flags.
SHARED = ("steps", "learning_rate", "bfloat16", "start_from", "seed")


class EnglishRecipe(BaseModel):
    """The defaults adapt the bundled model to a few of a user's own calls."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    steps: int = Field(200, ge=1)
    learning_rate: float = Field(1e-4, gt=0, le=1)
    bfloat16: bool = False
    start_from: Path | None = None
    seed: int = Field(0, ge=0)
    batch_seconds: float = Field(80, ge=4, le=2000, description="english: audio in one step")
    cooling: float = Field(0.7, ge=0, le=1, description="english: share of the steps in which the rate falls")
    kept: float = Field(0.5, ge=0, lt=1, description="english: share of the starting weights mixed back in")
    whisper: Path | None = Field(None, description="english: start afresh from whisper-tiny.en's weights")
    dropout: float = Field(0, ge=0, lt=1, description="english: keeps a long run from learning by heart")
    agreement: float = Field(0, ge=0, description="english: weight of two masked views' disagreement")
    device: Literal["cpu", "cuda"] = Field("cpu", description="english: where to train")
    workers: int = Field(1, ge=1, le=256, description="english: processes that prepare batches")
    compiled: bool = Field(False, description="english: faster on long runs; needs a C++ compiler")
    pronunciations: str = Field("", description="english: for words of the transcripts")
