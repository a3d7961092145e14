"""The SIP port: signalling over UDP and TCP, and MRCP's control connections on the same TCP port."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, cast

from cachetools import LRUCache

from clearline.errors import ClearlineError
from clearline.mrcp.framing import Frame, FrameReader, TooLarge, read_datagram
from clearline.mrcp.message import CHANNEL, MrcpMessage
from clearline.mrcp.sip import SipMessage
from clearline.rtp.sdp import write_sdp
from clearline_server.admit import count_refusal
from clearline_server.limits import Slots
from clearline_server.logs import log, log_fault
from clearline_server.protocols.mrcp.agent import Agent, Peer, refusal, reply_port
from clearline_server.protocols.mrcp.call import Call, EndedStreams
from clearline_server.protocols.mrcp.offers import capabilities
from clearline_server.protocols.mrcp.ports import claim_port, route_to
from clearline_server.service import Service

_TICK_SECONDS = 0.1
_LARGEST_SIP_BODY = 32_768
_REMEMBERED_STREAMS = 4096
_READ_BYTES = 65_536
_UNSENT_BYTES = 4 << 20
_REQUESTS_AT_ONCE = 64  # on one connection


@asynccontextmanager
async def serving_mrcp(service: Service) -> AsyncIterator[None]:
    """Take calls while the block runs, if there is a SIP port. Those that are left get a BYE."""
    if not service.settings.sip_port:
        yield
        return
    udp, tcp = claim_port(service.settings)
    listener = Listener(service, udp.getsockname()[1])
    await asyncio.get_running_loop().create_datagram_endpoint(lambda: listener, sock=udp)
    server = await asyncio.start_server(listener.converse, sock=tcp, backlog=1024)
    ticking = asyncio.create_task(listener.run())
    log("sip", port=listener.port)
    try:
        yield
    finally:
        ticking.cancel()
        server.close()
        await listener.close()


class Link:
    """A TCP connection."""

    def __init__(self, writer: asyncio.StreamWriter, now: float) -> None:
        self.writer = writer
        self.used_at = now
        self.lost_at: float | None = None
        self.room = asyncio.Semaphore(_REQUESTS_AT_ONCE)

    def send(self, data: bytes) -> None:
        if self.writer.is_closing():
            return
        self.writer.write(data)
        if self.writer.transport.get_write_buffer_size() > _UNSENT_BYTES:
            self.writer.transport.abort()


class Listener(asyncio.DatagramProtocol):
    def __init__(self, service: Service, port: int) -> None:
        self.port = port
        self._service, self._settings = service, service.settings
        self._agent = Agent(self)
        self._calls: dict[str, Call] = {}
        self._ended: EndedStreams = LRUCache(_REMEMBERED_STREAMS)
        self._links: set[Link] = set()
        self._tasks: set[asyncio.Task[Any]] = set()
        # A call may have one for SIP and one for MRCP, and a platform keeps a few spare.
        self._slots = Slots("connections", 2 * service.settings.max_calls + 16)

    def accept(self, peer: Peer, hang_up: Callable[[str], None]) -> Call:
        return Call(self._service, peer, hang_up, self._calls, self._ended)

    def describe(self, peer: Peer) -> bytes:
        self._service.admission.check_room()
        return write_sdp(peer.ours[0], capabilities())

    def refused(self, error: ClearlineError) -> None:
        count_refusal(error)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            try:
                self._tick(self._service.scheduler.now)
            except Exception:
                log_fault()

    def _tick(self, now: float) -> None:
        self._agent.tick(now)
        for call in list(self._calls.values()):
            call.tick(now)
        for link in [link for link in self._links if now - link.used_at > self._settings.idle_seconds]:
            link.used_at = now
            if not (
                self._agent.serves(link.send) or any(call.control is link for call in self._calls.values())
            ):
                link.writer.transport.abort()

    async def close(self) -> None:
        self._agent.hang_up_all("shutdown")
        self._udp.close()
        for link in self._links:
            link.writer.close()
        await asyncio.sleep(_TICK_SECONDS)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._udp = cast(asyncio.DatagramTransport, transport)

    def datagram_received(self, data: bytes, source: tuple[Any, ...]) -> None:
        try:
            message = SipMessage.of(read_datagram(data))
            target = (source[0], reply_port(message, source[1]), *source[2:])
            bound = route_to(source, self._udp.get_extra_info("sockname")[0])
            peer = self._peer(lambda data: self._udp.sendto(data, target), "UDP", source, bound)
            if self._settings.admits_sip(peer.host):
                self._agent.receive(message, peer)
            else:
                self._refuse(message, peer, _forbidden())
        except ClearlineError, OSError:
            pass  # there is not enough of a request to address an answer
        except Exception:
            log_fault()

    def _peer(
        self, send: Callable[[bytes], None], transport: str, source: tuple[Any, ...], bound: str
    ) -> Peer:
        return Peer(
            send,
            transport,
            source[0],
            source[1],
            bound,
            (str(self._settings.sip_address or bound), self.port),
        )

    def _refuse(self, message: SipMessage, peer: Peer, error: ClearlineError) -> None:
        if not message.status and message.method != "ACK":
            count_refusal(error)
            peer.send(bytes(refusal(message, peer, error)))

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        link, clock = Link(writer, self._service.scheduler.now), self._service.scheduler
        try:
            if not (source := writer.get_extra_info("peername")):
                return
            if not self._settings.admits_sip(source[0]):
                raise _forbidden()
            writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            peer = self._peer(link.send, "TCP", source, writer.get_extra_info("sockname")[0])
            frames = FrameReader(self._settings.max_message_kb * 1024)
            with self._slots.take():
                self._links.add(link)
                while data := await reader.read(_READ_BYTES):
                    for frame in frames.push(data):
                        link.used_at = clock.now
                        await self._take(frame, link, peer)
                        await asyncio.sleep(0)
        except ClearlineError as error:
            count_refusal(error)
        except OSError:
            pass
        except Exception:
            log_fault()
        finally:
            self._links.discard(link)
            link.lost_at = clock.now
            writer.close()

    async def _take(self, read: Frame | TooLarge, link: Link, peer: Peer) -> None:
        frame = read if isinstance(read, Frame) else Frame(*read, b"")
        if not frame.start.startswith("MRCP/"):
            if frame is read and len(frame.body) <= _LARGEST_SIP_BODY:
                return self._agent.receive(SipMessage.of(frame), peer)
            return self._refuse(
                SipMessage.of(frame), peer, ClearlineError("too-large", "the body is too large")
            )
        request = MrcpMessage.of(frame)
        if request.state:
            return
        if frame is not read:
            link.send(bytes(request.reply(504)))
        elif not (call := self._calls.get(request.headers[CHANNEL])):
            link.send(bytes(request.reply(405 if request.headers[CHANNEL] else 406)))
        else:
            # In a task, so that one call's large grammar does not hold up the others on its connection.
            await link.room.acquire()
            self._tasks.add(task := asyncio.create_task(_obey(call, request, link)))
            task.add_done_callback(self._tasks.discard)


async def _obey(call: Call, request: MrcpMessage, link: Link) -> None:
    try:
        await call.obey(request, link)
    except Exception:
        log_fault()
        link.send(bytes(request.reply(501)))
    finally:
        link.room.release()


def _forbidden() -> ClearlineError:
    return ClearlineError("forbidden-network", "this address is not in the server's --sip-allow")
