import os
import socket
from itertools import count, islice
from operator import call

import pytest

from clearline.errors import ClearlineError
from clearline_lab import executors
from clearline_lab.executors import Workers


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_keep_their_order_and_tasks_are_drawn_lazily(jobs):
    assert list(islice(Workers(jobs=jobs).map(hex, count()), 40)) == list(map(hex, range(40)))


def test_tasks_go_to_other_processes_unless_there_is_only_one():
    assert os.getpid() not in list(Workers(jobs=2).map(call, [os.getpid] * 2))
    assert list(Workers(jobs=2).map(call, [os.getpid])) == [os.getpid()]


def test_a_dead_process_is_one_line():
    with pytest.raises(ClearlineError, match="worker process died"):
        list(Workers(jobs=2).map(os._exit, [1, 1]))


def test_a_missing_scheduler_is_one_line(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ClearlineError, match="no Dask scheduler at"):
            list(Workers(cluster=f"tcp://127.0.0.1:{deaf.getsockname()[1]}").map(hex, [1]))
