"""What each voice platform's protocol costs the server, beside our own: live calls, and then files.

    python benchmarks/platforms.py [--calls 50] [--model english]

Starts its own server and webhook on loopback. Each call says the bundled sample at its real pace.
"""

import argparse
import asyncio
import json
import time
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import httpx
import numpy as np
from websockets.asyncio.client import ClientConnection, connect

from clearline.addresses import STREAM_PATH
from clearline.audio.files import encode_audio, read_audio
from clearline.audio.resampling import resample
from clearline.codecs.g711 import MU_LAW
from clearline.codecs.pcm import encode_pcm
from clearline.options import Options
from clearline.sample import SAMPLE_PATH
from clearline.units import RATE
from clearline_lab.bench.measuring import cpu_seconds, process_clock
from clearline_lab.bench.serving import PACKET_SECONDS, packets
from clearline_server.process import ServerProcess, free_port

SPEECH, ANSWER = read_audio(SAMPLE_PATH), "41592608"
RAMP_TICKS = 100  # calls start, and so end, spread over this many packets
LONG_FILE_ANSWERS = 15
LEAST_CPU_SECONDS = 0.5

Message = str | bytes
Final = dict[str, Any]


class Dialect(NamedTuple):
    path: str
    messages: Callable[[int], Sequence[Message]]  # of the call with this number, one for each tick


def dialects(model: str) -> dict[str, Dialect]:
    def cut(audio: bytes, bytes_a_second: int) -> list[bytes]:
        size = round(bytes_a_second * PACKET_SECONDS)
        return [audio[at : at + size] for at in range(0, len(audio), size)]

    def twilio(name: str, **fields: object) -> str:
        return json.dumps({"event": name, "streamSid": "MZ" + 32 * "0", name: fields})

    rtp, narrow = packets(SPEECH), cut(encode_pcm(SPEECH), 2 * RATE)
    wide = cut(encode_pcm(resample(SPEECH, RATE, 2 * RATE)), 4 * RATE)
    media = [
        twilio(
            "media",
            track="inbound",
            chunk=str(n + 1),
            timestamp=str(20 * n),
            payload=b64encode(data).decode(),
        )
        for n, data in enumerate(cut(MU_LAW.encode(SPEECH), RATE))
    ]
    return {
        "`/v1/stream`": Dialect(f"{STREAM_PATH}?model={model}", lambda _: [*rtp, '{"type": "end"}']),
        "`/twilio`, to the webhook": Dialect(
            f"/twilio?model={model}",
            lambda call: [twilio("start", callSid=str(call)), *media, twilio("stop")],
        ),
        "`/jambonz`": Dialect(
            f"/jambonz?model={model}",
            lambda _: ['{"type": "start", "interimResults": true}', *narrow, '{"type": "stop"}'],
        ),
        "`/v1/listen`, 16 kHz": Dialect(
            f"/v1/listen?model={model}&encoding=linear16&sample_rate={2 * RATE}&interim_results=true",
            lambda _: [*wide, '{"type": "CloseStream"}'],
        ),
    }


class Finals:
    """Each call's first final and when it came, whether by its socket or by the webhook."""

    def __init__(self, calls: int) -> None:
        self.of_call: list[asyncio.Future[tuple[float, Final]]] = [asyncio.Future() for _ in range(calls)]

    async def read_socket(self, call: int, socket: ClientConnection) -> None:
        async for text in socket:
            message = json.loads(text)
            self._note(call, message.get("clearline", message))

    async def read_post(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        final = json.loads(await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0])))
        writer.write(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
        writer.close()
        self._note(int(final["callSid"]), final)

    def _note(self, call: int, message: Final) -> None:
        if "status" in message and not self.of_call[call].done():
            self.of_call[call].set_result((time.perf_counter(), message))


async def live(server: ServerProcess, webhook_port: int, dialect: Dialect, calls: int) -> str:
    """One loop paces every call. Waits count from when a call's last message was due."""
    finals, clock = Finals(calls), process_clock(server.pid)
    webhook = await asyncio.start_server(finals.read_post, "127.0.0.1", webhook_port)
    scripts = [(call * RAMP_TICKS // calls, dialect.messages(call)) for call in range(calls)]
    cpu = clock()
    sockets = [await connect(server.ws + dialect.path, compression=None, proxy=None) for _ in scripts]
    readers = asyncio.gather(*map(finals.read_socket, range(calls), sockets, strict=True))
    began = time.perf_counter()
    for tick in range(RAMP_TICKS + len(scripts[0][1])):
        await asyncio.sleep(began + tick * PACKET_SECONDS - time.perf_counter())
        for socket, (start, messages) in zip(sockets, scripts, strict=True):
            if 0 <= tick - start < len(messages):
                await socket.send(messages[tick - start])
    async with asyncio.timeout(60):
        _, *answers = await asyncio.gather(readers, *finals.of_call)
    cpu = clock() - cpu
    webhook.close()
    ends = [began + (start + len(messages) - 1) * PACKET_SECONDS for start, messages in scripts]
    wait = np.percentile([came - end for (came, _), end in zip(answers, ends, strict=True)], 95)
    right = sum(final["value"] == ANSWER for _, final in answers)
    return f"{calls * len(SPEECH) / RATE / cpu:,.0f} | {1000 * wait:,.0f} | {right} of {calls}"


def files(server: ServerProcess, model: str) -> Iterator[str]:
    long = np.tile(np.pad(SPEECH, (0, 3 * RATE)), LONG_FILE_ANSWERS)
    recordings = {len(samples) / RATE: encode_audio(samples) for samples in (SPEECH, long)}
    yield f"| Files | {' | '.join(f'{seconds:.0f} s' for seconds in recordings)} |\n|---|---:|---:|"
    with httpx.Client(base_url=server.http, params={"model": model}, trust_env=False, timeout=None) as client:
        uploads: dict[str, Callable[[bytes], object]] = {
            "/v1/recognize": lambda wav: client.post("/v1/recognize", files={"file": wav}).raise_for_status(),
            "/v1/listen": lambda wav: client.post("/v1/listen", content=wav).raise_for_status(),
        }
        for path, upload in uploads.items():
            upload(encode_audio(SPEECH))
            speeds = (
                seconds / cpu_seconds(partial(upload, wav), LEAST_CPU_SECONDS, process_clock(server.pid))
                for seconds, wav in recordings.items()
            )
            yield f"| `POST {path}` | {' | '.join(f'{speed:,.0f} ×' for speed in speeds)} |"


def report(calls: int, model: str) -> Iterator[str]:
    port = free_port()
    with ServerProcess("--webhook", f"http://127.0.0.1:{port}/", "--webhook-secret", "benchmark") as server:
        yield "| Live | Calls a core | End to final, 95th percentile, ms | Right |\n|---|---:|---:|---:|"
        for name, dialect in dialects(model).items():
            yield f"| {name} | {asyncio.run(live(server, port, dialect, calls))} |"
        yield ""
        yield from files(server, model)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=50)
    parser.add_argument("--model", default=Options().model)
    for line in report(**vars(parser.parse_args())):
        print(line, flush=True)
