"""The calling side of one SIP dialog, over UDP."""

import asyncio
from typing import Any, cast

from clearline.errors import ClearlineError
from clearline.mrcp.framing import read_datagram, unquoted
from clearline.mrcp.sip import SDP, SipMessage, address, new_token, uri_of, waits


class Dialog(asyncio.DatagramProtocol):
    """On a socket that is connected to the server."""

    def __init__(self, target: str) -> None:
        self._target = target
        self._from, self._to = f"<sip:clearline@invalid>;tag={new_token()}", f"<{target}>"
        self._id, self._sequence = new_token(), 0
        self._answer: asyncio.Future[SipMessage] | None = None
        self._ack = b""
        self.is_up = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._udp = cast(asyncio.DatagramTransport, transport)
        self.host, port = transport.get_extra_info("sockname")[:2]
        self._address = address(self.host, port)

    def datagram_received(self, data: bytes, source: tuple[Any, ...]) -> None:
        try:
            message = SipMessage.of(read_datagram(data))
        except ClearlineError:
            return
        if message.headers["Call-ID"] != self._id:
            return
        if message.status >= 200:
            if self._answer and not self._answer.done() and message.sequence == self._sequence:
                self._answer.set_result(message)
            elif message.method == "INVITE" and self._ack:
                self._udp.sendto(self._ack)
        elif not message.status and message.method != "ACK":
            self.is_up &= message.method != "BYE"
            self._udp.sendto(bytes(message.reply(200 if message.method in ("BYE", "OPTIONS") else 405, "")))

    def error_received(self, error: Exception) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_exception(ClearlineError("unreachable", f"nothing takes SIP at {self._target}"))

    async def invite(self, offer: bytes) -> bytes:
        """Make or change the call, and give the SDP answer."""
        self._sequence += 1
        request = self._request("INVITE", offer)
        response = await self._transact(request)
        if response.status < 300:
            self._to, self.is_up = response.headers["To"], True
            self._target = uri_of(response.headers["Contact"]) or self._target
        ack = self._request("ACK")
        if response.status >= 300:  # this ACK is part of the INVITE's transaction
            same = {"Via": request.headers["Via"], "To": response.headers["To"]}
            ack.headers.pairs = [(name, same.get(name, value)) for name, value in ack.headers.pairs]
        self._ack = bytes(ack)
        self._udp.sendto(self._ack)
        if response.status >= 300:
            cause = unquoted(response.headers["Warning"].split(" ", 2)[-1])
            code = "busy" if response.status in (486, 503) else "refused"
            raise ClearlineError(code, f"the call was refused with {response.status} {cause}".strip())
        return response.body

    async def hang_up(self) -> None:
        if self.is_up:
            self._sequence, self.is_up = self._sequence + 1, False
            await self._transact(self._request("BYE"))

    def _request(self, method: str, body: bytes = b"") -> SipMessage:
        headers = [("From", self._from), ("To", self._to), ("Call-ID", self._id)]
        headers += [("Contact", f"<sip:clearline@{self._address}>"), ("Content-Type", SDP)] if body else []
        return SipMessage.request(method, self._target, self._sequence, f"UDP {self._address}", headers, body)

    async def _transact(self, request: SipMessage) -> SipMessage:
        answer: asyncio.Future[SipMessage] = asyncio.get_running_loop().create_future()
        self._answer = answer
        for wait in waits():
            self._udp.sendto(bytes(request))
            await asyncio.wait([answer], timeout=wait)
            if answer.done():
                return answer.result()
        raise ClearlineError("unreachable", f"{self._target} did not answer {request.method}")
