"""A real server: first call, uploads, live calls under load, and memory on a long stream."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import median

import numpy as np
from websockets.asyncio.client import ClientConnection, connect

from clearline.acoustic.loading import BUNDLED
from clearline.addresses import STREAM_PATH
from clearline.audio.files import encode_audio
from clearline.units import RATE, Floats
from clearline_channel import Link, LinkSettings
from clearline_client import Client, Sending
from clearline_client.packetizer import Packetizer
from clearline_lab.bench.material import Material
from clearline_lab.bench.measuring import Figure, Sizes, cpu_seconds, megabytes, process_clock, speed
from clearline_server.process import ServerProcess

PACKET_SECONDS = 0.02
LIVE_LINE = LinkSettings(loss=0.1, burst=2)
_RAMP_SECONDS = 2  # calls start, and so end, spread over this long
_END = '{"type": "end"}'


def server_figures(server: ServerProcess, material: Material, sizes: Sizes) -> Iterator[Figure]:
    """The server must be new. The long stream comes early, as freed memory would hide its growth."""
    yield from _first_call(server, material, sizes)
    yield from asyncio.run(_long_stream(server, material, sizes))
    yield from asyncio.run(_live_calls(server, material, sizes))
    yield from _uploads(server, material, sizes)


def packets(samples: Floats) -> list[bytes]:
    return [data for data, _ in Packetizer(Sending()).push(samples, flush=True) if data]


async def fast_call(url: str, messages: Sequence[bytes]) -> float:
    """Send everything at once, and give the seconds until the server has answered and closed."""
    start = time.perf_counter()
    async with dial(url) as socket:
        await _finish(socket, messages)
    return time.perf_counter() - start


def dial(url: str) -> connect:
    # An unbounded queue, so that results need no reader while we send.
    return connect(url + STREAM_PATH, compression=None, proxy=None, max_queue=None, ping_interval=None)


async def _finish(socket: ClientConnection, messages: Sequence[bytes] = ()) -> None:
    for message in messages:
        await socket.send(message)
    await socket.send(_END)
    async for _ in socket:  # raises, unless the server ends the call well
        pass


def _first_call(server: ServerProcess, material: Material, sizes: Sizes) -> Iterator[Figure]:
    messages = packets(material.stretch(3))
    first, *later = (1000 * asyncio.run(fast_call(server.ws, messages)) for _ in range(sizes.calls // 2))
    yield Figure(name="A server's first call, 3 s sent at once", value=first, unit="ms")
    yield Figure(name=f"Its next {len(later)} calls, median", value=median(later), unit="ms")


def _uploads(server: ServerProcess, material: Material, sizes: Sizes) -> Iterator[Figure]:
    kinds = {"one long file": [material.stretch(sizes.file)], "3 s files": material.clips(sizes.clips)}
    for model in BUNDLED:
        for what, recordings in kinds.items():
            files = [("audio.wav", encode_audio(samples)) for samples in recordings]
            upload = partial(Client(server.http).recognize, files, model=model)
            cpu = cpu_seconds(upload, sizes.least_cpu, process_clock(server.pid))
            yield speed(f"REST, {model}, {what}", sum(map(len, recordings)) / RATE, cpu)


async def _live_calls(server: ServerProcess, material: Material, sizes: Sizes) -> list[Figure]:
    """One loop paces every call, since a timer for each would cost more than the server does."""
    ramp = int(min(_RAMP_SECONDS, sizes.call) / PACKET_SECONDS)
    sent = packets(material.stretch(sizes.call))
    sockets = [await dial(server.ws) for _ in range(sizes.calls)]
    ticks: list[list[tuple[ClientConnection, bytes | None]]] = [[] for _ in range(ramp + len(sent))]
    for number, socket in enumerate(sockets):
        link, start = Link(LIVE_LINE, number), number * ramp // sizes.calls
        for tick, packet in enumerate(sent, start):
            ticks[tick] += [(socket, arrived) for arrived in link.send(packet)]
        ticks[start + len(sent)].append((socket, None))

    async def end(socket: ClientConnection, due: float) -> float:
        await _finish(socket)
        return time.perf_counter() - due

    clock, endings, memory = process_clock(server.pid), [], 0.0
    cpu, began = clock(), time.perf_counter()
    for tick, actions in enumerate(ticks):
        # Waits count from when `end` was due, so a sender that has fallen behind cannot flatter them.
        due = began + tick * PACKET_SECONDS
        await asyncio.sleep(due - time.perf_counter())
        for socket, message in actions:
            if message is None:
                endings.append(asyncio.create_task(end(socket, due)))
            else:
                await socket.send(message)
        if tick == len(sent) - 1:
            memory = megabytes(server.pid)
    wait = float(np.percentile(await asyncio.gather(*endings), 95))
    load = f"{sizes.calls} live calls"
    return [
        Figure(
            name=f"WebSocket, {load}", value=sizes.calls * sizes.call / (clock() - cpu), unit="calls a core"
        ),
        Figure(name=f"From end to final, {load}, 95th percentile", value=1000 * wait, unit="ms"),
        Figure(name=f"Server memory, {load}", value=memory, unit="MB"),
    ]


async def _long_stream(server: ServerProcess, material: Material, sizes: Sizes) -> list[Figure]:
    messages, figures = packets(material.stretch(sizes.stream)), []
    async with dial(server.ws) as socket:
        for start, stop in ((0, len(messages) // 4), (len(messages) // 4, len(messages))):
            for message in messages[start:stop]:
                await socket.send(message)
            await (await socket.ping())  # the server has read it all
            name = f"Server memory, {stop * PACKET_SECONDS:.0f} s into one stream"
            figures.append(Figure(name=name, value=megabytes(server.pid), unit="MB"))
        await _finish(socket)
    return figures
