"""Runs a link against the wall clock, for the WebSocket proxy and the UDP relay."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import count

from clearline.rtp.payloads import PayloadTypes
from clearline_channel.link import Link
from clearline_channel.report import Report
from clearline_channel.settings import LinkSettings

Message = bytes | str
Reporter = Callable[[Report], None]

_MOST_IN_FLIGHT = 2000
# How much later than its timestamps a sender may be, before the packets on their way stop waiting for it.
_SLACK_SECONDS = 0.25


def link_maker(settings: LinkSettings, payload_types: PayloadTypes) -> Callable[[], Link]:
    """Gives each new connection's link. A bad trace or recording is refused now, not at the first call."""
    Link(settings)
    numbers = count()
    return lambda: Link(settings, next(numbers), payload_types)


async def drive(
    link: Link,
    receive: Callable[[], Awaitable[Message | None]],
    send: Callable[[Message], Awaitable[None]],
    is_rtp: bool = True,
) -> None:
    """Carry messages until `receive` gives None. Text always passes, after every packet sent before it."""
    clock = asyncio.get_running_loop().time
    in_flight: asyncio.Queue[tuple[float, Message | None]] = asyncio.Queue(_MOST_IN_FLIGHT)

    async def deliver() -> None:
        while True:
            due, message = await in_flight.get()
            if message is None:
                return
            if due > clock():
                await asyncio.sleep(due - clock())
            await send(message)

    async def next_arrivals() -> list[Message | None]:
        wait = link.longest_wait
        try:
            async with asyncio.timeout(None if wait is None else wait + _SLACK_SECONDS):
                message = await receive()
        except TimeoutError:
            return [*link.drain()]
        return [*link.send(message)] if is_rtp and isinstance(message, bytes) else [*link.drain(), message]

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(deliver())
        arrivals: list[Message | None] = []
        while None not in arrivals:
            arrivals = await next_arrivals()
            for message in arrivals:
                await in_flight.put((clock() + link.settings.delay_ms / 1000, message))
