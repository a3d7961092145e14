"""Starting the large model's process, and asking it. Nothing here imports PyTorch."""

import logging
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from clearline.answer.large.interface import Promise, Reply, Request
from clearline.errors import ClearlineError

READY = "ready"
_MOST_REQUESTS = 256  # from one process at a time
_RESTART_SECONDS = 2
# A restart loads what is in the cache: the hub may be down by then, or hold other weights.
_AGAIN = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
# Users of mirrors set these to decades, which overflows the hub client's wait for a connection.
_HUB_WAITS, _LONGEST_WAIT = ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"), 86_400


def environment(again: bool) -> dict[str, str]:
    endless = (name for name in _HUB_WAITS if int(os.getenv(name) or 0) > _LONGEST_WAIT)
    own = dict.fromkeys(endless, str(_LONGEST_WAIT)) | {"OPENBLAS_NUM_THREADS": "1"}
    return {**os.environ, **own, **(_AGAIN if again else {})}


class PoolClient:
    """Each request has a connection of its own, so that closing it withdraws the request."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._threads = ThreadPoolExecutor(_MOST_REQUESTS, "large-model")
        self._room = threading.Semaphore(_MOST_REQUESTS)

    def submit(self, request: Request) -> Promise:
        if self._room.acquire(blocking=False):
            return self._threads.submit(self._exchange, request, time.monotonic() + request.patience)
        refused: Promise = Promise()
        refused.set_result(None)
        return refused

    def _exchange(self, request: Request, deadline: float) -> Reply | None:
        try:
            with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as replies:
                link.settimeout(request.patience)
                link.connect(self.address)
                link.sendall(pickle.dumps(request))
                link.settimeout(max(deadline - time.monotonic(), 0.001))
                reply: Reply = pickle.load(replies)
                return reply
        except OSError, EOFError, pickle.UnpicklingError:
            return None
        finally:
            self._room.release()


class Pool:
    """`with Pool(name) as pool:` loads the model, and starts its process again whenever it dies.

    Its socket is in a folder that only this user can enter. `spare` cores are left to other work.
    """

    def __init__(self, name: str, spare: int = 0) -> None:
        if not (find_spec("torch") and find_spec("transformers")):
            how = 'in the Clearline checkout, pip install ".[large]"'
            raise ClearlineError("missing-extra", f"a large model needs PyTorch and transformers: {how}")
        self._name, self._spare = os.path.expanduser(name), spare  # noqa: PTH111
        if name.startswith((".", "/", "~")) and not Path(self._name).is_dir():
            raise ClearlineError(
                "bad-model", f"cannot load the large model {name!r}: there is no such folder"
            )
        self._closed, self._changing = threading.Event(), threading.Lock()

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory(prefix="clearline-large-")
        self.address = str(Path(self._folder.name) / "socket")
        self._start(again=False)
        try:
            assert self.process.stdout
            if (report := self.process.stdout.readline().strip()) != READY:
                cause = report or "its process died; it may have run out of memory"
                raise ClearlineError("bad-model", f"cannot load the large model {self._name!r}: {cause}")
        except BaseException:
            self.__exit__()
            raise
        threading.Thread(target=self._keep, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changing:
            self._closed.set()
            self._stop()
        self._folder.cleanup()

    def _start(self, again: bool) -> None:
        # A group of its own spares it the Ctrl-C that starts a drain. It ends when its input closes.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "clearline_large", self._name, self.address, str(self._spare)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            process_group=0,
            env=environment(again),
        )

    def _stop(self) -> None:
        with self.process:
            self.process.kill()

    def _keep(self) -> None:
        while self.process.wait() is not None and not self._closed.wait(_RESTART_SECONDS):
            with self._changing:
                if not self._closed.is_set():
                    logging.getLogger("clearline").warning("large-model-died")
                    self._stop()
                    self._start(again=True)
