"""Any recogniser, as a Python function from samples to text."""

import asyncio
import inspect
import os
import pkgutil
import runpy
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from threading import Thread
from typing import Any, SupportsFloat

from clearline.audio.files import within_full_scale
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.units import Audio
from clearline_lab.evaluation.engines.engine import Health, Outcome, Reply
from clearline_lab.evaluation.engines.retrying import DEFAULT_TIMEOUT, FAULT, RetryingEngine


class Function(RetryingEngine):
    """`function(samples)` takes floats at 8 kHz, and gives text, or text and a confidence from 0 to 1.

    It is given the grammar too if it has a parameter of that name. It may be named as `file.py:function` or
    `module:function`, and each worker then loads it once.
    """

    calls_at_once = 1

    def __init__(self, function: Callable[..., Any] | str, timeout: float = DEFAULT_TIMEOUT) -> None:
        name = function if isinstance(function, str) else getattr(function, "__name__", "function")
        super().__init__(f"python={name}", timeout)
        self._given = function
        self._takes_grammar = "grammar" in inspect.signature(self._function).parameters
        source = inspect.getmodule(self._function)
        file = name.rpartition(":")[0] if ".py:" in name else getattr(source, "__file__", None)
        self.file = Path(file) if file else None

    @property
    def _function(self) -> Callable[..., Any]:
        return _load(self._given) if isinstance(self._given, str) else self._given

    def hear(self, audio: Sequence[Audio], options: Options, health: Health) -> Sequence[Outcome]:
        with redirect_stdout(sys.stderr):  # what it prints must not get into `--json`
            return super().hear(audio, options, health)

    async def ask(self, audio: Audio, options: Options) -> Reply:
        function, keywords = self._function, {"grammar": options.grammar} if self._takes_grammar else {}
        future: Future[Reply] = Future()
        future.set_running_or_notify_cancel()

        def call() -> None:
            try:
                # A copy, as every engine must hear the same audio.
                future.set_result(_reply(function(within_full_scale(audio.samples).copy(), **keywords)))
            except (Exception, SystemExit) as error:
                future.set_exception(ClearlineError(FAULT, f"{type(error).__name__}: {error}"))

        # A daemon, unlike a pool's thread, lets the program end while a call still hangs.
        Thread(target=call, daemon=True).start()
        return await asyncio.wrap_future(future)


def _reply(returned: object) -> Reply:
    match returned:
        case str(text) | (str(text), None):
            return Reply(text)
        case (str(text), SupportsFloat() as confidence) if 0 <= float(confidence) <= 1:
            return Reply(text, float(confidence))
    kind = type(returned).__name__  # its content may be the caller's words
    raise TypeError(f"it must return text, or text and a confidence from 0 to 1, not this {kind}")


@cache
def _load(name: str) -> Callable[..., Any]:
    source, _, attribute = name.rpartition(":")
    if not source:
        raise ClearlineError("bad-option", f"python={name} is not like python=file.py:function")
    is_file = source.endswith(".py")
    sys.path.append(os.path.dirname(source) if is_file else "")  # noqa: PTH120 (its neighbours)
    try:
        with redirect_stdout(sys.stderr):
            function: Callable[..., Any] = (
                runpy.run_path(source)[attribute] if is_file else pkgutil.resolve_name(name)
            )
        inspect.signature(function)
    except (Exception, SystemExit) as error:  # a script's own exit(0) would pass the build
        cause = f"{type(error).__name__}: {error}"
        raise ClearlineError("bad-option", f"cannot load python={name}: {cause}") from None
    return function
