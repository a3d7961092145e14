"""A recogniser's headers (RFC 6787, section 9.4), and the options that they stand for."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from clearline.errors import ClearlineError
from clearline.mrcp.framing import Headers
from clearline.mrcp.message import CHANNEL, VENDOR, read_ours, write_ours
from clearline.options import Options

ILLEGAL, UNSUPPORTED = "illegal-value", "unsupported-value"

_STOCK = Options()
_LONGEST_ANSWER_MS = 300_000
_TERMINATOR_WAIT_MS = 10_000
_OUR_OPTIONS = ("model", "compensation", "detector", "pronunciations")
_NOT_PARAMETERS = (CHANNEL.lower(), VENDOR.lower(), "content-type", "content-id")


def _matching(pattern: str, text: str, wanted: str) -> str:
    if not re.fullmatch(pattern, text, re.IGNORECASE | re.ASCII):
        raise ClearlineError(ILLEGAL, f"must be {wanted}")
    return text.lower()


def _whole(least: int, most: int, zero: int = 0) -> Callable[[str], int]:
    """Platforms send zeros and huge numbers freely, so those are clamped."""
    return lambda text: min(max(int(_matching("[0-9]{1,19}", text, "a whole number")) or zero, least), most)


def _share(text: str) -> float:
    return float(_matching(r"0+\.?|0*\.[0-9]+|0*1(\.0*)?", text, "from 0 to 1"))


def _truth(text: str) -> bool:
    return _matching("true|false", text, "true or false") == "true"


def _language(text: str) -> str:
    return _matching(r"[\w-]{0,40}", text, "a language tag")


def _among(*values: str) -> Callable[[str], object]:
    def read(text: str) -> str:
        if text.lower() not in values:
            raise ClearlineError(UNSUPPORTED, f"can only be {' or '.join(filter(None, values))}")
        return text.lower()

    return read


class Parameter(NamedTuple):
    default: str
    read: Callable[[str], object]
    option: str = ""


def _pause(option: str) -> Parameter:
    """To Nuance's clients 0 turns the timer off. Taken as the least wait, it would cut answers short."""
    default = getattr(_STOCK, option)
    return Parameter(str(default), _whole(40, 30_000, zero=default), option)


_PARAMETERS = {
    "confidence-threshold": Parameter(str(_STOCK.threshold), _share, "threshold"),
    "n-best-list-length": Parameter("1", lambda text: _whole(1, 11)(text) - 1, "alternatives"),
    "no-input-timeout": Parameter("10000", _whole(1, 600_000), "no_input_ms"),
    "recognition-timeout": Parameter(
        "10000", _whole(200, _LONGEST_ANSWER_MS, zero=_LONGEST_ANSWER_MS), "max_speech_ms"
    ),
    "speech-complete-timeout": _pause("complete_ms"),
    "speech-incomplete-timeout": _pause("incomplete_ms"),
    "dtmf-interdigit-timeout": Parameter("5000", _whole(40, 30_000), "dtmf_interdigit_ms"),
    "dtmf-term-timeout": Parameter(str(_TERMINATOR_WAIT_MS), _whole(40, 30_000), "dtmf_complete_ms"),
    "dtmf-term-char": Parameter("", _among("", "#", "*"), "dtmf_terminator"),
    "start-input-timers": Parameter("true", lambda text: not _truth(text), "hold_timers"),
    "dtmf-buffer-time": Parameter("0", _whole(0, 600_000)),
    "clear-dtmf-buffer": Parameter("false", _truth),
    "cancel-if-queue": Parameter("false", _truth),
    "recognition-mode": Parameter("normal", _among("normal")),
    "speech-language": Parameter("en-US", _language),
}


class BadHeader(ClearlineError):
    def __init__(self, code: str, header: tuple[str, str], cause: str) -> None:
        super().__init__(code, f"{header[0]} {cause}")
        self.header = header


class Parameters:
    """A session's values, or those of one request."""

    def __init__(self, given: dict[str, str] | None = None, ours: dict[str, str] | None = None) -> None:
        self._given, self._ours = given or {}, ours or {}

    def changed(self, headers: Headers) -> Parameters:
        given, ours = dict(self._given), read_ours(headers)
        for name, value in headers.pairs:
            if parameter := _PARAMETERS.get(name.lower()):
                try:
                    parameter.read(value)
                except ClearlineError as error:
                    raise BadHeader(error.code, (name, value), error.message) from None
                given[name.lower()] = value
        if not ours.keys() <= set(_OUR_OPTIONS):
            cause = f"can set only clearline.{', clearline.'.join(_OUR_OPTIONS)}"
            raise BadHeader(UNSUPPORTED, (VENDOR, headers[VENDOR]), cause)
        return Parameters(given, self._ours | ours)

    def __getitem__(self, name: str) -> Any:
        return _PARAMETERS[name].read(self._text(name))

    @property
    def options(self) -> dict[str, object]:
        return {one.option: self[name] for name, one in _PARAMETERS.items() if one.option} | self._ours

    def report(self, asked: Headers) -> list[tuple[str, str]]:
        """The values that GET-PARAMS names, or all."""
        names = [name for name, _ in asked.pairs if name.lower() != CHANNEL.lower()]
        known = [name for name in names or map(str.title, _PARAMETERS) if name.lower() in _PARAMETERS]
        ours = [write_ours(self._ours)] if self._ours and (not names or asked.all(VENDOR)) else []
        return [(name, self._text(name.lower())) for name in known] + ours

    def _text(self, name: str) -> str:
        default = _PARAMETERS[name].default
        if name == "dtmf-term-timeout" and not self["dtmf-term-char"]:
            default = str(_STOCK.complete_ms)  # there is no terminator to wait for
        return self._given.get(name, default)


def ignored(headers: Headers) -> list[str]:
    names = (name.lower() for name, _ in headers.pairs)
    return [name for name in names if name not in _PARAMETERS and name not in _NOT_PARAMETERS]
