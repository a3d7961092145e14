"""A running Clearline server. Each recording is a call of linear RTP packets, less those that were lost."""

import numpy as np

from clearline.audio.files import within_full_scale
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.results import Final
from clearline.units import RATE, Audio
from clearline_client import AsyncClient
from clearline_lab.evaluation.engines.retrying import REFUSED, UNREACHABLE, connection_fault
from clearline_lab.evaluation.engines.web import WebEngine


class ClearlineServer(WebEngine):
    kind, key_variable = "clearline", "CLEARLINE_API_KEY"
    is_clearline = is_told_of_loss = True

    def __init__(self, url: str, timeout: float, key: str | None = None) -> None:
        super().__init__(url, timeout, key)
        if self.query:
            raise ClearlineError("bad-option", "give Clearline's options as flags, and not in its address")

    async def ask(self, audio: Audio, options: Options) -> list[Final]:
        client = AsyncClient(self.websocket, self.key, timeout=self.timeout)
        try:
            async with client.stream(options, codec="l16", packet_ms=packet_ms(audio), fast=True) as stream:
                await stream.send(within_full_scale(audio.samples), audio.lost)
        except ClearlineError as error:
            if error.code == UNREACHABLE:
                raise ClearlineError(UNREACHABLE, connection_fault(error)) from None
            lasting = error.code.startswith(("bad-", "unauthor"))
            raise ClearlineError(REFUSED if lasting else error.code, error.message) from None
        return stream.finals


def packet_ms(audio: Audio) -> int:
    """A packet length at which every gap is whole packets, so that no more is lost than the line lost."""
    edges = np.flatnonzero(np.diff(audio.lost)) + 1
    # None fits a file that was cut short, whose missing end may start anywhere.
    return next((ms for ms in (20, *range(10, 61)) if not (edges % (ms * RATE // 1000)).any()), 20)
