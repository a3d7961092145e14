"""A UDP port that takes one call's RTP."""

import asyncio
import random
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from clearline.call.jitter import LONGEST_SEQUENCE_STEP
from clearline.errors import ClearlineError
from clearline.rtp.packet import RtpPacket, parse_packet
from clearline.rtp.serial import sequence_step, timestamp_step

_LARGEST_DATAGRAM = 65535
_BUFFER_BYTES = 1 << 20
_RTCP_TYPES = range(192, 224)
_HANDOVER_SECONDS = 0.3
_MOST_CLAIMS, _LARGEST_CLAIM = 1000, 2000  # packets and bytes, which bound what a stranger can make us hold
_LONGEST_TIMESTAMP_STEP = 60 * 48000


class Stream(NamedTuple):
    host: str
    port: int
    ssrc: int


class RtpPort:
    """Keeps to the first stream of RTP that reaches it.

    The stream may move to another address, as when a NAT forgets it. That is believed only of packets that
    continue its source, numbers and clock, and only once the old address has fallen silent.
    """

    def __init__(self, udp: socket.socket) -> None:
        self._socket = udp
        self.host, self.number = udp.getsockname()[:2]
        self.admits: Callable[[Stream], bool] = lambda stream: True  # asked of those that were not expected
        self._sender: Any = None
        self._expected: tuple[str, int] | None = None
        self._may_move = False
        self._latest = b""
        self._claimant: Any = None
        self._claims: list[bytes] = []
        self._claimed_at = 0.0

    def fileno(self) -> int:
        return self._socket.fileno()

    @property
    def stream(self) -> Stream | None:
        packet = _rtp(self._latest)
        return Stream(self._sender[0], self._sender[1], packet.ssrc) if packet else None

    def expect(self, address: tuple[str, int]) -> None:
        """Signalling has named the sender, which outranks any other. A NAT may give it some new address."""
        if address != self._expected:
            self._expected, self._may_move = address, True

    async def readable(self) -> None:
        loop = asyncio.get_running_loop()
        ready = asyncio.Event()
        loop.add_reader(self._socket, ready.set)
        timer = loop.call_later(_HANDOVER_SECONDS, ready.set) if self._claims else None
        try:
            await ready.wait()
        finally:
            loop.remove_reader(self._socket)
            if timer:
                timer.cancel()

    def read(self, most: int, last: bool = False) -> Iterator[bytes]:
        """The stream's packets that have arrived. With `last`, none is held back."""
        for _ in range(most):
            try:
                data, address = self._socket.recvfrom(_LARGEST_DATAGRAM)
            except BlockingIOError:
                break
            if address != self._sender and not self._turn_to(data, address):
                continue
            if len(data) >= 12 and data[1] not in _RTCP_TYPES:
                self._latest, self._claims = data, []
            yield data
        if self._claims and (last or time.monotonic() - self._claimed_at >= _HANDOVER_SECONDS):
            claims, self._claims = self._claims, []
            self._sender, self._latest = self._claimant, claims[-1]
            yield from claims

    def _turn_to(self, data: bytes, address: Any) -> bool:
        """Whether this new address is the sender from now on."""
        packet, is_expected = _rtp(data), address[:2] == self._expected
        if not (packet and (is_expected or self.admits(Stream(address[0], address[1], packet.ssrc)))):
            return False
        if is_expected or self._sender is None or self._may_move:
            self._sender, self._may_move = address, False
            return True
        if len(data) <= _LARGEST_CLAIM and _continues(_rtp(self._latest), packet):
            self._claim(data, address)
        return False

    def _claim(self, data: bytes, address: Any) -> None:
        if not self._claims:
            self._claimant, self._claimed_at = address, time.monotonic()
        if address == self._claimant and len(self._claims) < _MOST_CLAIMS:
            self._claims.append(data)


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


def _rtp(data: bytes) -> RtpPacket | None:
    try:
        return parse_packet(data)
    except ClearlineError:
        return None


def _continues(earlier: RtpPacket | None, packet: RtpPacket) -> bool:
    return (
        earlier is not None
        and packet.ssrc == earlier.ssrc
        and 0 < sequence_step(earlier.sequence, packet.sequence) <= LONGEST_SEQUENCE_STEP
        and abs(timestamp_step(earlier.timestamp, packet.timestamp)) <= _LONGEST_TIMESTAMP_STEP
    )
