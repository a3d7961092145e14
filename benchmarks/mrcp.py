"""MRCP under load: the wait for finals with many calls at once, and memory over calls that end badly.

    python benchmarks/mrcp.py [--live 100] [--calls 1000] [--model english]

Starts its own server on loopback. Every call says the bundled sample, which is synthesised.
"""

import argparse
import asyncio
import socket
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack
from typing import NamedTuple

import numpy as np
from endurance import CALLS_AT_ONCE, READINGS, Reading, read, until_idle

from clearline.audio.files import read_audio
from clearline.call.session import Session, advance_sessions
from clearline.errors import ClearlineError
from clearline.mrcp.framing import Headers
from clearline.mrcp.message import VENDOR
from clearline.mrcp.outcome import RECOGNITION_COMPLETE, Cited, final_of
from clearline.options import Options, validated
from clearline.results import Final
from clearline.sample import SAMPLE_PATH
from clearline.units import RATE
from clearline_client import MrcpCall, Sending, mrcp_call
from clearline_client.packetizer import Outgoing, Packetizer
from clearline_lab.bench.measuring import process_clock
from clearline_server.process import ServerProcess, free_port
from clearline_server.protocols.mrcp.parameters import Parameters

SPEECH = read_audio(SAMPLE_PATH)
GRAMMAR, VALUE = "digits?length=8", "41592608"
RAMP_SECONDS = 2  # answers start, and so end, spread over this long
TICK_SECONDS = 0.005
IDLE_SECONDS = 5

Given = Mapping[str, str]


class Answer(NamedTuple):
    packets: list[tuple[float, bytes]]  # each with its time, up to the one without which there is no final
    ended: float  # when the timer ran out, or the terminator was pressed


def rehearse(outgoing: list[Outgoing], headers: Given) -> Answer:
    """Find which packet settles the answer, by recognising after each one."""
    options = Parameters().changed(Headers(headers.items())).options | {"grammar": GRAMMAR}
    session, packets, now = Session(validated(Options, options)), [], 0.0
    for data, seconds in outgoing:
        now += seconds  # a packet can leave only once its audio is over
        packets.append((now, data or b""))
        session.receive(data or b"", now)
        for event in advance_sessions([session])[0]:
            if isinstance(event, Final):
                return Answer(packets, event.time)
    raise RuntimeError("the answer has no final")


async def ask_all(pid: int, rtp: socket.socket, calls: list[MrcpCall], answer: Answer, headers: Given) -> str:
    """One loop paces every call. Waits count from when packets were due, so a slow sender cannot flatter."""
    for call in calls:
        await call.request("RECOGNIZE", headers, GRAMMAR)
    starts = np.linspace(0, RAMP_SECONDS, len(calls))
    plan = sorted((start + at, n, data) for n, start in enumerate(starts) for at, data in answer.packets)

    async def final(call: MrcpCall) -> tuple[float, bool]:
        while (event := await call.receive()).name != RECOGNITION_COMPLETE:
            pass
        return time.perf_counter(), final_of(event, [Cited("", GRAMMAR)]).value == VALUE

    finals, clock = asyncio.gather(*map(final, calls)), process_clock(pid)
    cpu, began = clock(), time.perf_counter()
    for due, number, data in plan:
        if (wait := began + due - time.perf_counter()) > 0:
            await asyncio.sleep(max(wait, TICK_SECONDS))
        rtp.sendto(data, calls[number].audio_address)
    arrivals, right = np.array(await finals).T
    load = (clock() - cpu) / (len(calls) * answer.packets[-1][0])
    waits = (1000 * (arrivals - began - starts - since) for since in (answer.packets[-1][0], answer.ended))
    cells = ["{:.0f}; {:.0f}".format(*np.percentile(one, [50, 95])) for one in waits]
    return f"{right.sum():.0f} of {len(calls)} | {' | '.join(cells)} | {1 / load:.0f}"


async def live_calls(pid: int, url: str, count: int, headers: Given) -> list[str]:
    keypad = Packetizer(Sending())
    spoken = rehearse(Packetizer(Sending()).push(np.pad(SPEECH, (0, 3 * RATE))), headers)
    keyed = rehearse(keypad.push(np.zeros(RATE, np.float32)) + keypad.press(VALUE + "#"), headers)
    async with AsyncExitStack() as stack:
        calls = [await stack.enter_async_context(mrcp_call(url)) for _ in range(count)]
        rtp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        asked = {"Spoken": spoken, "Keyed": keyed}
        return [f"| {name} | {await ask_all(pid, rtp, calls, one, headers)} |" for name, one in asked.items()]


async def many_calls(server: ServerProcess, url: str, count: int, headers: Given) -> list[str]:
    """Every other call stops in mid-word with no BYE. Half of those leave their control connection open."""
    gate, ends, start = asyncio.Semaphore(CALLS_AT_ONCE), Counter[str](), SPEECH[: 2 * RATE]
    headers = {**headers, "Speech-Incomplete-Timeout": "400"}
    cut_short = Packetizer(Sending()).push(start)

    async def converse(number: int) -> str:
        async with AsyncExitStack() as stack:
            async with gate:
                call = await stack.enter_async_context(mrcp_call(url, Sending(fast=True)))
                if number % 2:
                    await call.recognize("digits", start, headers=headers)
                    return "answered"
                await call.request("RECOGNIZE", headers, GRAMMAR)
                await call.send(cut_short)
                call.dialog.is_up = False
            await asyncio.sleep(2 * IDLE_SECONDS if number % 4 else 0)
            return "dropped"

    async def dial(number: int) -> None:
        try:
            ends[await converse(number)] += 1
        except ClearlineError as error:
            if error.code != "busy":
                raise
            await asyncio.sleep(1)
            await dial(number)

    readings: list[Reading] = []
    for step in range(1, READINGS + 1):
        await asyncio.gather(*map(dial, range(count // READINGS)))
        await until_idle(server)
        readings.append(read(server, f"{count * step // READINGS} calls"))
    return [*(f"| {' | '.join(map(str, reading))} |" for reading in readings), f"\nCalls: {dict(ends)}."]


def report(live: int, calls: int, model: str) -> Iterator[str]:
    port, headers = free_port(), {VENDOR: f"clearline.model={model}", "DTMF-Term-Char": "#"}
    url = f"sip:127.0.0.1:{port}"
    if live:
        with ServerProcess("--sip-port", str(port)) as server:
            yield "Waits are in ms: the median, and the 95th percentile.\n"
            yield "| Answer | Right | From the deciding packet | From the answer's end | Calls a core |"
            yield "|---|---|---|---|---|"
            yield from asyncio.run(live_calls(server.pid, url, live, headers))
    if calls:
        with ServerProcess("--sip-port", str(port), "--idle-seconds", str(IDLE_SECONDS)) as server:
            yield "\n| After | Resident MB | Descriptors |\n|---|---|---|"
            yield f"| {' | '.join(map(str, read(server, 'start-up')))} |"
            yield from asyncio.run(many_calls(server, url, calls, headers))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--live", type=int, default=100)
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--model", default="english")
    for line in report(**vars(parser.parse_args())):
        print(line, flush=True)
