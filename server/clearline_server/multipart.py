"""Reading an upload into memory. Starlette's multipart parser would spool large parts to disk."""

import asyncio
from collections.abc import Callable
from io import BytesIO
from typing import NamedTuple

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect, Request

from clearline.errors import ClearlineError
from clearline_server.settings import Settings

FILE_PART = "file"
_MOST_FIELDS = 100
_LONGEST_FIELD = 4 << 20


class Part(NamedTuple):
    name: str
    filename: str
    data: bytes

    def text(self) -> str:
        """A field's whole value."""
        field = f"the field {self.name[:40]!r}"
        if len(self.data) > _LONGEST_FIELD:
            raise ClearlineError("upload-too-large", f"{field} is larger than {_LONGEST_FIELD >> 20} MB")
        try:
            return self.data.decode("utf-8-sig")
        except UnicodeError:
            raise ClearlineError("bad-request", f"{field} is not UTF-8 text") from None


async def read_parts(request: Request, settings: Settings) -> list[Part]:
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    if kind.lower() != b"multipart/form-data" or b"boundary" not in parameters:
        raise ClearlineError(
            "not-multipart", "the body must be multipart/form-data, as `curl -F file=@a.wav` sends"
        )
    collector = _Collector(settings.max_files)
    try:
        await _pour(request, settings, collector.parser(parameters[b"boundary"]).write)
    except FormParserError:
        raise _malformed("is malformed") from None
    finally:
        # The parser and its callbacks are a cycle, which would keep the audio until the next collection.
        parts, collector.parts = collector.parts, []
        collector.data.close()
    if not collector.ended:
        raise _malformed("lacks its closing boundary")
    return parts


async def read_body(request: Request, settings: Settings) -> bytes:
    with BytesIO() as body:
        await _pour(request, settings, body.write)
        return body.getvalue()


async def _pour(request: Request, settings: Settings, write: Callable[[bytes], object]) -> None:
    _check_size(int(request.headers.get("content-length", 0)), settings)
    size = 0
    try:
        # For the whole body: one that dripped could otherwise hold its place for ever.
        async with asyncio.timeout(settings.idle_seconds):
            async for chunk in request.stream():
                _check_size(size := size + len(chunk), settings)
                write(chunk)
    except ClientDisconnect:
        raise ClearlineError("bad-request", "the body was cut off") from None
    except TimeoutError:
        raise ClearlineError(
            "idle", f"the upload did not arrive within {settings.idle_seconds:g} s"
        ) from None


def _check_size(size: int, settings: Settings) -> None:
    if size > settings.max_upload_mb * 1e6:
        raise ClearlineError("upload-too-large", f"the upload is larger than {settings.max_upload_mb:g} MB")


def _malformed(how: str) -> ClearlineError:
    return ClearlineError("bad-request", f"the multipart body {how}")


class _Collector:
    def __init__(self, max_files: int) -> None:
        self.parts: list[Part] = []
        self.data = BytesIO()
        self.ended = False
        self._max_files = max_files
        self._files = 0
        self._header = self._value = self._disposition = b""

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header_field,
                "on_header_value": self._on_header_value,
                "on_header_end": self._on_header_end,
                "on_part_data": self._on_part_data,
                "on_part_end": self._on_part_end,
                "on_end": self._on_end,
            },
        )

    def _on_header_field(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def _on_header_end(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = self._value
        self._header = self._value = b""

    def _on_part_data(self, data: bytes, start: int, end: int) -> None:
        self.data.write(memoryview(data)[start:end])

    def _on_part_end(self) -> None:
        _, parameters = parse_options_header(self._disposition)
        name, filename = (parameters.get(key, b"").decode(errors="replace") for key in (b"name", b"filename"))
        self.parts.append(Part(name, filename, self.data.getvalue()))
        self.data, self._disposition = BytesIO(), b""
        self._files += name == FILE_PART
        if self._files > self._max_files:
            raise ClearlineError("too-many-files", f"a request may hold at most {self._max_files} files")
        if len(self.parts) - self._files > _MOST_FIELDS:
            raise _malformed(f"has more than {_MOST_FIELDS} parts that are not named {FILE_PART!r}")

    def _on_end(self) -> None:
        self.ended = True
