"""Speech recognition for callers' answers over a bad line."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clearline.errors import ClearlineError
    from clearline.options import Options
    from clearline.recognizer import Recognizer
    from clearline.transcription import transcribe

__all__ = ["ClearlineError", "Options", "Recognizer", "transcribe"]
_HOMES = {
    "ClearlineError": "errors",
    "Options": "options",
    "Recognizer": "recognizer",
    "transcribe": "transcription",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that `clearline --help` and the client never wait for numba.
    if name not in _HOMES:
        raise AttributeError(f"module 'clearline' has no attribute {name!r}")
    return getattr(import_module(f"clearline.{_HOMES[name]}"), name)
