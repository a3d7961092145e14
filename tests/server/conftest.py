from pathlib import Path

import pytest

import clearline
from clearline_server.process import ServerProcess
from tests.server.receiver import Receiver
from tests.server.support import KEY, TWILIO_TOKEN, wait_until_idle


@pytest.fixture(scope="session")
def model_path():
    return Path(clearline.__file__).parent / "models/classic.safetensors"


@pytest.fixture(scope="session")
def receiver():
    """Where the strict server's webhook points."""
    with Receiver() as running:
        yield running


@pytest.fixture(scope="session")
def _strict_process(model_path, receiver):
    flags = "--max-calls 4 --max-udp-ports 1 --max-uploads 1 --max-upload-mb 4 --max-message-kb 16"
    env = {
        "CLEARLINE_API_KEY": f"other-key, {KEY}",
        "CLEARLINE_ALLOW_ORIGIN": "https://friend.example/",
        "CLEARLINE_LOAD": f"mine={model_path}",
        "CLEARLINE_MAX_CALLS": "100",  # the flag wins
        "CLEARLINE_TWILIO_TOKEN": TWILIO_TOKEN,
        "CLEARLINE_WEBHOOK": receiver.url,
        "CLEARLINE_MAX_FILES": "5",
        "CLEARLINE_MAX_AUDIO_SECONDS": "200",
        "CLEARLINE_MAX_REQUEST_SECONDS": "500",
    }
    with ServerProcess(*flags.split(), env=env) as running:
        yield running


@pytest.fixture
def strict(_strict_process):
    """A server with keys and small limits, and nothing open on it."""
    wait_until_idle(_strict_process)
    return _strict_process
