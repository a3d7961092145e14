from pathlib import Path
from typing import Annotated, Literal

import typer
from pydantic import BaseModel, Field

Part = Literal[
    "sphinx",
    "python",
    "command",
    "server",
    "grammars",
    "neighbours",
    "recognition",
    "channel",
    "proxy",
    "lab",
]


class Choices(BaseModel):
    only: list[Part] = Field([], description="Measure only this part; repeatable")
    quick: bool = Field(False, description="Tiny sizes, to see that it runs; the figures mean little")
    format: Literal["table", "markdown", "json"] = Field("table", description="What to print")
    tidigits: Path | None = Field(None, description="PocketSphinx's digit model, in place of its general one")


def command(
    choices: Choices,
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", help="Audio to use")] = None,
) -> None:
    """Measure speed, latency and memory, on the given audio or the bundled sample, in a few minutes."""
    from clearline_lab.bench.material import Material
    from clearline_lab.bench.measuring import QUICK, Sizes
    from clearline_lab.bench.run import run_benchmark

    sizes = QUICK if choices.quick else Sizes()
    benchmark = run_benchmark(Material(files or ()), sizes, choices.only, choices.tidigits)
    if choices.format == "json":
        print(benchmark.model_dump_json(indent=2))
        return
    print(f"{benchmark.machine}.")
    for caption, table in benchmark.tables():
        print(f"\n{caption}\n\n{table.markdown() if choices.format == 'markdown' else table}")
