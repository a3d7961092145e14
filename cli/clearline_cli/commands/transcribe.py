import gc
from pathlib import Path
from typing import Annotated

import typer

from clearline.options import Options
from clearline_cli.large import LargeModelFlag, with_large_model
from clearline_cli.output import JsonFlag, print_results
from clearline_lab.executors import Workers


def command(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", readable=False, help="Audio files or captures")
    ],
    options: Options,
    workers: Workers,
    json: JsonFlag = False,
    large_model: LargeModelFlag = "",
) -> None:
    # Loading numba makes many objects and little garbage: collecting as often as usual costs 0.15 s.
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        from clearline_lab.bulk import transcribe_files

        with with_large_model(large_model, workers) as workers:
            print_results(transcribe_files(files, options, workers), json, named=len(files) > 1)
    finally:
        gc.set_threshold(*usual)
