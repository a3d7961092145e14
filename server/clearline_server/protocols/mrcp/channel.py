"""The recogniser's state machine (RFC 6787, section 9.1): requests and events in, messages out."""

import re
import secrets
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple, Protocol

from clearline.errors import ClearlineError
from clearline.mrcp.message import COMPLETE, IN_PROGRESS, PENDING, Cause, MrcpMessage
from clearline.mrcp.outcome import RECOGNITION_COMPLETE, Cited, completion, failure
from clearline.results import Event, Final, SpeechStart
from clearline_server.catalogue import Choice
from clearline_server.protocols.mrcp import grammars
from clearline_server.protocols.mrcp.parameters import ILLEGAL, BadHeader, Parameters, ignored

FOREIGN = "language-unsupported"

_ACTIVE = "Active-Request-Id-List"
_MOST_QUEUED = 8
_CAUSES = {
    "bad-grammar": Cause.COMPILATION_FAILURE,
    grammars.NOT_LOADED: Cause.LOAD_FAILURE,
    grammars.NOT_FETCHED: Cause.URI_FAILURE,
    grammars.NOT_DEFINED: Cause.DEFINITION_FAILURE,
    FOREIGN: Cause.LANGUAGE_UNSUPPORTED,
}


class Recognition(NamedTuple):
    request: MrcpMessage
    parameters: Parameters
    grammars: list[Cited]
    choice: Choice


class Line(Protocol):
    """What a channel drives."""

    def send(self, message: MrcpMessage) -> None: ...

    async def prepare(self, options: Mapping[str, object], language: str) -> Choice: ...

    def listen(self, recognition: Recognition | None) -> None: ...

    def start_timers(self) -> None: ...


class Channel:
    """Takes one request at a time, and sends exactly one response to each."""

    def __init__(self, line: Line, fetch: grammars.Fetch) -> None:
        self.is_closed = False
        self._line = line
        self._grammars = grammars.Grammars(fetch)
        self._parameters = Parameters()
        self._queue: deque[Recognition] = deque()  # the first is in progress
        self._has_input = False

    async def obey(self, request: MrcpMessage) -> None:
        try:
            if request.name not in _METHODS:
                self._line.send(request.reply(401))
            elif method := _METHODS[request.name][bool(self._queue)]:
                await method(self, request)
            else:
                self._line.send(request.reply(402))
        except BadHeader as error:
            self._line.send(request.reply(404 if error.code == ILLEGAL else 409, [error.header]))
        except ClearlineError as error:
            self._line.send(request.reply(407, failure(_CAUSES.get(error.code, Cause.ERROR), error.message)))

    def hear(self, event: Event) -> None:
        """Take an event of the recognition in progress."""
        request = self._queue[0].request
        if isinstance(event, SpeechStart) and not self._has_input:
            self._has_input = True
            headers = [("Input-Type", event.mode), ("Proxy-Sync-Id", secrets.token_hex(8))]
            self._line.send(request.event("START-OF-INPUT", IN_PROGRESS, headers))
        elif isinstance(event, Final):
            _, parameters, cited, _ = self._queue.popleft()
            self._line.send(completion(request, _above(event, parameters["confidence-threshold"]), cited))
            if event.status == "match":
                self._begin()
            else:
                self.abandon(Cause.CANCELLED, "the recognition before it failed")

    def abandon(self, cause: Cause, reason: str) -> None:
        """End every recognition with no result."""
        while self._queue:
            self._complete(self._queue.popleft(), cause, reason)
        self._begin()

    def _complete(self, recognition: Recognition, cause: Cause, reason: str) -> None:
        self._line.send(recognition.request.event(RECOGNITION_COMPLETE, COMPLETE, failure(cause, reason)))

    def _begin(self) -> None:
        self._has_input = False
        self._line.listen(self._queue[0] if self._queue else None)

    async def _set_params(self, request: MrcpMessage) -> None:
        self._parameters = self._parameters.changed(request.headers)
        self._line.send(request.reply(201 if ignored(request.headers) else 200))

    async def _get_params(self, request: MrcpMessage) -> None:
        status = 201 if ignored(request.headers) else 200
        self._line.send(request.reply(status, self._parameters.report(request.headers)))

    async def _define_grammar(self, request: MrcpMessage) -> None:
        if not (name := grammars.name_of(request.headers)):
            return self._line.send(request.reply(406))
        self._grammars.define(name, (await self._prepare(request)).grammars if request.body else [])
        self._line.send(request.reply(200, [("Completion-Cause", Cause.SUCCESS)]))

    async def _recognize(self, request: MrcpMessage) -> None:
        if len(self._queue) > _MOST_QUEUED:
            raise ClearlineError("busy", f"at most {_MOST_QUEUED} recognitions may wait")
        recognition = await self._prepare(request)
        if name := grammars.name_of(request.headers):
            self._grammars.define(name, recognition.grammars)
        first = self._queue[0] if self._queue else None
        if first and first.parameters["cancel-if-queue"]:
            self._complete(self._queue.popleft(), Cause.CANCELLED, "another RECOGNIZE came")
        self._line.send(request.reply(200, state=PENDING if self._queue else IN_PROGRESS))
        self._queue.append(recognition)
        if self._queue[0] is not first:
            self._begin()

    async def _prepare(self, request: MrcpMessage) -> Recognition:
        parameters = self._parameters.changed(request.headers)
        cited = await self._grammars.read(request.headers, request.body) if request.body else []
        if not cited:
            raise ClearlineError(grammars.NOT_LOADED, "the request holds no grammar")
        options = parameters.options | {"grammar": [one.text for one in cited]}
        choice = await self._line.prepare(options, parameters["speech-language"])
        if self.is_closed:
            raise ClearlineError("closed", "the channel was closed meanwhile")
        return Recognition(request, parameters, cited, choice)

    async def _start_input_timers(self, request: MrcpMessage) -> None:
        if self._queue:
            self._line.start_timers()
        self._line.send(request.reply(200))

    async def _stop(self, request: MrcpMessage) -> None:
        named = set(map(int, re.findall("[0-9]{1,10}", request.headers[_ACTIVE])))
        stopped = [one.request.id for one in self._queue if not named or one.request.id in named]
        was_running = bool(stopped) and self._queue[0].request.id in stopped
        self._queue = deque(one for one in self._queue if one.request.id not in stopped)
        self._line.send(request.reply(200, [(_ACTIVE, ",".join(map(str, stopped)))] if stopped else []))
        if was_running:
            self._begin()


def _above(final: Final, threshold: float) -> Final:
    """A platform takes every entry of an n-best list as a match."""
    kept = [other for other in final.alternatives if other.confidence >= threshold]
    return final.model_copy(update={"alternatives": kept})


_Method = Callable[[Channel, MrcpMessage], Awaitable[None]]

# What each method does when idle, and while recognising.
_METHODS: dict[str, tuple[_Method, _Method | None]] = {
    "SET-PARAMS": (Channel._set_params, Channel._set_params),
    "GET-PARAMS": (Channel._get_params, Channel._get_params),
    "DEFINE-GRAMMAR": (Channel._define_grammar, None),
    "RECOGNIZE": (Channel._recognize, Channel._recognize),
    # It can cross a completion on the wire, and FreeSWITCH would take a 402 for a broken channel.
    "START-INPUT-TIMERS": (Channel._start_input_timers, Channel._start_input_timers),
    "STOP": (Channel._stop, Channel._stop),
}
