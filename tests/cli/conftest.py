from typing import NamedTuple

import pytest

from clearline_cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def clearline(capsys):
    """`clearline(*arguments)` runs the command in this process."""

    def run(*arguments):
        status = 0
        try:
            main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run
