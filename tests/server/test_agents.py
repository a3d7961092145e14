import json
import os
import subprocess
from pathlib import Path

import pytest

from clearline.audio.resampling import resample
from clearline.codecs.pcm import encode_pcm
from tests.server.support import KEY, SPEECH

PYTHON = os.environ.get("AGENTS_PYTHON")


@pytest.mark.skipif(not PYTHON, reason="needs LiveKit and Pipecat: run `make check-agents`")
@pytest.mark.parametrize("framework", ["livekit", "pipecat"])
@pytest.mark.parametrize(("length", "expected"), [(8, "41592608"), (12, "[unclear]")])
def test_an_agent_gets_one_whole_answer(strict, framework, length, expected):
    script = Path(__file__).with_name("agents.py")
    command = [PYTHON, "-I", script, framework, str(strict.port), KEY, f"digits?length={length}"]
    pcm = encode_pcm(resample(SPEECH, 8000, 16000))
    done = subprocess.run(command, input=pcm, capture_output=True, env={}, timeout=300)
    assert done.returncode == 0, done.stderr.decode()
    assert json.loads(done.stdout) == [expected]
