from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from clearline.outputs import check_outputs
from clearline_cli.flags import Without
from clearline_cli.inputs import corpus_files, model_file
from clearline_lab.executors import Workers

_EXPERIMENTS = "bursts, gunfire, histograms, floor, rate-by-sinr, pmc or declick"


def command(
    *,
    corpus: Annotated[list[Path], typer.Argument(metavar="CORPUS...", help="Digit strings to test on")],
    out: Annotated[Path, typer.Option(help="A folder for the charts and tables")],
    shots: Annotated[Path, typer.Option(help="A recording of gunfire, or a folder of them, to test in")],
    train_shots: Annotated[
        Path | None, typer.Option(help="Other gunfire, for PMC and matched training  [default: --shots]")
    ] = None,
    train: Annotated[
        list[Path] | None, typer.Option(help="Speech for matched training, left out without it; repeatable")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"{_EXPERIMENTS}; repeatable")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Use this many strings of each corpus")] = None,
    model: Annotated[str, typer.Option(help="classic, or a model file of that kind")] = "classic",
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same damage")] = 0,
    workers: Annotated[Workers, Without("cluster")],
) -> None:
    """Repeat the experiments of Ding, and of Vaseghi and Milner. Tables give word accuracy in per cent."""
    from clearline_channel.sources import load_recording
    from clearline_lab.classic.loading import load_classic
    from clearline_lab.corpus import read_corpus
    from clearline_lab.extras import require
    from clearline_lab.papers.run import run
    from clearline_lab.papers.study import Study

    # What would stop a later experiment is found now.
    require("matplotlib", "report")
    load_recording(shots)
    inputs = [*corpus_files([*corpus, *(train or [])]), shots, train_shots, model_file(model)]
    check_outputs([out, *out.glob("*.md"), *out.glob("*.svg")], inputs)
    with TemporaryDirectory() as scratch:
        study = Study(
            model=model,
            parameters=load_classic(model).parameters,
            corpus=[utterance for path in corpus for utterance in read_corpus([path])[:limit]],
            shots=shots,
            training=read_corpus(train or []),
            training_shots=load_recording(train_shots or shots),
            workers=workers,
            seed=seed,
            scratch=Path(scratch),
        )
        for finding in run(study, only or [], out):
            print(finding.title, finding.table, sep="\n\n", end="\n\n", flush=True)
