"""What SIP and MRCP share: a start line, headers, an empty line, and `Content-Length` bytes."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from clearline.errors import ClearlineError

LONGEST_HEAD = 32_768

_HEAD_END = re.compile(rb"\n\r?\n")
_NAME = re.compile(r"[\w.!%*+`'~-]+", re.ASCII)
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]")
_COMPACT = {
    "c": "Content-Type",
    "f": "From",
    "i": "Call-ID",
    "l": "Content-Length",
    "m": "Contact",
    "t": "To",
    "v": "Via",
}


class Headers:
    """In their order, and found whatever their case."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        self.pairs = list(pairs)

    def all(self, name: str) -> list[str]:
        name = name.lower()
        return [value for key, value in self.pairs if key.lower() == name]

    def __getitem__(self, name: str) -> str:
        """The first value, or an empty one."""
        return next(iter(self.all(name)), "")

    @property
    def media_type(self) -> str:
        return self["Content-Type"].partition(";")[0].strip().lower()


class Frame(NamedTuple):
    start: str
    headers: Headers
    body: bytes


def write_rest(headers: Headers, body: bytes) -> bytes:
    """All that follows the start line's text. No value can break out of its line."""
    lines = "".join(f"{name}: {_CONTROLS.sub(' ', value)}\r\n" for name, value in headers.pairs)
    return f"\r\n{lines}\r\n".encode(errors="replace") + body


def read_datagram(data: bytes) -> Frame:
    """A datagram's body may go without a length."""
    data = data.lstrip(b"\r\n")
    if not (end := _HEAD_END.search(data, 0, LONGEST_HEAD)):
        raise malformed("the headers do not end")
    start, headers, length = _read_head(data[: end.start()])
    body = data[end.end() :][:length]
    if len(body) < (length or 0):
        raise malformed("the body is shorter than its Content-Length")
    return Frame(start, headers, body)


class TooLarge(NamedTuple):
    """A message whose body is being skipped, so that those after it are still read."""

    start: str
    headers: Headers


class FrameReader:
    """Cuts a byte stream into messages. After an error, the stream cannot be read any further."""

    def __init__(self, largest_body: int) -> None:
        self._largest_body = largest_body
        self._buffer = bytearray()
        self._searched = self._skipping = 0
        self._head: tuple[str, Headers, int | None] | None = None

    def push(self, data: bytes) -> Iterator[Frame | TooLarge]:
        self._buffer += data
        while self._head or self._find_head():
            assert self._head
            start, headers, length = self._head[0], self._head[1], self._head[2] or 0
            if length > self._largest_body:
                self._head, self._skipping = None, length
                yield TooLarge(start, headers)
            elif len(self._buffer) >= length:
                self._head, body = None, bytes(self._buffer[:length])
                del self._buffer[:length]
                yield Frame(start, headers, body)
            else:
                return

    def _find_head(self) -> bool:
        buffer = self._buffer
        skipped = min(self._skipping, len(buffer))
        self._skipping -= skipped
        del buffer[:skipped]
        if buffer.startswith((b"\r", b"\n")):  # SIP's keep-alives
            self._buffer = buffer = buffer.lstrip(b"\r\n")
        if not (end := _HEAD_END.search(buffer, max(self._searched - 2, 0), LONGEST_HEAD)):
            if len(buffer) >= LONGEST_HEAD:
                raise malformed(f"the headers are longer than {LONGEST_HEAD} bytes")
            self._searched = len(buffer)
            return False
        self._head, self._searched = _read_head(bytes(buffer[: end.start()])), 0
        del buffer[: end.end()]
        return True


def malformed(cause: str) -> ClearlineError:
    return ClearlineError("bad-message", cause)


def quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def unquoted(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] == '"'
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if is_quoted else text


def _read_head(head: bytes) -> tuple[str, Headers, int | None]:
    start, *lines = re.sub(r"\r?\n[ \t]+", " ", head.decode(errors="replace")).split("\n")
    headers = Headers()
    for line in lines:
        name, colon, value = line.partition(":")
        if not (colon and _NAME.fullmatch(name := name.rstrip())):
            raise malformed("a header is not NAME: VALUE")
        headers.pairs.append((_COMPACT.get(name.lower(), name), value.strip()))
    lengths = set(headers.all("Content-Length"))
    if len(lengths) > 1 or not all(re.fullmatch("[0-9]{1,19}", length) for length in lengths):
        raise malformed("Content-Length is not one whole number")
    headers.pairs = [pair for pair in headers.pairs if pair[0].lower() != "content-length"]
    return start.strip(), headers, int(lengths.pop()) if lengths else None
