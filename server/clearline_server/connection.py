"""What every WebSocket protocol shares: admission, the idle and chatter limits, errors and the close."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect
from websockets.frames import CloseCode

from clearline.errors import ClearlineError
from clearline.options import gathered
from clearline.results import Error
from clearline_server.access import KEY_PARAMETER
from clearline_server.admit import count_refusal
from clearline_server.catalogue import Choice
from clearline_server.limits import Chatter
from clearline_server.logs import log_fault
from clearline_server.problems import internal_error, problem_of, refuse
from clearline_server.service import service_of

_FAREWELL_SECONDS = 5
_IDENTIFYING_SECONDS = 5
_LONGEST_CLOSE_REASON = 123  # bytes, by RFC 6455
_CHARACTERS_PER_MESSAGE = 32_768  # a longer one, such as a large grammar, counts as several

Conversation = Callable[["Connection"], Awaitable[None]]


class Connection:
    def __init__(
        self, socket: WebSocket, word_error: Callable[[Error], str | None] = Error.model_dump_json
    ) -> None:
        """`word_error` gives the protocol's message, if it has one, for the error that ends a call."""
        self._word_error = word_error
        self.socket = socket
        self.service = service_of(socket)
        self.query = gathered(pair for pair in socket.query_params.multi_items() if pair[0] != KEY_PARAMETER)
        self.chatter = Chatter()
        self._deadline: asyncio.Timeout | None = None
        self._extend_after = 0.0

    async def receive(self) -> bytes | dict[str, Any]:
        """The next binary or JSON message. Raises WebSocketDisconnect when the client has gone."""
        message = await self.socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect(message["code"])
        self.keep_alive()
        data: bytes | None = message.get("bytes")
        if data is not None:
            return data
        self.chatter.spend(1 + len(message["text"]) // _CHARACTERS_PER_MESSAGE)
        return _parse_control(message["text"])

    async def choose(self, values: Mapping[str, object]) -> Choice:
        """A client's options, checked and ready for a `Session`."""
        return await self.service.prepare(self.service.catalogue.choose(values))

    def keep_alive(self) -> None:
        """Put off the idle limit. Moving a timer costs too much to do for every packet."""
        now = time.monotonic()
        if now > self._extend_after and self._deadline and not self._deadline.expired():
            idle = self.service.settings.idle_seconds
            self._extend_after = now + idle / 100
            self._deadline.reschedule(asyncio.get_running_loop().time() + idle * 1.01)

    async def serve(
        self,
        protocol: str,
        converse: Conversation,
        subprotocol: str | None = None,
        identify: Conversation | None = None,
    ) -> None:
        """Admit the call, let `converse` run it, and close it. `identify` first reads a key, if need be."""
        try:
            self.service.admission.check_room()
            if identify:
                self.service.strangers.check()
        except ClearlineError as error:
            await self.socket.send_denial_response(refuse(self.socket, error))
            return
        with suppress(WebSocketDisconnect, TimeoutError):
            failure = await self._identify(identify, subprotocol) if identify else None
            if failure is None:
                with self.service.admission.call(protocol) as ticket:
                    if not identify:
                        await self.socket.accept(subprotocol)
                    failure = await self._converse(converse)
                    ticket.outcome = failure.code if failure else "completed"
            async with asyncio.timeout(_FAREWELL_SECONDS):
                await self._close(failure)

    async def _identify(self, identify: Conversation, subprotocol: str | None) -> ClearlineError | None:
        try:
            with self.service.strangers.take():
                await self.socket.accept(subprotocol)
                async with asyncio.timeout(_IDENTIFYING_SECONDS):
                    await identify(self)
            self.service.admission.check_room()
        except TimeoutError:
            failure = ClearlineError("unauthorized", f"no API key came within {_IDENTIFYING_SECONDS} s")
        except ClearlineError as error:
            failure = error
        else:
            return None
        count_refusal(failure)
        return failure

    async def _converse(self, converse: Conversation) -> ClearlineError | None:
        try:
            async with asyncio.timeout(None) as self._deadline:
                self.keep_alive()
                await converse(self)
        except TimeoutError:
            idle = self.service.settings.idle_seconds
            return ClearlineError("idle", f"the client sent nothing, or read nothing, for {idle:g} s")
        except ClearlineError as error:
            return error
        except WebSocketDisconnect:
            raise
        except Exception:
            log_fault()
            return internal_error()
        return None

    async def _close(self, failure: ClearlineError | None) -> None:
        if failure is None:
            await self.socket.close()
            return
        error = error_event(failure)
        if text := self._word_error(error):
            await self.socket.send_text(text)
        code = CloseCode.INTERNAL_ERROR if error.code == "internal" else CloseCode.POLICY_VIOLATION
        await self.socket.close(code, error.message.encode()[:_LONGEST_CLOSE_REASON].decode(errors="ignore"))


def error_event(error: ClearlineError) -> Error:
    return Error(**problem_of(error).model_dump())


def bad_message(cause: str) -> ClearlineError:
    return ClearlineError("bad-message", cause)


def _parse_control(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(control := json.loads(text), dict):
            return control
    raise bad_message("a text message must be a JSON object; audio goes in binary messages")
