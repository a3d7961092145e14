import asyncio
import time

import pytest

from clearline.call.session import Session, advance_sessions
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline_client import Sending
from clearline_client.packetizer import Packetizer
from clearline_server import scheduler as module
from clearline_server.limits import Slots
from clearline_server.scheduler import Scheduler
from clearline_server.service import Service
from clearline_server.settings import Settings
from tests.server.support import PATIENCE, SPEECH, rtp, silence


class Live:
    slowed = failed = False

    def __init__(self):
        self.session, self.events = Session(), []
        for packet in rtp()[:90]:
            self.session.receive(packet, 0)

    def deliver(self, events):
        self.events += events

    def fail(self):
        self.failed = True


def run(scenario):
    async def main():
        scheduler = Scheduler(Slots("calls", 1))
        beat = asyncio.create_task(scheduler.run())
        async with asyncio.timeout(PATIENCE):
            await scenario(scheduler)
        assert not beat.done()

    asyncio.run(main())


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def test_live_calls_are_served_while_bulk_work_never_ends():
    async def scenario(scheduler):
        with scheduler.beating(live := Live()):
            while not live.events:
                async with scheduler.turn():
                    time.sleep(0.01)
        assert live.events[0].type == "speech-start"

    run(scenario)


def test_bulk_work_waits_for_a_busy_loop_but_not_for_ever_and_a_live_turn_goes_first():
    async def scenario():
        scheduler, order = Scheduler(calls := Slots("calls", 1)), []

        async def work(name, live):
            async with scheduler.turn(live):
                order.append(name)

        with calls.take():
            async with scheduler.turn():
                time.sleep(0.01)
            turns = asyncio.gather(work("bulk", False), work("more bulk", False), work("live", True))
            while not turns.done():
                await asyncio.sleep(0)
                order.append("busy")
                time.sleep(0.003)
        assert [name for name in order if name != "busy"] == ["live", "bulk", "more bulk"]
        assert module._MOST_RESTS <= order.index("bulk") < 100

    asyncio.run(scenario())


def test_waiting_requests_share_one_batch(monkeypatch):
    batches, advance = [], module.advance_sessions
    monkeypatch.setattr(
        module, "advance_sessions", lambda batch, *a: batches.append(len(batch)) or advance(batch, *a)
    )

    async def scenario(scheduler):
        quiet, speaking = Session(), Session()
        speaking.hear(SPEECH[:7900])
        (nothing,), (events,) = await asyncio.gather(
            scheduler.advance([quiet]), scheduler.advance([speaking])
        )
        assert batches == [2] and nothing == [] and events

    run(scenario)


@pytest.mark.parametrize("part", ["tick", "deliver"])
def test_a_fault_fails_only_its_own_call(monkeypatch, part):
    monkeypatch.setattr(module, "_GROUPS", 1)

    async def scenario(scheduler):
        with scheduler.beating(unlucky := Live()), scheduler.beating(other := Live()):
            setattr(unlucky.session if part == "tick" else unlucky, part, lambda _: 1 / 0)
            await until(lambda: unlucky.failed and other.events)
        assert not other.failed

    run(scenario)


@pytest.mark.parametrize(("keys", "no_input_ms"), [("", None), ("12", None), ("", 100)])
def test_a_call_is_urgent_whenever_a_final_is_due_and_seldom_otherwise(keys, no_input_ms):
    options, sender = Options(model="neural", no_input_ms=no_input_ms), Packetizer(Sending())
    session, eager = Session(options), Session(options)
    packets = sender.press(keys) if keys else sender.push(silence(0) if no_input_ms else SPEECH)
    urgent, finals, soonest = [], [], []
    for index, (packet, _) in enumerate(packets + sender.push(silence(4))):
        session.receive(packet, 0)
        urgent.append(session.is_urgent)
        if index % 12 == 0 or urgent[-1]:
            finals += [index for one in advance_sessions([session])[0] if one.type == "final"]
        eager.receive(packet, 0)
        soonest += [index for one in advance_sessions([eager])[0] if one.type == "final"]
    assert len(finals) == 1 and finals == soonest and sum(urgent) < len(urgent) / 8


def test_an_urgent_call_does_not_wait_for_its_group(monkeypatch):
    monkeypatch.setattr(module, "_GROUPS", 10_000)
    monkeypatch.setattr(module, "_BEAT_SECONDS", 0.02)

    async def scenario(scheduler):
        await until(lambda: scheduler.now > 0)
        with scheduler.beating(live := Live()):
            live.session.end()
            await until(lambda: live.events)
        assert live.events[-1].type == "final"

    run(scenario)


def test_a_long_backlog_is_worked_off_in_slices(monkeypatch):
    taken, advance = [], module.advance_sessions

    def measured(sessions, sliced):
        before = sessions[0].pending
        events = advance(sessions, sliced)
        taken.append(before - sessions[0].pending)
        return events

    monkeypatch.setattr(module, "advance_sessions", measured)

    async def scenario(scheduler):
        with scheduler.beating(live := Live()):
            live.session.hear(silence(59))
            await until(lambda: not live.session.busy)
        assert sum(taken) > 59 * 8000 and max(taken) <= 3 * 8000

    run(scenario)


def test_the_servers_own_stall_is_lag_and_not_the_callers_silence():
    async def scenario(scheduler):
        await until(lambda: scheduler.now > 0)
        before = scheduler.now
        time.sleep(2.2)
        await until(lambda: scheduler.now > before)
        assert scheduler.lag > 0.1 and scheduler.now - before == pytest.approx(0.5, abs=0.49)

    run(scenario)


def test_a_server_that_runs_late_has_no_room_below_its_limit():
    service = Service(Settings())
    service.scheduler.lag = 0.3
    service.admission.check_room(most_lag=0.5)
    with pytest.raises(ClearlineError, match="running late"):
        service.admission.check_room(most_lag=0.1)


def test_bulk_work_waits_for_all_live_calls_in_line():
    order = []

    async def scenario(scheduler):
        async def work(live):
            async with scheduler.turn(live):
                order.append(live)
                await asyncio.sleep(0)

        await asyncio.gather(work(True), work(True), work(True), work(False))

    run(scenario)
    assert order == [True, True, True, False]
