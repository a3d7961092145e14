import os
import subprocess
import sys

import pytest

pytest.importorskip("schemathesis")


def test_generated_requests_find_no_fault(server, tmp_path):
    """CLEARLINE_EXAMPLES=500 searches harder."""
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.http}/openapi.json"),
        *("--max-examples", os.environ.get("CLEARLINE_EXAMPLES", "10"), "--seed", "1", "--checks", "all"),
        # That check wants 2xx for whatever fits the schema, but random bytes are not audio.
        *("--exclude-checks", "positive_data_acceptance", "--phases", "coverage,fuzzing"),
        *("--suppress-health-check", "all", "--request-timeout", "60"),
    ]
    env = os.environ | {"NO_PROXY": "*", "no_proxy": "*"}
    run = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr
    assert '"level": "error"' not in server.log()
