import asyncio

import pytest

from clearline.errors import ClearlineError
from clearline_server.admit import Admission
from clearline_server.limits import Slots
from clearline_server.scheduler import Scheduler


def admitting(limit):
    calls = Slots("calls", limit)
    return Admission(calls, Scheduler(calls))


def test_a_place_is_held_until_the_call_ends_however_it_ends():
    admission = admitting(1)
    with pytest.raises(ClearlineError, match="limit of 1"), admission.call("test"), admission.call("test"):
        pass
    admission.check_room()


def test_draining_admits_nobody_and_waits_for_open_calls_until_the_time_is_up():
    async def scenario():
        admission = admitting(2)
        with admission.call("test"):
            admission.drain(60)
            with pytest.raises(ClearlineError, match="shutting down"):
                admission.check_room()
            waiting = asyncio.create_task(admission.drained())
            await asyncio.sleep(0)
            assert not waiting.done()
            admission.drain(0)
            await waiting

    asyncio.run(scenario())
