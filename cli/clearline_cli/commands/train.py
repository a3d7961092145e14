"""`clearline train`"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from clearline.errors import ClearlineError
from clearline.outputs import check_file_name, check_outputs
from clearline_cli.flags import Without
from clearline_cli.inputs import corpus_files
from clearline_lab.classic.recipe import ClassicRecipe
from clearline_lab.neural.recipe import NeuralRecipe


def command(
    corpora: Annotated[list[Path], typer.Argument(help="JSONL manifests, or folders with a folder per word")],
    out: Annotated[Path, typer.Option(help="The model file to write")],
    neural: NeuralRecipe,
    classic: Annotated[ClassicRecipe, Without("seed")],
    model: Annotated[Literal["classic", "neural"], typer.Option(help="The kind of model")] = "classic",
    words: Annotated[
        str, typer.Option(help="The vocabulary; other words train the filler  [default: all]")
    ] = "",
    noise: Annotated[Path | None, typer.Option(help="A folder with a folder of recordings per noise")] = None,
    share: Annotated[
        list[float] | None, typer.Option(help="neural: each corpus's share of the draws")
    ] = None,
    hold_out: Annotated[bool, typer.Option(help="Keep 8 % of speakers to calibrate confidence")] = True,
) -> None:
    """Train a model for any vocabulary. A stopped neural run resumes from its last hundredth step."""
    from clearline_lab.training import train

    check_file_name(out, "--out")
    other, unused = ("neural", neural) if model == "classic" else ("classic", classic)
    if given := unused.model_dump(exclude={"seed"}, exclude_defaults=True):
        raise ClearlineError("bad-option", f"--{min(given).replace('_', '-')} needs --model {other}")
    recipe = neural if model == "neural" else classic.model_copy(update={"seed": neural.seed})
    check_outputs([out], [*corpus_files(corpora), noise, neural.start_from])
    console = Console(stderr=True)
    with Progress(*Progress.get_default_columns(), TimeElapsedColumn(), console=console) as bar:
        calibrated = train(corpora, out, recipe, words, noise, share, hold_out, _reporter(bar))
    print(f"Wrote {out}" + ("" if calibrated else "; too few held-out speakers to calibrate its confidence"))
    if not words and not neural.start_from:
        print("It will take any speech for its own words, unless you add other speech and give --words.")


def _reporter(bar: Progress) -> Callable[[str, float], None]:
    task, logged = bar.add_task("Starting", total=1), -1

    def report(doing: str, done: float) -> None:
        nonlocal logged
        bar.update(task, description=doing, completed=done)
        if not bar.console.is_terminal and int(100 * done) > logged:
            logged = int(100 * done)
            bar.console.print(f"{logged:3} % {doing}", markup=False)

    return report
