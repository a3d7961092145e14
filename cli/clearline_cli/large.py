"""`--large-model`, for commands that recognise in their own process."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from clearline.errors import ClearlineError
from clearline_lab.executors import Workers

LargeModelFlag = Annotated[
    str,
    typer.Option(
        envvar="CLEARLINE_LARGE_MODEL",
        metavar="NAME_OR_FOLDER",
        show_default=False,
        help="A CTC model that dictates and gives second opinions",
    ),
]


@contextmanager
def with_large_model(name: str, workers: Workers) -> Iterator[Workers]:
    """The large model takes every core, so one process is enough to feed it."""
    if not name:
        yield workers
        return
    if workers.cluster:
        raise ClearlineError(
            "bad-option", "--large-model runs on this machine, so it cannot go with --cluster"
        )
    from clearline_large import large_model

    with large_model(name):
        yield Workers(jobs=1)
