"""Small, untimed runs of the scripts in benchmarks/."""

import asyncio
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from clearline.sample import SAMPLE_TEXT
from clearline_server.process import ServerProcess
from tests.server.support import wait_until_idle

LIMIT = 24


def script(name):
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / f"benchmarks/{name}.py"))


@pytest.fixture(scope="module")
def fresh():
    """Of its own, since memory that other tests freed would hide growth."""
    with ServerProcess("--max-calls", str(LIMIT)) as running:
        yield running


def test_memory_is_flat_over_a_long_stream(fresh):
    readings, texts = asyncio.run(script("endurance").long_stream(fresh, minutes=10))
    assert texts == [SAMPLE_TEXT] * 60
    # Keeping the last three quarters' audio, even as G.711, would take 3.6 MB.
    assert readings[-1].megabytes < readings[0].megabytes + 2


def test_memory_and_descriptors_return_after_calls_half_of_them_cut_off(fresh):
    endurance = script("endurance")
    before = endurance.read(fresh, "")
    readings = asyncio.run(endurance.many_calls(fresh, calls=4 * LIMIT))
    assert readings[-1].descriptors == before.descriptors
    # The allocator settles over hundreds of calls. Keeping these 72 calls' networks would take over 30 MB.
    assert readings[-1].megabytes < readings[0].megabytes + 15
    assert '"level": "error"' not in fresh.log()


def test_twice_the_limit_and_an_upload_leave_admitted_calls_whole(fresh):
    wait_until_idle(fresh)
    outcome = asyncio.run(script("overload").offer(fresh, LIMIT, extra=LIMIT, seconds=1.4, upload=30))
    assert outcome.texts == ["four one"] * LIMIT and len(outcome.refusals) == LIMIT
