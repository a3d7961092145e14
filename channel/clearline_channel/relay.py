"""A UDP relay that damages RTP on its way to any receiver. Replies pass back untouched."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

from clearline.addresses import host_and_port
from clearline.errors import ClearlineError
from clearline.rtp.payloads import PAYLOAD_TYPES, PayloadTypes
from clearline_channel.driver import Message, Reporter, drive, link_maker
from clearline_channel.link import Link
from clearline_channel.settings import LinkSettings

IDLE_SECONDS = 30
MOST_SENDERS = 500
_MOST_QUEUED = 4000

Address = tuple[Any, ...]


@asynccontextmanager
async def udp_relay(
    settings: LinkSettings,
    to: str,
    host: str = "127.0.0.1",
    port: int = 0,
    on_report: Reporter = lambda report: None,
    payload_types: PayloadTypes = PAYLOAD_TYPES,
) -> AsyncIterator[int]:
    """Relay while the block runs, and give the port. Each sender is a connection, which ends when idle."""
    loop = asyncio.get_running_loop()
    try:
        found = await loop.getaddrinfo(*host_and_port(to.removeprefix("udp://")), type=socket.SOCK_DGRAM)
    except socket.gaierror, UnicodeError:
        raise ClearlineError("unreachable", f"cannot find the host of {to!r}") from None
    # No refusal tells UDP that it chose wrongly, and RTP receivers mostly listen on IPv4.
    receiver = min(found, key=lambda entry: entry[0] != socket.AF_INET)[4]
    relay = _Relay(receiver, link_maker(settings, payload_types), on_report)
    relay.front, _ = await loop.create_datagram_endpoint(lambda: _Socket(relay.accept), (host, port))
    try:
        yield relay.front.get_extra_info("sockname")[1]
    finally:
        relay.front.close()
        for task in relay.tasks:
            task.cancel()
        await asyncio.gather(*relay.tasks, return_exceptions=True)


class _Socket(asyncio.DatagramProtocol):
    def __init__(self, on_datagram: Callable[[bytes, Address], None]) -> None:
        self._on_datagram = on_datagram

    def datagram_received(self, data: bytes, addr: Address) -> None:
        self._on_datagram(data, addr)


class _Relay:
    front: asyncio.DatagramTransport

    def __init__(self, receiver: Address, new_link: Callable[[], Link], on_report: Reporter) -> None:
        self._receiver, self._new_link, self._on_report = receiver[:2], new_link, on_report
        self._queues: dict[Address, asyncio.Queue[bytes]] = {}
        self.tasks: set[asyncio.Task[None]] = set()

    def accept(self, data: bytes, sender: Address) -> None:
        if sender not in self._queues:
            if len(self._queues) >= MOST_SENDERS:
                return
            self._queues[sender] = asyncio.Queue(_MOST_QUEUED)
            task = asyncio.create_task(self._carry(sender, self._new_link()))
            self.tasks.add(task)
            task.add_done_callback(self.tasks.discard)
        with suppress(asyncio.QueueFull):
            self._queues[sender].put_nowait(data)

    async def _carry(self, sender: Address, link: Link) -> None:
        queue = self._queues[sender]

        async def receive() -> Message | None:
            with suppress(TimeoutError):
                async with asyncio.timeout(IDLE_SECONDS):
                    return await queue.get()
            return None

        async def send(message: Message) -> None:
            back.sendto(cast(bytes, message))

        try:
            # A socket for each sender, so that the receiver can tell them apart and answer each.
            back, _ = await asyncio.get_running_loop().create_datagram_endpoint(
                lambda: _Socket(lambda data, _: self.front.sendto(data, sender)), remote_addr=self._receiver
            )
            try:
                await drive(link, receive, send)
            finally:
                back.close()
        finally:
            del self._queues[sender]
            self._on_report(link.report)
