"""Engines that can fail: a time limit on each recording, a few more tries, and an end to trying."""

import asyncio
from abc import abstractmethod
from collections.abc import Sequence

from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.results import Final
from clearline.units import RATE, Audio
from clearline_lab.evaluation.engines.engine import Engine, Health, Outcome, Reply

DEFAULT_TIMEOUT = 15.0
WAITS = (0.5, 2.0)  # seconds before each further try
UNREACHABLE, FAULT, REFUSED = "unreachable", "engine-fault", "engine-refused"
_FAILURES_UNTIL_DOWN = 4
_LONGEST_MESSAGE = 300


class RetryingEngine(Engine):
    calls_at_once = 4  # for each worker

    def __init__(self, address: str, timeout: float, key: str = "") -> None:
        self.address, self.timeout, self.key = address, timeout, key

    @abstractmethod
    async def ask(self, audio: Audio, options: Options) -> list[Final] | Reply:
        """One try. A ClearlineError is tried again, unless its code is REFUSED."""

    def hear(self, audio: Sequence[Audio], options: Options, health: Health) -> Sequence[Outcome]:
        async def hear_all() -> list[Outcome]:
            lines = asyncio.Semaphore(self.calls_at_once)

            async def hear_one(recording: Audio) -> Outcome:
                async with lines:
                    return health.down or _noted(await self._insist(recording, options, health), health)

            return await asyncio.gather(*map(hear_one, audio))

        return asyncio.run(hear_all())

    async def _insist(self, audio: Audio, options: Options, health: Health) -> Outcome:
        outcome = await self._try(audio, options)
        for wait in WAITS:
            if not isinstance(outcome, ClearlineError) or outcome.code == REFUSED or health.down:
                break
            await asyncio.sleep(wait)
            health.retries += 1
            outcome = await self._try(audio, options)
        return outcome

    async def _try(self, audio: Audio, options: Options) -> Outcome:
        limit = self.timeout + len(audio.samples) / RATE
        try:
            async with asyncio.timeout(limit):
                return await self.ask(audio, options)
        except TimeoutError:
            code, cause = UNREACHABLE, f"no answer within {self.timeout:g} s more than the audio's length"
        except OSError as error:
            code, cause = UNREACHABLE, connection_fault(error)
        except ClearlineError as error:
            code, cause = error.code, error.message
        # A server's message may quote the key that it refused.
        cause = cause.replace(self.key, "[key]") if self.key else cause
        return ClearlineError(code, " ".join(cause.split())[:_LONGEST_MESSAGE])


def connection_fault(error: BaseException) -> str:
    """Libraries wrap the system's error, which is the one that names the cause."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ConnectionRefusedError):
        cause = cause.__cause__ or cause.__context__
    if cause:
        return "the connection was refused, so nothing is listening there"
    return f"the connection failed: {str(error) or type(error).__name__}"


def _noted(outcome: Outcome, health: Health) -> Outcome:
    """An engine that has worked is given up only if it cannot be reached: other faults may be the audio's."""
    if not isinstance(outcome, ClearlineError):
        health.has_answered, health.failures_in_a_row = True, 0
    elif outcome.code == UNREACHABLE or not health.has_answered:
        health.failures_in_a_row += 1
        if health.failures_in_a_row >= _FAILURES_UNTIL_DOWN:
            health.down = ClearlineError(outcome.code, f"given up as down: {outcome.message}")
    return outcome
