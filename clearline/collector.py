"""Resting Python's garbage collector."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()
_resting, _was_enabled = 0, False


@contextmanager
def no_collection() -> Iterator[None]:
    """For work that builds many lasting objects: collecting among them frees little, and stops every thread.

    Blocks may overlap, in any threads. The last to end puts the collector back as the first found it.
    """
    global _resting, _was_enabled
    with _lock:
        if not _resting:
            _was_enabled = gc.isenabled()
            gc.disable()
        _resting += 1
    try:
        yield
    finally:
        with _lock:
            _resting -= 1
            if not _resting and _was_enabled:
                gc.enable()
