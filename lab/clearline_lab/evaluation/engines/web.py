"""What the engines behind HTTP and WebSockets share: addresses, keys, and the meaning of refusals."""

import json
import os
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import BaseModel, ValidationError
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from clearline.addresses import websocket_base
from clearline.audio.files import within_full_scale
from clearline.codecs.pcm import encode_pcm
from clearline.errors import ClearlineError
from clearline.units import RATE, Audio
from clearline_lab.evaluation.engines.retrying import FAULT, REFUSED, UNREACHABLE, RetryingEngine

_CHUNK_BYTES = 2 * RATE // 5  # 200 ms, as Asterisk sends


class WebEngine(RetryingEngine):
    kind: str
    key_variable = ""
    key_scheme = "Bearer"
    path = ""  # added to an address that stops short of it

    def __init__(self, url: str, timeout: float, key: str | None = None) -> None:
        url, _, query = url.partition("?")
        self.query = parse_qsl(query, keep_blank_values=True)
        self.websocket = websocket_base(url)
        if not urlsplit(self.websocket).path.endswith(self.path):
            self.websocket = self.websocket.removesuffix("/v1") + self.path
        self.http = "http" + self.websocket.removeprefix("ws")
        key = (key or os.environ.get(self.key_variable, "")).strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise ClearlineError("bad-option", f"{self.key_variable} must be printable ASCII with no spaces")
        super().__init__(f"{self.kind}={url}", timeout, key)

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"{self.key_scheme} {self.key}"} if self.key else {}

    @asynccontextmanager
    async def socket(self, query: list[tuple[str, str]]) -> AsyncIterator[ClientConnection]:
        url = f"{self.websocket}?{urlencode(query)}".removesuffix("?")
        try:
            async with connect(
                url, additional_headers=self.headers, proxy=None, open_timeout=None, close_timeout=1
            ) as socket:
                yield socket
        except InvalidStatus as error:
            raise self.refusal(error.response.status_code, bytes(error.response.body)) from None
        except ConnectionClosed as error:
            reason = f" ({error.rcvd})" if error.rcvd else ""
            raise ClearlineError(FAULT, f"it hung up before its last result{reason}") from None
        except WebSocketException as error:
            raise ClearlineError(UNREACHABLE, f"no WebSocket was opened: {error}") from None

    def refusal(self, status: int, body: bytes) -> ClearlineError:
        hint = f"; check {self.key_variable}" if status in (401, 403) and self.key_variable else ""
        passing = status in (408, 409, 429) or status >= 500
        code = UNREACHABLE if status in (502, 503, 504) else FAULT if passing else REFUSED
        said = body.decode(errors="replace").strip()
        return ClearlineError(code, f"it answered HTTP {status}{hint}{': ' if said else ''}{said}")

    def read[Message: BaseModel](self, shape: type[Message], data: str | bytes) -> Message:
        try:
            return shape.model_validate_json(data)
        except ValidationError:
            raise ClearlineError(
                FAULT, f"its reply is not in {self.kind}'s format: {outline(data)}"
            ) from None


def outline(reply: str | bytes) -> str:
    """An error whole, and only the shape of any other reply, as callers' words must not reach a log."""
    try:
        fields = json.loads(reply)
    except ValueError, RecursionError:
        fields = None
    if not isinstance(fields, dict):
        return "it is not a JSON object"
    if fields.get("error") or str(fields.get("type")).lower() == "error":
        return json.dumps(fields)
    return f"its fields are {list(fields)}"


def pcm_chunks(audio: Audio) -> Iterator[bytes]:
    data = encode_pcm(within_full_scale(audio.samples))
    return (data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES))
