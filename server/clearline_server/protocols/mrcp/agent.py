"""The answering side of SIP (RFC 3261), without I/O: messages and the time go in."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from cachetools import TTLCache

from clearline.errors import ClearlineError
from clearline.mrcp.framing import quoted
from clearline.mrcp.sip import (
    SDP,
    TRANSACTION_SECONDS,
    SipMessage,
    address,
    new_token,
    parameter,
    uri_of,
    waits,
)
from clearline_server.protocols.mrcp.offers import NOT_ACCEPTABLE

_ALLOW = ("Allow", "INVITE, ACK, BYE, CANCEL, OPTIONS")
_REMEMBERED_BYTES = 8 << 20
_STATUSES = {"busy": 503, NOT_ACCEPTABLE: 488, "forbidden-network": 403, "too-large": 413, "internal": 500}


class Peer(NamedTuple):
    """Where a message came from. All that we send goes back there, and never to a host that it names."""

    send: Callable[[bytes], None]
    transport: str
    host: str
    port: int
    bound: str  # our address on the way to it
    ours: tuple[str, int]  # and the one that it should be told


class Callee(Protocol):
    def answer(self, offer: bytes) -> bytes: ...

    def close(self, outcome: str) -> None: ...


class Exchange(Protocol):
    def accept(self, peer: Peer, hang_up: Callable[[str], None]) -> Callee: ...

    def describe(self, peer: Peer) -> bytes: ...

    def refused(self, error: ClearlineError) -> None: ...


@dataclass
class _Dialog:
    callee: Callee
    peer: Peer
    invite: SipMessage  # the latest
    tag: str
    routes: list[str]


@dataclass
class _Unanswered:
    data: bytes
    peer: Peer
    sequence: int
    waits: Iterator[float]
    due: float


_Key = tuple[str, str | None]  # the Call-ID and the caller's tag


class Agent:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._now = 0.0
        self._dialogs: dict[_Key, _Dialog] = {}
        self._unanswered: dict[_Key, _Unanswered] = {}  # a 200 that awaits its ACK, or our BYE
        self._responses: TTLCache[object, bytes] = TTLCache(
            _REMEMBERED_BYTES, TRANSACTION_SECONDS, lambda: self._now, lambda data: 500 + 2 * len(data)
        )

    def receive(self, message: SipMessage, peer: Peer) -> None:
        key = (
            message.headers["Call-ID"],
            parameter(message.headers["To" if message.status else "From"], "tag"),
        )
        if message.status or message.method == "ACK":
            waiting = self._unanswered.get(key)
            is_ack = (
                not message.status
                and key in self._dialogs
                and waiting
                and waiting.sequence == message.sequence
            )
            if is_ack or (message.status >= 200 and key not in self._dialogs):
                self._unanswered.pop(key, None)
            return
        transaction = (key, message.sequence, parameter(message.via, "branch"))
        if (data := self._responses.get((transaction, message.method))) is None:
            is_known = (transaction, "INVITE") in self._responses
            try:
                response = self._respond(message, peer, key, is_known)
            except ClearlineError as error:
                self._exchange.refused(error)
                response = refusal(message, peer, error)
            data = self._responses[transaction, message.method] = bytes(response)
            if message.method == "INVITE" and response.status == 200:
                self._await_answer(key, data, peer, message.sequence)
        peer.send(data)

    def tick(self, now: float) -> None:
        self._now = now
        self._responses.expire()
        for key, waiting in [item for item in self._unanswered.items() if item[1].due <= now]:
            if wait := next(waiting.waits, None):
                waiting.due = now + wait
                if key in self._dialogs or waiting.peer.transport == "UDP":
                    waiting.peer.send(waiting.data)
            else:
                del self._unanswered[key]
                self._hang_up(key, "disconnected")

    def hang_up_all(self, outcome: str) -> None:
        for key in list(self._dialogs):
            self._hang_up(key, outcome)

    def serves(self, send: Callable[[bytes], None]) -> bool:
        return any(dialog.peer.send == send for dialog in self._dialogs.values())

    def _respond(self, request: SipMessage, peer: Peer, key: _Key, has_invite: bool) -> SipMessage:
        dialog, tag = self._dialogs.get(key), parameter(request.headers["To"], "tag")
        ours = dialog.tag if dialog else new_token()

        def reply(status: int, *headers: tuple[str, str], body: bytes = b"") -> SipMessage:
            return _reply(
                request, peer, status, ours, [*headers, *[("Content-Type", SDP)] * bool(body)], body
            )

        if request.method == "CANCEL":  # too late, as every INVITE is answered at once
            return reply(200 if has_invite else 481)
        if request.method not in ("INVITE", "BYE", "OPTIONS"):
            return reply(405, _ALLOW)
        if required := request.headers.all("Require"):
            return reply(420, ("Unsupported", ", ".join(required)))
        if (tag or request.method == "BYE") and tag != ours:
            return reply(481)
        if request.method == "OPTIONS":
            return reply(200, _ALLOW, ("Accept", SDP), body=b"" if tag else self._exchange.describe(peer))
        if dialog and (not tag or request.sequence <= dialog.invite.sequence):
            return reply(500 if tag else 482)
        if request.method == "BYE":
            self._unanswered.pop(key, None)
            self._dialogs.pop(key).callee.close("completed")
            return reply(200)
        if request.body and request.headers.media_type != SDP:
            return reply(415, ("Accept", SDP))
        contact = f"<sip:clearline@{address(*peer.ours)};transport={peer.transport.lower()}>"
        return reply(200, ("Contact", contact), _ALLOW, body=self._invite(request, peer, key, ours))

    def _invite(self, request: SipMessage, peer: Peer, key: _Key, tag: str) -> bytes:
        """A refused re-INVITE leaves the call as it was."""
        if dialog := self._dialogs.get(key):
            answer = dialog.callee.answer(request.body)
            dialog.peer, dialog.invite = peer, request
            return answer
        callee = self._exchange.accept(peer, lambda outcome: self._hang_up(key, outcome))
        try:
            answer = callee.answer(request.body)
        except Exception as error:
            callee.close(error.code if isinstance(error, ClearlineError) else "internal")
            raise
        self._dialogs[key] = _Dialog(callee, peer, request, tag, request.headers.all("Record-Route"))
        return answer

    def _hang_up(self, key: _Key, outcome: str) -> None:
        if not (dialog := self._dialogs.pop(key, None)):
            return
        dialog.callee.close(outcome)
        peer, theirs = dialog.peer, dialog.invite.headers
        ours = dialog.invite.reply(200, dialog.tag).headers["To"]
        headers = [("From", ours), ("To", theirs["From"]), ("Call-ID", key[0])]
        headers += [("Route", route) for route in dialog.routes]
        target, via = uri_of(theirs["Contact"] or theirs["From"]), f"{peer.transport} {address(*peer.ours)}"
        data = bytes(SipMessage.request("BYE", target, 1, via, headers))
        self._await_answer(key, data, peer, 1)
        peer.send(data)

    def _await_answer(self, key: _Key, data: bytes, peer: Peer, sequence: int) -> None:
        later = waits()
        self._unanswered[key] = _Unanswered(data, peer, sequence, later, self._now + next(later))


def refusal(request: SipMessage, peer: Peer, error: ClearlineError) -> SipMessage:
    headers = [("Warning", f"399 clearline {quoted(error.message)}")]
    headers += [("Retry-After", "1")] if error.code == "busy" else []
    return _reply(request, peer, _STATUSES.get(error.code, 400), new_token(), headers)


def reply_port(message: SipMessage, source: int) -> int:
    """Over UDP, a caller listens at the port in its Via unless it asks for `rport` (RFC 3581)."""
    named = re.search(r":\s*([0-9]{1,5})\s*$", message.via.partition(";")[0])
    is_named = named and 0 < int(named[1]) < 65536 and parameter(message.via, "rport") is None
    return int(named[1]) if named and is_named else source


def _reply(
    request: SipMessage,
    peer: Peer,
    status: int,
    tag: str,
    headers: Iterable[tuple[str, str]],
    body: bytes = b"",
) -> SipMessage:
    response = request.reply(status, tag, headers, body)
    last, comma, earlier = response.headers["Via"].partition(",")
    last = re.sub(r";\s*rport(?=\s*(;|$))", f";rport={peer.port}", last, count=1)
    response.headers.pairs[0] = ("Via", f"{last};received={peer.host}{comma}{earlier}")
    return response
