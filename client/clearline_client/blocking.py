"""The client for ordinary programs: the asyncio one, run on a thread of its own."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from anyio.from_thread import BlockingPortal, start_blocking_portal
from numpy.typing import ArrayLike

from clearline.options import Options
from clearline.results import Event, Failure, Final, Transcript
from clearline.units import Mask
from clearline_client.asynchronous import DEFAULT_URL, AsyncClient
from clearline_client.stream import AsyncStream, EventHandler
from clearline_client.uploads import File


class Stream:
    """AsyncStream's methods, which here block. `on_event` runs on another thread, and must not call them."""

    def __init__(self, stream: AsyncStream, portal: BlockingPortal) -> None:
        self._stream, self._call = stream, portal.call
        self.finals = stream.finals

    def __iter__(self) -> Iterator[Event]:
        return iter(self.next_event, None)

    def send(self, samples: ArrayLike, lost: Mask | None = None) -> None:
        self._call(self._stream.send, samples, lost)

    def press(self, keys: str) -> None:
        self._call(self._stream.press, keys)

    def listen(self, options: Options | None = None, **keywords: Any) -> None:
        self._call(partial(self._stream.listen, options, **keywords))

    def start_timers(self) -> None:
        self._call(self._stream.start_timers)

    def open_udp(self) -> int:
        return self._call(self._stream.open_udp)

    def end(self) -> None:
        self._call(self._stream.end)

    def finish(self) -> list[Final]:
        return self._call(self._stream.finish)

    def next_event(self) -> Event | None:
        return self._call(self._stream.next_event)

    def next_final(self) -> Final | None:
        return self._call(self._stream.next_final)


class Client:
    """Takes the same arguments as AsyncClient."""

    def __init__(self, url: str = DEFAULT_URL, api_key: str | None = None, **keywords: Any) -> None:
        self._client = AsyncClient(url, api_key, **keywords)

    @contextmanager
    def stream(
        self, options: Options | None = None, *, on_event: EventHandler | None = None, **keywords: Any
    ) -> Iterator[Stream]:
        stream = self._client.stream(options, on_event=on_event, **keywords)
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(stream):
            yield Stream(stream, portal)

    def recognize(
        self, files: Iterable[File] | Path | str, options: Options | None = None, **keywords: Any
    ) -> list[Transcript | Failure]:
        with start_blocking_portal() as portal:
            return portal.call(partial(self._client.recognize, files, options, **keywords))
