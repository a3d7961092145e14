"""Engines from what users type: KIND=URL."""

from collections.abc import Callable

from clearline.errors import ClearlineError
from clearline_lab.evaluation.engines.clearline import ClearlineServer
from clearline_lab.evaluation.engines.deepgram import Deepgram
from clearline_lab.evaluation.engines.engine import IN_PROCESS, Engine
from clearline_lab.evaluation.engines.function import Function
from clearline_lab.evaluation.engines.mrcp import Mrcp
from clearline_lab.evaluation.engines.openai import OpenAI
from clearline_lab.evaluation.engines.retrying import DEFAULT_TIMEOUT
from clearline_lab.evaluation.engines.vosk import Vosk

_OTHERS: dict[str, Callable[[str, float], Engine]] = {
    "vosk": Vosk,
    "openai": OpenAI,
    "deepgram": Deepgram,
    "mrcp": Mrcp,
    "python": Function,
}


def open_engine(text: str, timeout: float = DEFAULT_TIMEOUT, clearline_key: str | None = None) -> Engine:
    """No kind has an address of its own, so audio goes only where the user says. Nothing is sent yet."""
    kind, equals, address = (part.strip() for part in text.partition("="))
    if (kind := kind.lower()) == "clearline":
        return ClearlineServer(address, timeout, clearline_key) if equals else IN_PROCESS
    if kind not in _OTHERS:
        kinds = ", ".join(["clearline", *_OTHERS])
        raise ClearlineError("bad-option", f"an engine is KIND=URL, and the kinds are {kinds}")
    if not address:
        raise ClearlineError("bad-option", f"say where the {kind} engine is, as in --engine {kind}=ADDRESS")
    return _OTHERS[kind](address, timeout)
