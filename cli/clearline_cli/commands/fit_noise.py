from pathlib import Path
from typing import Annotated

import typer
from pydantic import BaseModel, ConfigDict, Field

from clearline.outputs import check_file_name, check_outputs
from clearline_cli.inputs import model_file


class Occurrence(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    noise_rate: float = Field(
        0.2, ge=0.02, le=0.9, description="Share of the time that the noise sounds on calls"
    )
    sinr_db: float = Field(-10, ge=-30, le=30, description="Signal to impulsive noise ratio on calls")


def command(
    recording: Annotated[Path, typer.Argument(help="The noise without speech: a file, or a folder of them")],
    out: Annotated[Path, typer.Option(help="The model file to write")],
    occurrence: Occurrence,
    model: Annotated[str, typer.Option(help="classic, or a model file of that kind")] = "classic",
) -> None:
    """Copy a classic model, with the noise model of compensation=pmc fitted to your own noise."""
    from clearline_channel.sources import load_recording
    from clearline_lab.classic.loading import load_classic
    from clearline_lab.classic.noise_model import with_noise

    check_file_name(out, "--out")
    check_outputs([out], [recording, model_file(model)])
    parameters = load_classic(model).parameters
    with_noise(
        parameters, load_recording(recording), occurrence.noise_rate, occurrence.sinr_db
    ).to_file().write(out)
    print(f"Wrote {out}; use it with --model and --compensation pmc")
