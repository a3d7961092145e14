"""A WebSocket proxy that damages the audio on its way to a server."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus

from websockets import Subprotocol
from websockets.asyncio.client import ClientConnection, connect
from websockets.asyncio.connection import Connection
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.frames import CloseCode
from websockets.headers import parse_subprotocol
from websockets.http11 import Request, Response

from clearline.addresses import STREAM_PATH, websocket_base
from clearline.results import Problem
from clearline.rtp.payloads import PAYLOAD_TYPES, PayloadTypes
from clearline_channel.driver import Message, Reporter, drive, link_maker
from clearline_channel.link import Link
from clearline_channel.settings import LinkSettings

# Origin goes on too, or the proxy would let in the browsers that the server keeps out.
_PASSED_ON = ("Authorization", "Origin")
_PASSED_BACK = ("Retry-After", "WWW-Authenticate")
_CONNECT_SECONDS = 8
# The library's own log would show request lines, and a query may hold a key.
_NO_LOG = logging.Logger("clearline_channel.proxy", logging.CRITICAL)


@asynccontextmanager
async def websocket_proxy(
    settings: LinkSettings,
    to: str,
    host: str = "127.0.0.1",
    port: int = 0,
    on_report: Reporter = lambda report: None,
    payload_types: PayloadTypes = PAYLOAD_TYPES,
) -> AsyncIterator[int]:
    """Serve while the block runs, and give the port. `on_report` hears of each connection as it ends."""
    proxy = _Proxy(websocket_base(to), link_maker(settings, payload_types), on_report)
    async with serve(
        proxy.carry,
        host,
        port,
        process_request=proxy.dial,
        select_subprotocol=proxy.subprotocol,
        compression=None,
        ping_interval=None,
        logger=_NO_LOG,
    ) as server:
        yield next(iter(server.sockets)).getsockname()[1]


class _Proxy:
    def __init__(self, base: str, new_link: Callable[[], Link], on_report: Reporter) -> None:
        self._base, self._new_link, self._on_report = base, new_link, on_report
        self._servers: dict[ServerConnection, ClientConnection] = {}

    async def dial(self, client: ServerConnection, request: Request) -> Response | None:
        """Connect to the server before answering the client, so that a refusal reaches it unchanged."""
        if not request.path.startswith("/") or "Sec-WebSocket-Key" not in request.headers:
            return _refusal(
                client, HTTPStatus.UPGRADE_REQUIRED, "not-websocket", "this link carries only WebSockets"
            )
        headers = [(name, value) for name in _PASSED_ON for value in request.headers.get_all(name)]
        try:
            offered = [
                p
                for line in request.headers.get_all("Sec-WebSocket-Protocol")
                for p in parse_subprotocol(line)
            ]
            server = await connect(
                self._base + request.path,
                additional_headers=headers,
                subprotocols=offered or None,
                compression=None,
                proxy=None,
                open_timeout=_CONNECT_SECONDS,
                ping_interval=None,
                logger=_NO_LOG,
            )
        except InvalidStatus as refused:
            response = client.respond(
                refused.response.status_code, bytes(refused.response.body).decode(errors="replace")
            )
            for name in _PASSED_BACK:
                for value in refused.response.headers.get_all(name):
                    response.headers[name] = value
            return response
        except OSError, WebSocketException:
            message = "the link cannot reach its server: is it up and ready, at the link's --to address?"
            return _refusal(client, HTTPStatus.BAD_GATEWAY, "unreachable", message)
        self._servers[client] = server
        # This also covers a client whose handshake goes on to fail.
        client.connection_lost_waiter.add_done_callback(lambda _: self._abandon(client))
        return None

    def subprotocol(self, client: ServerConnection, offered: Sequence[Subprotocol]) -> Subprotocol | None:
        return self._servers[client].subprotocol

    async def carry(self, client: ServerConnection) -> None:
        server, link = self._servers.pop(client), self._new_link()
        is_rtp = client.request is not None and client.request.path.partition("?")[0].endswith(STREAM_PATH)

        async def receive() -> Message | None:
            with suppress(ConnectionClosed):
                return await client.recv()
            return None

        async def send(message: Message) -> None:
            with suppress(ConnectionClosed):
                await server.send(message)

        async def answer() -> None:
            with suppress(ConnectionClosed):
                async for message in server:
                    with suppress(ConnectionClosed):
                        await client.send(message)
            await _close_like(client, server)

        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(answer())
                await drive(link, receive, send, is_rtp)
                await _close_like(server, client)
        finally:
            server.transport.abort()
            self._on_report(link.report)

    def _abandon(self, client: ServerConnection) -> None:
        if server := self._servers.pop(client, None):
            server.transport.abort()


async def _close_like(connection: Connection, closed: Connection) -> None:
    """End one side as the other ended: a cut line must not look like a polite goodbye."""
    await closed.wait_closed()
    if closed.close_code in (None, CloseCode.ABNORMAL_CLOSURE):
        connection.transport.close()
    elif closed.close_code == CloseCode.NO_STATUS_RCVD:
        await connection.close()
    else:
        await connection.close(closed.close_code or 0, closed.close_reason or "")


def _refusal(client: ServerConnection, status: HTTPStatus, code: str, message: str) -> Response:
    return client.respond(status, f'{{"error":{Problem(code=code, message=message).model_dump_json()}}}')
