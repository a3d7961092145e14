"""A UDP port that takes one call's RTP."""

import asyncio
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from clearline.errors import ClearlineError
from clearline.rtp.packet import parse_packet

_LARGEST_DATAGRAM = 65535
_BUFFER_BYTES = 1 << 20


class RtpPort:
    """Keeps to the first address that sends it RTP."""

    def __init__(self, udp: socket.socket) -> None:
        self._socket = udp
        self._sender: Any = None
        self.host, self.number = udp.getsockname()[:2]

    async def readable(self) -> None:
        loop = asyncio.get_running_loop()
        ready = asyncio.Event()
        loop.add_reader(self._socket, ready.set)
        try:
            await ready.wait()
        finally:
            loop.remove_reader(self._socket)

    def read(self, most: int) -> Iterator[bytes]:
        """The sender's packets that have arrived."""
        for _ in range(most):
            try:
                data, address = self._socket.recvfrom(_LARGEST_DATAGRAM)
            except BlockingIOError:
                return
            if self._sender is None and _is_rtp(data):
                self._sender = address
                # From here on the kernel drops other senders' datagrams; some may be queued already.
                with suppress(OSError):
                    self._socket.connect(address)
            if address == self._sender:
                yield data


@contextmanager
def open_port(host: str, numbers: range) -> Iterator[RtpPort]:
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.setblocking(False)
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        _bind_any(udp, host, numbers)
        yield RtpPort(udp)


def _bind_any(udp: socket.socket, host: str, numbers: range) -> None:
    # In random order: the next port should be hard to guess, and unlikely to get a past call's stragglers.
    for number in random.SystemRandom().sample(numbers, len(numbers)):
        with suppress(OSError):
            return udp.bind((host, number))
    raise ClearlineError("busy", "every UDP port in the server's range is taken")


def _is_rtp(data: bytes) -> bool:
    try:
        return parse_packet(data) is not None
    except ClearlineError:
        return False
