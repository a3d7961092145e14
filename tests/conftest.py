import os
import shutil
import subprocess
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from clearline.audio.files import read_audio
from clearline_server.process import ServerProcess

SHARED = Path(os.environ.get("CLEARLINE_CORPUS", Path(__file__).resolve().parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real speech, noise and sample formats, which is not part of the project."""
    if not (SHARED / "speech").is_dir():
        pytest.skip("needs the real-speech corpus: set CLEARLINE_CORPUS to its folder")
    return SHARED


@pytest.fixture(scope="session")
def say():
    """`say(text, voice)` gives synthesised speech at 8 kHz."""
    if not shutil.which("flite"):
        pytest.skip("needs flite, to synthesise speech")

    @cache
    def speech(text, voice="rms"):
        command = ["flite", "-voice", voice, "-t", text, "-o", "/dev/stdout"]
        return read_audio(subprocess.run(command, capture_output=True, check=True).stdout)

    return speech


@pytest.fixture(scope="session")
def server():
    """A real server process with default settings, shared by all tests: .http, .ws, .port, .pid, .log()."""
    with ServerProcess() as running:
        yield running


@pytest.fixture
def start_server():
    """`start_server(*flags, env=None)` gives a server of the test's own, which stops with the test."""
    with ExitStack() as stack:
        yield lambda *flags, env=None: stack.enter_context(ServerProcess(*flags, env=env))
