"""Compiling grammars beside live calls.

Compiling cannot be cut into slices, so a thread does it. But a busy thread takes the interpreter's lock each
time that the loop lets go of it, which is at every socket and kernel, and keeps it for 5 ms: calls would stop
until the grammar was ready. So the thread stands aside every millisecond, until the loop has made a pass.
"""

import asyncio
import sys
import threading
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

from clearline.answer.preparing import Compiled, already_compiled, compiled, key_of, prepared
from clearline_server.catalogue import Choice

_AT_ONCE = 6
_TURN_SECONDS = 0.001
_LONGEST_WAIT_SECONDS = 0.1  # the loop may have stopped, or be waiting for a lock that the thread holds


class Compiler:
    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Future[Compiled]] = {}
        self._threads = ThreadPoolExecutor(_AT_ONCE)  # its own, or large grammars would hold uploads up

    async def prepare(self, choice: Choice) -> Choice:
        """The choice, carrying its compiled grammar. Calls that want the same new one share the work."""
        question, loop = (choice.options, choice.acoustic.topology), asyncio.get_running_loop()
        if not (found := already_compiled(*question)):
            if (key := key_of(*question)) not in self._running:
                job = self._running[key] = loop.run_in_executor(
                    self._threads, _compile_politely, choice, loop
                )
                # If all who wanted it have hung up, nobody else will collect its error.
                job.add_done_callback(lambda _: self._running.pop(key).cancelled() or job.exception())
            found = await asyncio.shield(self._running[key])
        return choice._replace(options=prepared(*question, found))


def _compile_politely(choice: Choice, loop: asyncio.AbstractEventLoop) -> Compiled:
    due = monotonic() + _TURN_SECONDS

    def give_way(_frame: object, _event: object, _argument: object) -> None:
        nonlocal due
        if monotonic() > due and not loop.is_closed():
            loop.call_soon_threadsafe((passed := threading.Event()).set)
            passed.wait(_LONGEST_WAIT_SECONDS)
            due = monotonic() + _TURN_SECONDS

    before = sys.getprofile()
    sys.setprofile(give_way)  # the one hook that reaches every parser, whoever wrote it
    try:
        return compiled(choice.options, choice.acoustic.topology)
    finally:
        sys.setprofile(before)
