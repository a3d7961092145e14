"""Where a server is, how to get in, and how its refusals are put to the user."""

import json
import re
import ssl
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from clearline.addresses import http_base, websocket_base
from clearline.errors import ClearlineError
from clearline.options import LONG_OPTIONS, Options, validated
from clearline.results import Problem

_LONGEST_IN_URL = 1000  # characters before they are escaped; proxies refuse a URL of 8 KB


class Endpoint:
    def __init__(self, url: str, api_key: str | None, ca_file: Path | str | None, timeout: float) -> None:
        self.websocket, self.http = websocket_base(url), http_base(url)
        self.timeout = timeout
        self._ca_file = ca_file
        key = (api_key or "").strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise ClearlineError("bad-option", "an API key must be printable ASCII with no spaces")
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        if ca_file and not self.http.startswith("https"):
            raise ClearlineError("bad-option", "a CA file needs a wss:// or https:// address")

    @cached_property
    def tls(self) -> ssl.SSLContext | None:
        if not self.http.startswith("https"):
            return None
        try:
            return ssl.create_default_context(cafile=self._ca_file)
        except OSError as error:
            cause = "not a PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise ClearlineError("bad-option", f"{self._ca_file}: {cause}") from None

    def unreachable(self, error: Exception) -> ClearlineError:
        cause = str(error) or f"no answer in {self.timeout:g} s"
        return ClearlineError("unreachable", f"cannot reach the server at {self.websocket}: {cause}")

    def refusal(self, status: int, body: bytes) -> ClearlineError:
        try:
            problem = Problem.model_validate(json.loads(body)["error"])
        except ValueError, LookupError, TypeError, ValidationError:
            return ClearlineError("refused", f"the server at {self.websocket} answered HTTP {status}")
        return ClearlineError(problem.code, problem.message)


def chosen(options: Options) -> dict[str, Any]:
    """Only the options that the user gave, so that the server's defaults apply to the rest."""
    return options.model_dump(exclude_unset=True, exclude_none=True)


def split_long(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that go in a URL, and those that are too long to."""
    long = {name: options[name] for name in LONG_OPTIONS if len(str(options.get(name))) > _LONGEST_IN_URL}
    return {name: value for name, value in options.items() if name not in long}, long


def merged(base: Options | None, keywords: dict[str, object]) -> Options:
    return validated(Options, {**(chosen(base) if base else {}), **keywords})
