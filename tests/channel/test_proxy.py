import asyncio
import socket
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed, InvalidStatus

from clearline.rtp.packet import RtpPacket
from clearline_channel import Link, LinkSettings
from clearline_channel.proxy import websocket_proxy
from clearline_channel.relay import udp_relay

PACKETS = [bytes(RtpPacket(0, n, 160 * n, 7, b"\xff" * 160)) for n in range(100)]
ROUGH = LinkSettings(loss=0.2, burst=3, jitter_ms=80, duplicate=0.05, delay_ms=10, seed=1)


def expected(settings, connection=0):
    link = Link(settings, connection)
    return [arrival for packet in PACKETS for arrival in link.send(packet)] + link.drain()


async def echo(client):
    async for message in client:
        if message == "end":
            await client.close(4001, "done")
        elif message == "die":
            client.transport.abort()
        else:
            await client.send(message)


@asynccontextmanager
async def linked(settings, handler=echo, reports=None, **server_keywords):
    async with asyncio.timeout(30), serve(handler, "127.0.0.1", 0, **server_keywords) as server:
        to = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with websocket_proxy(
            settings, to, on_report=([] if reports is None else reports).append
        ) as port:
            yield lambda path="/v1/stream", **keywords: connect(
                f"ws://127.0.0.1:{port}{path}", proxy=None, **keywords
            )


async def exchange(dialling, messages):
    replies = []
    async with dialling as client:
        for message in messages:
            await client.send(message)
        with pytest.raises(ConnectionClosed):
            while True:
                replies.append(await client.recv())
    return replies, (client.close_code, client.close_reason)


def test_each_connection_is_damaged_and_drained_before_its_control_message():
    async def run():
        reports = []
        async with linked(ROUGH, reports=reports) as dial:
            for connection in range(2):
                replies, closing = await exchange(dial(), [*PACKETS, "listen", "end"])
                assert replies == [*expected(ROUGH, connection), "listen"] and closing == (4001, "done")
        assert [(report.connection, report.packets) for report in reports] == [(0, 100), (1, 100)]
        assert reports[0].lost_packets != reports[1].lost_packets

    asyncio.run(run())


def test_packets_on_their_way_arrive_though_the_sender_stops_and_after_the_delay():
    async def run():
        async with linked(LinkSettings(jitter_ms=50, delay_ms=400)) as dial, dial() as client:
            start = asyncio.get_running_loop().time()
            await client.send(PACKETS[0])
            assert await client.recv() == PACKETS[0]
            assert asyncio.get_running_loop().time() - start >= 0.4

    asyncio.run(run())


def test_path_query_key_origin_and_subprotocol_pass():
    async def tell(client):
        request = client.request
        await client.send(f"{request.path} {request.headers['Authorization']} {request.headers['Origin']}")
        await echo(client)

    async def run():
        async with linked(LinkSettings(loss=1), tell, subprotocols=["ws"]) as dial:
            headers = {"Authorization": "Bearer k", "Origin": "https://example.com"}
            dialling = dial("/vosk?grammar=a%7Cb", additional_headers=headers, subprotocols=["ws"])
            replies, _ = await exchange(dialling, [PACKETS[0], "end"])
        assert replies == ["/vosk?grammar=a%7Cb Bearer k https://example.com", PACKETS[0]]

    asyncio.run(run())


def test_a_refusal_and_a_dead_server_reach_the_client_as_they_are():
    def refuse(client, request):
        if "busy" in request.path:
            response = client.respond(503, "full")
            response.headers["Retry-After"] = "1"
            return response

    async def run():
        async with linked(ROUGH, process_request=refuse) as dial:
            with pytest.raises(InvalidStatus) as caught:
                await dial("/v1/stream?busy")
            response = caught.value.response
            assert (response.status_code, response.body, response.headers["Retry-After"]) == (
                503,
                b"full",
                "1",
            )
            assert (await exchange(dial(), ["die"]))[1][0] == 1006

    asyncio.run(run())


def test_a_client_that_vanishes_frees_its_connection_to_the_server():
    async def run():
        codes = asyncio.Queue()

        async def note(client):
            await client.wait_closed()
            codes.put_nowait(client.close_code)

        async with linked(ROUGH, note) as dial:
            (await dial()).transport.abort()
            assert await codes.get() == 1006

    asyncio.run(run())


def test_an_absent_server_is_a_502():
    async def run():
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            async with websocket_proxy(ROUGH, f"ws://127.0.0.1:{unused.getsockname()[1]}") as port:
                with pytest.raises(InvalidStatus, match="502"):
                    await connect(f"ws://127.0.0.1:{port}/v1/stream", proxy=None)

    asyncio.run(run())


def udp_socket(timeout):
    bound = socket.socket(type=socket.SOCK_DGRAM)
    bound.bind(("127.0.0.1", 0))
    bound.settimeout(timeout)
    return bound


def test_the_udp_relay_damages_each_sender_apart_and_passes_replies():
    async def run():
        loop = asyncio.get_running_loop()
        with udp_socket(0) as receiver, udp_socket(0) as first, udp_socket(0) as second:
            async with (
                asyncio.timeout(30),
                udp_relay(ROUGH, f"udp://127.0.0.1:{receiver.getsockname()[1]}") as port,
            ):
                for connection, sender in enumerate((first, second)):
                    for packet in PACKETS:
                        sender.sendto(packet, ("127.0.0.1", port))
                    wanted = expected(ROUGH, connection)
                    arrived = [await loop.sock_recvfrom(receiver, 2000) for _ in wanted]
                    assert [data for data, _ in arrived] == wanted
                    receiver.sendto(b"reply", arrived[0][1])
                    assert await loop.sock_recv(sender, 99) == b"reply"

    asyncio.run(run())


def test_the_command_says_where_it_listens_and_what_it_did():
    with udp_socket(30) as receiver, udp_socket(30) as sender:
        to = f"udp://127.0.0.1:{receiver.getsockname()[1]}"
        arguments = ["channel", "--listen", "127.0.0.1:0", "--to", to, "--duplicate", "1"]
        with subprocess.Popen(
            [sys.executable, "-m", "clearline_cli", *arguments], stdout=subprocess.PIPE, text=True
        ) as link:
            try:
                port = int(link.stdout.readline().split()[2].rpartition(":")[2])
                sender.sendto(PACKETS[0], ("127.0.0.1", port))
                assert [receiver.recv(2000), receiver.recv(2000)] == PACKETS[:1] * 2
            finally:
                link.terminate()
            assert link.stdout.read() == "connection 0: 1 packets, 0 lost (0.0 %), 1 duplicated\n"
        assert link.returncode == 0
