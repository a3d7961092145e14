"""Admitted calls' latency at the call limit, with twice the limit offered, and during an upload as well.

    python benchmarks/overload.py [--limit 200] [--seconds 12]

Starts its own server on loopback. The sender needs a core of its own, or it measures itself.
"""

import argparse
import asyncio
import json
import time
from collections.abc import Iterator
from typing import NamedTuple

import httpx
import numpy as np
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus

from clearline.addresses import RECOGNIZE_PATH, STREAM_PATH
from clearline.audio.files import encode_audio, read_audio
from clearline.sample import SAMPLE_PATH
from clearline.units import RATE
from clearline_lab.bench.serving import PACKET_SECONDS, packets
from clearline_server.process import ServerProcess

RAMP_TICKS = 100  # calls start, and so end, spread over this many packets' time
UPLOAD_SECONDS = 600


class Outcome(NamedTuple):
    texts: list[str]  # of each admitted call
    waits: list[float]  # from when its `end` was due to the close
    refusals: list[float]  # from dialling to the 503


async def offer(server: ServerProcess, limit: int, extra: int, seconds: float, upload: float = 0) -> Outcome:
    """`limit` real-time calls. Meanwhile `extra` more dial, and `upload` seconds are posted in a loop."""
    speech = read_audio(SAMPLE_PATH)
    messages = packets(np.resize(speech, int(seconds * RATE)))
    sockets = [await _dial(server) for _ in range(limit)]
    wav = encode_audio(np.resize(speech, int(upload * RATE)))
    uploading = asyncio.create_task(_upload_in_a_loop(server, wav)) if upload else None
    dialling = asyncio.gather(*(_be_refused(server, seconds / 2 * i / extra) for i in range(extra)))
    endings, began = [], time.monotonic()
    # One loop paces every call, since a timer for each would cost more than the server does.
    for tick in range(RAMP_TICKS + len(messages)):
        due = began + tick * PACKET_SECONDS
        await asyncio.sleep(due - time.monotonic())
        if tick == len(messages):
            await dialling  # none may still be dialling when the first slot comes free
        for number, socket in enumerate(sockets):
            index = tick - number * RAMP_TICKS // limit
            if 0 <= index < len(messages):
                await socket.send(messages[index])
            elif index == len(messages):
                endings.append(asyncio.create_task(_end(socket, due)))
    ended = await asyncio.gather(*endings)
    if uploading and not uploading.cancel():
        uploading.result()
    return Outcome([text for text, _ in ended], [wait for _, wait in ended], list(await dialling))


def _dial(server: ServerProcess) -> connect:
    return connect(server.ws + STREAM_PATH, proxy=None, max_queue=None, ping_interval=None, open_timeout=60)


async def _end(socket: ClientConnection, due: float) -> tuple[str, float]:
    await socket.send('{"type": "end"}')
    events = [json.loads(message) async for message in socket]
    return " ".join(event["text"] for event in events if event["type"] == "final"), time.monotonic() - due


async def _be_refused(server: ServerProcess, delay: float) -> float:
    await asyncio.sleep(delay)
    dialled = time.monotonic()
    try:
        await _dial(server)
    except InvalidStatus as refusal:
        if refusal.response.status_code != 503:
            raise
        return time.monotonic() - dialled
    raise RuntimeError("a call past the limit was admitted")


async def _upload_in_a_loop(server: ServerProcess, wav: bytes) -> None:
    async with httpx.AsyncClient(trust_env=False, timeout=None) as client:
        while True:
            (await client.post(server.http + RECOGNIZE_PATH, files={"file": wav})).raise_for_status()


def report(limit: int, seconds: float) -> Iterator[str]:
    def p95(times: list[float]) -> str:
        return f"{1000 * np.percentile(times, 95):.0f} ms" if times else ""

    yield "| Offered | Answered | Different answers | End to final, p95 | Refused | Refusal, p95 |"
    yield "|---|---|---|---|---|---|"
    with ServerProcess("--max-calls", str(limit)) as server:
        for extra, upload in ((0, 0), (limit, 0), (limit, UPLOAD_SECONDS)):
            texts, waits, refusals = asyncio.run(offer(server, limit, extra, seconds, upload))
            offered = f"{limit + extra} calls{' and uploads' if upload else ''}"
            cells = (offered, len(texts), len(set(texts)), p95(waits), len(refusals), p95(refusals))
            yield f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=12)
    for line in report(**vars(parser.parse_args())):
        print(line)
