import json
import os
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
import psutil
import pytest

from clearline.errors import ClearlineError
from clearline.sample import SAMPLE_TEXT
from clearline_client import Client
from clearline_server.process import free_port
from tests.server.support import (
    END,
    PATIENCE,
    SPEECH,
    WAV,
    converse,
    dial,
    heard,
    http,
    metric,
    needs,
    rest,
    rtp,
    send,
    silence,
    upload,
    wait_for,
)

CALL = [*rtp(), END]
HAPROXY_CONFIG = Path(__file__).parents[2] / "deploy/haproxy.cfg"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_metrics_count_calls_loss_lag_and_outcomes(server):
    def read():
        return np.array(
            [
                metric(server, "clearline_calls_total", protocol="stream", outcome="completed"),
                metric(server, "clearline_packets_total", fate="lost"),
                metric(server, "clearline_finals_total", status="match"),
                metric(server, "clearline_files_total", outcome="unreadable-audio"),
            ]
        )

    before, beats = read(), metric(server, "clearline_lag_seconds_count")
    with dial(server) as link:
        wait_for(lambda: metric(server, "clearline_lag_seconds_count") > beats)
        assert metric(server, "clearline_in_use", kind="calls") == 1
        send(link, CALL[:147] + CALL[150:])
        rest(link)
    upload(server, WAV, b"junk")
    assert list(read() - before) == [1, 3, 2, 1]


def test_when_the_server_dies_a_client_gets_an_error_and_keeps_its_finals(start_server):
    doomed = start_server()
    with pytest.raises(ClearlineError), Client(doomed.ws).stream(fast=True) as stream:
        stream.send(np.concatenate([SPEECH, silence(3)]))
        stream.next_final()
        doomed.process.kill()
        stream.next_final()
    assert [final.text for final in stream.finals] == [SAMPLE_TEXT]


@needs("openssl")
def test_two_workers_over_tls_share_metrics_survive_a_death_and_drain(start_server, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run(["openssl", *request.split(), *names], check=True, capture_output=True)
    flags = ["--workers", "2", "--drain-seconds", "4", "--tls-cert", str(cert), "--tls-key", str(key)]
    pair, trust = start_server(*flags), ssl.create_default_context(cafile=cert)
    client = httpx.Client(verify=trust, trust_env=False, timeout=PATIENCE, headers={"Connection": "close"})
    wait_for(lambda: pair.log().count('"ready"') == 2)
    workers = [psutil.Process(json.loads(line)["pid"]) for line in pair.log().splitlines()]

    with ExitStack() as stack:

        def dial_worker(other):
            other.suspend()
            try:
                return stack.enter_context(dial(pair, ssl=trust))
            finally:
                other.resume()

        lost, finishing, overstaying = (
            dial_worker(workers[1]),
            dial_worker(workers[0]),
            dial_worker(workers[0]),
        )
        assert metric(pair, "clearline_in_use", client, kind="calls") == 3
        workers[0].suspend()
        time.sleep(1)  # so that it dies with one of the supervisor's pings unanswered
        workers[0].kill()
        assert rest(lost) == []
        wait_for(lambda: pair.log().count('"ready"') == 3)
        assert metric(pair, "clearline_in_use", client, kind="calls") == 2

        pair.process.terminate()
        wait_for(lambda: not is_listening(pair.port))
        send(finishing, CALL)
        assert heard(rest(finishing)) == SAMPLE_TEXT and finishing.close_code == 1000
        assert rest(overstaying) == [] and overstaying.close_code == 1012
    assert pair.process.wait(PATIENCE) == 0
    assert '"level": "error"' not in pair.log()


def test_workers_finish_their_calls_and_exit_when_the_supervisor_is_killed(start_server, tmp_path):
    pair = start_server("--workers", "2", env={"TMPDIR": str(tmp_path)})
    wait_for(lambda: pair.log().count('"ready"') == 2)
    with dial(pair) as call:
        pair.process.kill()
        wait_for(lambda: not is_listening(pair.port))
        send(call, CALL)
        assert heard(rest(call)) == SAMPLE_TEXT
    wait_for(lambda: pair.log().count('"stopped"') == 2)
    assert "Traceback" not in pair.log()


def test_a_demos_server_exits_when_the_program_that_ran_it_has_gone(start_server):
    server = start_server()
    server.process.stdin.close()  # as the kernel does for a process that dies
    assert server.process.wait(PATIENCE) == 0


@contextmanager
def haproxy(replicas, log):
    port = free_port()
    addresses = {f"REPLICA_{i}": f"127.0.0.1:{replica.port}" for i, replica in enumerate(replicas, 1)}
    env = os.environ | addresses | {"FRONT": f"127.0.0.1:{port}"}
    with (
        log.open("w") as file,
        subprocess.Popen(["haproxy", "-f", HAPROXY_CONFIG], env=env, stdout=file) as proxy,
    ):
        try:
            wait_for(lambda: is_listening(port))
            yield SimpleNamespace(http=f"http://127.0.0.1:{port}", ws=f"ws://127.0.0.1:{port}")
        finally:
            proxy.terminate()


@needs("haproxy")
def test_a_replica_drains_behind_haproxy_and_no_call_is_lost(server, start_server, tmp_path):
    leaving = start_server()
    wait_for(lambda: http.get(f"{server.http}/readyz").is_success)
    with haproxy([server, leaving], log := tmp_path / "log") as front, ExitStack() as stack:
        links = [stack.enter_context(dial(front, "/v1/stream?api_key=secret")) for _ in range(6)]
        assert 0 < metric(leaving, "clearline_in_use", kind="calls") < 6
        leaving.process.terminate()
        # Some of these race the port's closing, and the rest come before a health check has noticed.
        links += [stack.enter_context(dial(front)) for _ in range(3)]
        wait_for(lambda: not is_listening(leaving.port))
        links += [stack.enter_context(dial(front)) for _ in range(3)]
        for link in links:
            send(link, CALL)
        assert [heard(rest(link)) for link in links] == [SAMPLE_TEXT] * 12
        assert leaving.process.wait(PATIENCE) == 0
        assert heard(converse(front, CALL)) == SAMPLE_TEXT
        assert upload(front, WAV).json()["results"][0]["text"] == SAMPLE_TEXT
    assert "/v1/stream" in log.read_text() and "secret" not in log.read_text()
    assert '"stopped"' in leaving.log()
