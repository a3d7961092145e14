"""The large model's process: `python -m clearline_large NAME SOCKET SPARE_CORES`, which `Pool` starts."""

import multiprocessing
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

from clearline_large.pool import READY

_BACKLOG = 1024


def main(name: str, address: str, spare: str) -> None:
    # A service manager sends this to every process, and calls that drain still need us.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.nice(10)  # where cores are short, live calls come first
    # The parent reads one line of our output, so what libraries print must go elsewhere.
    report = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # Nothing forks. But otherwise the progress bar's lock has a name, and is reported as a leak at our end.
    multiprocessing.set_start_method("fork")
    threading.Thread(target=_follow_parent, args=(Path(address),), daemon=True).start()
    try:
        from clearline_large.engine import Engine
        from clearline_large.worker import Worker

        worker = Worker(Engine(name, int(spare)))
        Path(address).unlink(missing_ok=True)
        listener = socket.create_server(address, family=socket.AF_UNIX, backlog=_BACKLOG)
    except Exception as error:
        print(str(error).strip().partition("\n")[0] or type(error).__name__, file=report, flush=True)
        return
    threading.Thread(target=worker.accept, args=(listener,), daemon=True).start()
    print(READY, file=report, flush=True)
    worker.run()


def _follow_parent(address: Path) -> None:
    """Our input closes when the parent dies, which then cannot tidy up."""
    os.read(sys.stdin.fileno(), 1)
    with suppress(OSError):
        address.unlink(missing_ok=True)
        address.parent.rmdir()
    os._exit(0)


main(*sys.argv[1:])
