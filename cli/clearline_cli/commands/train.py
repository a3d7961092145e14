"""`clearline train`"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from clearline.errors import ClearlineError
from clearline.options import validated
from clearline.outputs import check_file_name, check_outputs
from clearline_cli.flags import Without
from clearline_cli.inputs import corpus_files
from clearline_lab.classic.recipe import ClassicRecipe
from clearline_lab.english.recipe import SHARED, EnglishRecipe
from clearline_lab.neural.recipe import NeuralRecipe

Recipe = ClassicRecipe | NeuralRecipe | EnglishRecipe


def command(
    corpora: Annotated[list[Path], typer.Argument(help="JSONL manifests, or folders with a folder per word")],
    out: Annotated[Path, typer.Option(help="The model file to write")],
    neural: NeuralRecipe,
    classic: Annotated[ClassicRecipe, Without("seed")],
    english: Annotated[EnglishRecipe, Without(*SHARED)],
    model: Annotated[
        Literal["classic", "neural", "english"], typer.Option(help="The kind of model")
    ] = "classic",
    words: Annotated[
        str, typer.Option(help="The vocabulary; other words train the filler  [default: all]")
    ] = "",
    noise: Annotated[Path | None, typer.Option(help="A folder with a folder of recordings per noise")] = None,
    share: Annotated[
        list[float] | None, typer.Option(help="neural, english: each corpus's share of the draws")
    ] = None,
    hold_out: Annotated[bool, typer.Option(help="Keep 8 % of speakers to calibrate confidence")] = True,
) -> None:
    """Train a whole-word model, or adapt english to your calls. A stopped network resumes where it was."""
    from clearline_lab.training import train

    check_file_name(out, "--out")
    given: dict[str, Recipe] = {"classic": classic, "neural": neural, "english": english}
    recipe = _recipe(model, given, words)
    check_outputs([out], [*corpus_files(corpora), noise, neural.start_from, english.whisper])
    console = Console(stderr=True)
    with Progress(*Progress.get_default_columns(), TimeElapsedColumn(), console=console) as bar:
        calibrated = train(corpora, out, recipe, words, noise, share, hold_out, _reporter(bar))
    uncalibrated = (
        "it keeps its earlier calibration" if model == "english" else "its confidence is not calibrated"
    )
    print(f"Wrote {out}" + ("" if calibrated else f"; too few held-out speakers, so {uncalibrated}"))
    if model != "english" and not words and not neural.start_from:
        print("It will take any speech for its own words, unless you add other speech and give --words.")


def _recipe(model: str, given: dict[str, Recipe], words: str) -> Recipe:
    """The chosen kind's recipe. It takes the flags that it shares with others, and refuses theirs."""
    kind, values = type(given[model]), {}
    for owner, recipe in given.items():
        for name, value in recipe.model_dump(exclude_unset=True).items():
            if name in kind.model_fields:
                values[name] = value
            elif value != type(recipe).model_fields[name].default:
                raise ClearlineError("bad-option", f"--{name.replace('_', '-')} needs --model {owner}")
    if model == "english" and words:
        raise ClearlineError("bad-option", "english hears any word: leave out --words")
    return validated(kind, values)


def _reporter(bar: Progress) -> Callable[[str, float], None]:
    task, logged = bar.add_task("Starting", total=1), -1

    def report(doing: str, done: float) -> None:
        nonlocal logged
        bar.update(task, description=doing, completed=done)
        if not bar.console.is_terminal and int(100 * done) > logged:
            logged = int(100 * done)
            bar.console.print(f"{logged:3} % {doing}", markup=False)

    return report
