"""SIP messages."""

import re
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from clearline.mrcp.framing import Frame, Headers, malformed, write_rest

SDP = "application/sdp"
T1, T2 = 0.5, 4.0  # the first and the longest wait before sending again, in seconds
TRANSACTION_SECONDS = 64 * T1

_REQUEST = re.compile(r"([A-Za-z-]+) (\S+) SIP/2\.0")
_RESPONSE = re.compile(r"SIP/2\.0 ([1-6][0-9][0-9])(?: .*)?")
_SEQUENCE = re.compile(r"([0-9]{1,10})\s+(\S+)")
_PHRASES = {
    200: "OK",
    400: "Bad Request",
    403: "Forbidden",
    405: "Method Not Allowed",
    413: "Request Entity Too Large",
    415: "Unsupported Media Type",
    420: "Bad Extension",
    481: "Call/Transaction Does Not Exist",
    482: "Loop Detected",
    488: "Not Acceptable Here",
    500: "Server Internal Error",
    503: "Service Unavailable",
}


@dataclass
class SipMessage:
    """A request has a `target`, and a response a `status`. The method of either is its CSeq's."""

    headers: Headers
    body: bytes = b""
    target: str = ""
    status: int = 0

    @classmethod
    def of(cls, frame: Frame) -> Self:
        request, response = _REQUEST.fullmatch(frame.start), _RESPONSE.fullmatch(frame.start)
        if not (request or response):
            raise malformed("this is not SIP/2.0")
        sequence = _SEQUENCE.fullmatch(frame.headers["CSeq"])
        if not sequence or (request and request[1] != sequence[2]):
            raise malformed("CSeq must be a number and the method")
        if not all(frame.headers[name] for name in ("Via", "From", "To", "Call-ID")):
            raise malformed("a SIP message needs Via, From, To and Call-ID")
        target, status = request[2] if request else "", int(response[1]) if response else 0
        return cls(frame.headers, frame.body, target, status)

    @classmethod
    def request(
        cls,
        method: str,
        target: str,
        sequence: int,
        via: str,
        headers: Iterable[tuple[str, str]],
        body: bytes = b"",
    ) -> Self:
        """A new transaction. `via` is our transport and address, as in `UDP 127.0.0.1:5060`."""
        first = [
            ("Via", f"SIP/2.0/{via};rport;branch=z9hG4bK{new_token()}"),
            ("Max-Forwards", "70"),
            ("CSeq", f"{sequence} {method}"),
        ]
        return cls(Headers([*first, *headers]), body, target)

    @property
    def sequence(self) -> int:
        return int(self.headers["CSeq"].split()[0])

    @property
    def method(self) -> str:
        return self.headers["CSeq"].split()[1]

    @property
    def via(self) -> str:
        """The last hop."""
        return self.headers["Via"].partition(",")[0]

    def reply(
        self, status: int, tag: str, headers: Iterable[tuple[str, str]] = (), body: bytes = b""
    ) -> SipMessage:
        """`tag` is ours, for a request that has none in To."""
        kept = [(name, value) for name in ("Via", "Record-Route") for value in self.headers.all(name)]
        kept += [(name, self.headers[name]) for name in ("From", "Call-ID", "CSeq")]
        to = self.headers["To"]
        kept.append(("To", to if parameter(to, "tag") else f"{to};tag={tag}"))
        return SipMessage(Headers([*kept, *headers]), body, status=status)

    def __bytes__(self) -> bytes:
        start = f"{self.method} {self.target} SIP/2.0"
        if self.status:
            start = f"SIP/2.0 {self.status} {_PHRASES.get(self.status, 'Unknown')}"
        headers = Headers([*self.headers.pairs, ("Content-Length", str(len(self.body)))])
        return start.encode() + write_rest(headers, self.body)


def parameter(value: str, name: str) -> str | None:
    """A header's own parameter, and not its URI's. One with no value is empty."""
    pairs = (part.partition("=") for part in value.rpartition(">")[2].split(";")[1:])
    return next((text.strip() for key, _, text in pairs if key.strip().lower() == name), None)


def uri_of(value: str) -> str:
    """The address in a Contact, From or To."""
    uri = value.rpartition("<")[2].partition(">")[0] if "<" in value else value.partition(";")[0]
    return "".join(uri.split())


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def new_token() -> str:
    return secrets.token_hex(12)


def waits() -> Iterator[float]:
    """How long to wait for an answer after each sending of a message, until it is time to give up."""
    wait, spent = T1, 0.0
    while spent < TRANSACTION_SECONDS:
        yield min(wait, TRANSACTION_SECONDS - spent)
        wait, spent = min(2 * wait, T2), spent + wait
