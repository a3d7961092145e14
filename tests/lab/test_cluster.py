"""A real Dask scheduler and two worker processes, on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from clearline.options import Options
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline.transcription import transcribe_audio
from clearline_channel import LinkSettings
from clearline_lab import bulk
from clearline_lab.corpus import Utterance
from clearline_lab.evaluation.engines.engine import InProcess
from clearline_lab.evaluation.plan import plan_conditions, plan_methods
from clearline_lab.evaluation.run import evaluate
from clearline_lab.executors import Workers

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster():
    """The scheduler's address, and the workers, which nothing restarts."""
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as local:
        command = [sys.executable, "-m", "dask", "worker", local.scheduler_address, "--nthreads", "1"]
        command += [
            "--host",
            "127.0.0.1",
            "--no-nanny",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        workers = [subprocess.Popen(command) for _ in range(2)]
        try:
            local.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_killing_one_of_two_workers_changes_no_result(cluster, tmp_path, monkeypatch):
    address, workers = cluster
    monkeypatch.setattr("clearline_lab.evaluation.run.BATCH_FILES", 1)
    monkeypatch.setattr(bulk, "BATCH_FILES", 1)

    class DiesOnce(InProcess):
        def hear(self, audio, options, health):
            with suppress(FileExistsError):
                (tmp_path / "died").mkdir()
                os.kill(os.getpid(), signal.SIGKILL)
            return transcribe_audio(audio, options)

    corpus = [Utterance(SAMPLE_PATH, tuple(SAMPLE_TEXT.split()), str(n)) for n in range(6)]
    plan = corpus, plan_conditions(LinkSettings(loss=0.5, burst=4), [], [])
    on_cluster = evaluate(*plan, plan_methods(Options(), [], [DiesOnce()]), Workers(cluster=address))
    assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}
    assert on_cluster.results == evaluate(*plan, plan_methods(Options(), []), Workers(jobs=1)).results

    files = [SAMPLE_PATH, tmp_path / "missing.wav", SAMPLE_PATH]
    first, missing, last = bulk.transcribe_files(files, Options(), Workers(cluster=address))
    assert (first.text, missing.error.code, last.text) == (SAMPLE_TEXT, "unreadable-file", SAMPLE_TEXT)
