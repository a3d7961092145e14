"""MRCPv2 messages: requests, responses and events."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from clearline.mrcp.framing import Frame, Headers, malformed, quoted, unquoted, write_rest

VERSION = "MRCP/2.0"
CHANNEL, VENDOR = "Channel-Identifier", "Vendor-Specific-Parameters"
COMPLETE, IN_PROGRESS, PENDING = "COMPLETE", "IN-PROGRESS", "PENDING"
OURS = "clearline."  # starts the names of our vendor-specific parameters

_START = re.compile(
    r"MRCP/2\.0 +[0-9]{1,19} +(?:(?P<name>[A-Za-z][\w-]*) +)?(?P<id>[0-9]{1,10})"
    r"(?: +(?P<status>[1-5][0-9][0-9]))?(?: +(?P<state>COMPLETE|IN-PROGRESS|PENDING))?",
    re.ASCII,
)
_BARE = re.compile(r"[\w.-]+", re.ASCII)
_PAIR = re.compile(r'([^;=]+)(?:=\s*("(?:[^"\\]|\\.)*"|[^;]*))?')


class Cause(StrEnum):
    SUCCESS = "000 success"
    NO_MATCH = "001 no-match"
    NO_INPUT = "002 no-input-timeout"
    LOAD_FAILURE = "004 grammar-load-failure"
    COMPILATION_FAILURE = "005 grammar-compilation-failure"
    ERROR = "006 recognizer-error"
    SUCCESS_MAXTIME = "008 success-maxtime"
    URI_FAILURE = "009 uri-failure"
    LANGUAGE_UNSUPPORTED = "010 language-unsupported"
    CANCELLED = "011 cancelled"
    NO_MATCH_MAXTIME = "015 no-match-maxtime"
    DEFINITION_FAILURE = "016 grammar-definition-failure"


@dataclass
class MrcpMessage:
    """A request has a `name`, a response a `status` and a `state`, and an event a `name` and a `state`."""

    id: int
    headers: Headers
    body: bytes = b""
    name: str = ""
    status: int = 0
    state: str = ""

    @classmethod
    def of(cls, frame: Frame) -> Self:
        found = _START.fullmatch(frame.start)
        if not found or bool(found["name"]) == bool(found["status"]):
            raise malformed("this is not an MRCP/2.0 start line")
        name, status = (found["name"] or "").upper(), int(found["status"] or 0)
        return cls(int(found["id"]), frame.headers, frame.body, name, status, found["state"] or "")

    def reply(
        self, status: int, headers: Iterable[tuple[str, str]] = (), state: str = COMPLETE
    ) -> MrcpMessage:
        return MrcpMessage(self.id, self._addressed(headers), status=status, state=state)

    def event(
        self, name: str, state: str, headers: Iterable[tuple[str, str]], body: bytes = b""
    ) -> MrcpMessage:
        return MrcpMessage(self.id, self._addressed(headers), body, name, state=state)

    def _addressed(self, headers: Iterable[tuple[str, str]]) -> Headers:
        return Headers([(CHANNEL, self.headers[CHANNEL]), *headers])

    def __bytes__(self) -> bytes:
        words = filter(None, [self.name, str(self.id), str(self.status or ""), self.state])
        sized = [("Content-Length", str(len(self.body)))] if self.body else []
        rest = f" {' '.join(words)}".encode() + write_rest(Headers(self.headers.pairs + sized), self.body)
        # The length counts its own digits.
        others = len(VERSION) + 1 + len(rest)
        length = others + len(str(others + len(str(others))))
        return f"{VERSION} {length}".encode() + rest


def read_ours(headers: Headers) -> dict[str, str]:
    """The vendor-specific parameters that are meant for us."""
    pairs = (pair for value in headers.all(VENDOR) for pair in _PAIR.findall(value))
    named = ((name.strip().lower(), unquoted(value.strip())) for name, value in pairs)
    return {name.removeprefix(OURS): value for name, value in named if name.startswith(OURS)}


def write_ours(values: Mapping[str, object]) -> tuple[str, str]:
    texts = ((name, str(value)) for name, value in values.items())
    pairs = (f"{OURS}{name}={text if _BARE.fullmatch(text) else quoted(text)}" for name, text in texts)
    return VENDOR, ";".join(pairs)
