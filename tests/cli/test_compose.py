"""docker-compose.yml, checked without a Docker engine."""

import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from clearline.sample import SAMPLE_TEXT
from clearline_server.process import free_port

ROOT = Path(__file__).parents[2]


def test_compose_accepts_the_file_and_publishes_to_loopback_only():
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose")
    config = subprocess.run(["docker-compose", "config", "--format", "json"], cwd=ROOT, capture_output=True)
    assert (config.returncode, config.stderr) == (0, b"")
    services = json.loads(config.stdout)["services"]
    assert set(services) == {"server", "channel", "client"}
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {
        "127.0.0.1"
    }


def test_the_three_commands_and_their_health_checks_work_as_local_processes():
    dockerfile = (ROOT / "Dockerfile").read_text()
    sample, copied_to = re.search(r"^COPY (\S+\.wav) (\S+)$", dockerfile, re.M).groups()
    local = {"8000": str(free_port()), "8001": str(free_port()), copied_to: str(ROOT / sample)}
    local |= {"0.0.0.0": "127.0.0.1", "//server:": "//127.0.0.1:", "//channel:": "//127.0.0.1:"}
    local |= {"python": sys.executable}

    def here(words):
        return [
            re.sub("|".join(map(re.escape, local)), lambda found: local[found[0]], word) for word in words
        ]

    def command(service):
        return [sys.executable, "-m", "clearline_cli", *here(service["command"].split())]

    def start(service, health_check):
        process = stack.enter_context(subprocess.Popen(command(service), stdout=subprocess.PIPE, text=True))
        stack.callback(process.terminate)
        while subprocess.run(here(health_check), capture_output=True).returncode:
            assert process.poll() is None
            time.sleep(1)
        return process

    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    with ExitStack() as stack:
        start(services["server"], json.loads(re.search(r"^ +CMD (.*)$", dockerfile, re.M)[1]))
        channel = start(services["channel"], services["channel"]["healthcheck"]["test"][1:])
        client = subprocess.run(command(services["client"]), capture_output=True, text=True, check=True)
        assert SAMPLE_TEXT in client.stdout
        page = httpx.get(*here(["http://0.0.0.0:8000/"]), trust_env=False)
        assert page.raise_for_status().headers["content-type"].startswith("text/html")
        channel.terminate()
        assert re.search(r"[1-9]\d* lost", channel.stdout.read())
