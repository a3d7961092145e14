"""A real `clearline serve` in a child process, for demos, benchmarks and tests."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Self, cast

from clearline.errors import ClearlineError
from clearline_server.orphans import TIED_TO_STDIN

_HOST = "127.0.0.1"
_START_SECONDS = 600  # the very first start compiles the kernels
_STOP_SECONDS = 10


def free_port() -> int:
    with socket.create_server((_HOST, 0)) as probe:
        port: int = probe.getsockname()[1]
        return port


class ServerProcess:
    """`with ServerProcess("--max-calls", "10") as server:` serves on a free loopback port.

    The settings are the defaults, the flags and `env`; this process's CLEARLINE_ variables are not passed on.
    """

    def __init__(self, *flags: str, env: Mapping[str, str] | None = None) -> None:
        self.port = free_port()
        secure = "s" if "--tls-cert" in flags else ""
        self.http = f"http{secure}://{_HOST}:{self.port}"
        self.ws = f"ws{secure}://{_HOST}:{self.port}"
        self._command = [sys.executable, "-m", "clearline_cli", "serve", "--port", str(self.port), *flags]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("CLEARLINE_")}
        self._env = inherited | dict(env or {}) | {TIED_TO_STDIN: "1"}

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory(prefix="clearline-")
        self._log = Path(self._folder.name) / "server.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                self._command, env=self._env, stdin=subprocess.PIPE, stdout=log, stderr=log
            )
        self.pid = self.process.pid
        try:
            self._wait_until_listening()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        try:
            self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        cast(IO[bytes], self.process.stdin).close()
        self._folder.cleanup()

    def log(self) -> str:
        """Everything that the server has printed."""
        return self._log.read_text(encoding="utf-8", errors="replace")

    def _wait_until_listening(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex((_HOST, self.port)) == 0:
                    return
            time.sleep(0.1)
        last_line = self.log().strip().rpartition("\n")[2]
        raise ClearlineError("server-failed", f"the server did not start: {last_line}")
