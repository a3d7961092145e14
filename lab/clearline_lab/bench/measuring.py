"""Clocks, the sizes of a run, and the records that it gives."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple

import psutil
from pydantic import BaseModel

Clock = Callable[[], float]
# Given a duration, prepares work on that much audio.
Preparer = Callable[[float], Callable[[], object]]


class Sizes(NamedTuple):
    """Durations are seconds of audio."""

    short: float = 15
    long: float = 150
    file: float = 600
    clips: int = 200
    calls: int = 200
    call: float = 12
    stream: float = 1200
    starts: int = 5
    names: int = 50_000
    bulk: int = 18  # times that `clearline transcribe` is given each file
    least_cpu: float = 0.2  # work is repeated until it has taken this long


QUICK = Sizes(
    short=3,
    long=12,
    file=12,
    clips=4,
    calls=4,
    call=1,
    stream=20,
    starts=1,
    names=200,
    bulk=1,
    least_cpu=0.02,
)


class Figure(BaseModel):
    name: str
    value: float
    unit: str


class Cost(BaseModel):
    """Milliseconds of CPU for each second of audio. Cost is linear if `long` is no more than `short`."""

    name: str
    short: float
    long: float


def cpu_seconds(work: Callable[[], object], least: float, clock: Clock = time.process_time) -> float:
    """The mean CPU time of one run."""
    start, runs = clock(), 0
    while (spent := clock() - start) < least or not runs:
        work()
        runs += 1
    return spent / runs


def cost(name: str, prepare: Preparer, sizes: Sizes, clock: Clock = time.process_time) -> Cost:
    prepare(sizes.short)()  # loads kernels and fills caches
    short, long = (
        1000 * cpu_seconds(prepare(s), sizes.least_cpu, clock) / s for s in (sizes.short, sizes.long)
    )
    return Cost(name=name, short=short, long=long)


def family_clock() -> float:
    """The CPU time of this process and of its children that have ended."""
    return sum(os.times()[:4])


def process_clock(pid: int) -> Clock:
    """Another process's CPU time."""
    process = psutil.Process(pid)
    return lambda: float(sum(process.cpu_times()[:2]))


def megabytes(pid: int) -> float:
    return float(psutil.Process(pid).memory_info().rss / 1e6)


def speed(name: str, audio_seconds: float, cpu: float) -> Figure:
    return Figure(name=name, value=audio_seconds / cpu, unit="× real time")
