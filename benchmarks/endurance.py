"""A server's memory and descriptors over one very long stream, and over many calls, half of them cut off.

    python benchmarks/endurance.py [--minutes 120] [--calls 1000]

Starts its own server on loopback, and sends the bundled sample as fast as the server takes it.
"""

import argparse
import asyncio
import json
from collections.abc import Iterator
from typing import NamedTuple

import httpx
import numpy as np
import psutil
from websockets.asyncio.client import ClientConnection, connect

from clearline.addresses import STREAM_PATH
from clearline.audio.files import read_audio
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline.units import RATE
from clearline_client import Sending
from clearline_client.packetizer import Packetizer
from clearline_lab.bench.measuring import megabytes
from clearline_lab.bench.serving import fast_call, packets
from clearline_server.process import ServerProcess

ANSWER_SECONDS = 10  # the sample, and then silence
READINGS = 4
CALLS_AT_ONCE = 20


class Reading(NamedTuple):
    after: str
    megabytes: float
    descriptors: int


def read(server: ServerProcess, after: str) -> Reading:
    return Reading(after, round(megabytes(server.pid), 1), psutil.Process(server.pid).num_fds())


async def long_stream(server: ServerProcess, minutes: float) -> tuple[list[Reading], list[str]]:
    """Readings at even steps, and the text of every final."""
    speech = read_audio(SAMPLE_PATH)
    answer = np.pad(speech, (0, ANSWER_SECONDS * RATE - len(speech)))
    packetizer, readings = Packetizer(Sending()), []
    async with connect(server.ws + STREAM_PATH, proxy=None, ping_interval=None) as socket:
        finals = asyncio.create_task(_final_texts(socket))
        for step in range(1, READINGS + 1):
            for _ in range(round(minutes * 60 / READINGS / ANSWER_SECONDS)):
                for packet, _ in packetizer.push(answer):
                    await socket.send(packet or b"")
                await (await socket.ping())  # the server has read it all
            readings.append(read(server, f"{minutes * step / READINGS:g} minutes of one stream"))
        await socket.send('{"type": "end"}')
        return readings, await finals


async def _final_texts(socket: ClientConnection) -> list[str]:
    events = (json.loads(message) async for message in socket)
    return [event["text"] async for event in events if event["type"] == "final"]


async def many_calls(server: ServerProcess, calls: int) -> list[Reading]:
    """Readings at even steps, each once the server has closed every call so far."""
    messages, gate = packets(read_audio(SAMPLE_PATH)[: 3 * RATE]), asyncio.Semaphore(CALLS_AT_ONCE)

    async def call(number: int) -> None:
        async with gate:
            await (_cut_off(server, messages) if number % 2 else fast_call(server.ws, messages))

    readings = []
    for step in range(1, READINGS + 1):
        await asyncio.gather(*map(call, range(calls // READINGS)))
        await until_idle(server)
        readings.append(read(server, f"{calls * step // READINGS} calls"))
    return readings


async def _cut_off(server: ServerProcess, messages: list[bytes]) -> None:
    """Drop the connection in the middle of a word, with a UDP port open."""
    socket = await connect(server.ws + STREAM_PATH, proxy=None, open_timeout=60)
    await socket.send('{"type": "udp"}')
    await socket.recv()
    for message in messages[: len(messages) * 2 // 3]:
        await socket.send(message)
    socket.transport.abort()


async def until_idle(server: ServerProcess) -> None:
    async with asyncio.timeout(60), httpx.AsyncClient(trust_env=False, timeout=None) as client:
        while 'clearline_in_use{kind="calls"} 0.0' not in (await client.get(f"{server.http}/metrics")).text:
            await asyncio.sleep(0.1)
    await asyncio.sleep(0.2)


def report(minutes: float, calls: int) -> Iterator[str]:
    with ServerProcess() as server:
        start = read(server, "start-up")
        streamed, texts = asyncio.run(long_stream(server, minutes))
        called = asyncio.run(many_calls(server, calls))
    yield "| After | Resident MB | Descriptors |\n|---|---|---|"
    for reading in (start, *streamed, *called):
        yield f"| {' | '.join(map(str, reading))} |"
    yield f"\nThe stream gave {len(texts)} finals, {texts.count(SAMPLE_TEXT)} of them the sample's text."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=120)
    parser.add_argument("--calls", type=int, default=1000)
    print(*report(**vars(parser.parse_args())), sep="\n")
