import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from clearline_server.process import ServerProcess

SHARED = Path(os.environ.get("CLEARLINE_CORPUS", Path(__file__).resolve().parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real speech, noise and sample formats, which is not part of the project."""
    if not (SHARED / "speech").is_dir():
        pytest.skip("needs the real-speech corpus: set CLEARLINE_CORPUS to its folder")
    return SHARED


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
