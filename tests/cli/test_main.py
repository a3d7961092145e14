import subprocess
import sys

import pytest

from clearline.sample import SAMPLE_PATH
from clearline_cli.main import COMMANDS


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "clearline_cli", *arguments]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in trace.splitlines()}


def test_help_loads_no_library():
    modules = imported_by("--help")
    assert "clearline_cli.main" in modules
    assert not modules & {"numpy", "pydantic", "typer", "rich"}


def test_one_file_loads_nothing_that_it_does_not_need():
    modules = imported_by("transcribe", str(SAMPLE_PATH))
    assert "clearline.recognizer" in modules
    assert not modules & {"scipy.signal", "torch", "matplotlib", "fastapi", "httpx", "distributed"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_listed_command_has_help(clearline, name):
    assert f"  {name} " in clearline().out
    status, out, _ = clearline(name, "--help")
    assert status == 0
    assert out.startswith(f"Usage: clearline {name}")


def test_an_unknown_command_lists_the_real_ones(clearline):
    status, _, err = clearline("transcrbe")
    assert status == 2
    assert "'transcrbe'" in err and "transcribe" in err
