"""Stopping when the process that started this one has died, as after `kill -9`, and so cannot say so."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable

# Set by a program that runs a server, and holds its standard input open.
TIED_TO_STDIN = "_CLEARLINE_TIED_TO_STDIN"


def follow_supervisor() -> None:
    if supervisor := multiprocessing.parent_process():
        _stop_after(supervisor.join)


def follow_launcher() -> None:
    if TIED_TO_STDIN in os.environ:
        _stop_after(lambda: os.read(sys.stdin.fileno(), 1))


def _stop_after(wait: Callable[[], object]) -> None:
    def watch() -> None:
        wait()
        os.kill(os.getpid(), signal.SIGTERM)  # the port closes at once, and the calls finish

    threading.Thread(target=watch, daemon=True).start()
