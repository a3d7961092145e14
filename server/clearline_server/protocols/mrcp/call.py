"""One SIP call: its place on the server, its channel and its audio."""

import asyncio
import secrets
from collections.abc import Callable, Mapping, MutableMapping
from contextlib import ExitStack
from functools import partial
from typing import Protocol

from clearline.answer.preparing import compiled
from clearline.errors import ClearlineError
from clearline.mrcp.message import Cause, MrcpMessage
from clearline.results import Event
from clearline.rtp.sdp import Section, parse_sdp, write_sdp
from clearline_server.catalogue import Choice
from clearline_server.metrics import count_finals
from clearline_server.protocols.mrcp.agent import Peer
from clearline_server.protocols.mrcp.channel import FOREIGN, Channel, Recognition
from clearline_server.protocols.mrcp.ear import Ear
from clearline_server.protocols.mrcp.fetching import fetch_grammar
from clearline_server.protocols.mrcp.offers import NOT_ACCEPTABLE, RESOURCE, answer, read_offer
from clearline_server.service import Service
from clearline_server.udp import Stream, open_port

# A client may close its control connection just before its BYE, or open another.
_ORPHAN_SECONDS = 2

# With our port. A platform that has lost track of a call may go on sending, and the port is used again.
EndedStreams = MutableMapping[tuple[int, Stream], None]


class Control(Protocol):
    lost_at: float | None

    def send(self, data: bytes) -> None: ...


class Call:
    def __init__(
        self,
        service: Service,
        peer: Peer,
        hang_up: Callable[[str], None],
        calls: dict[str, Call],
        ended: EndedStreams,
    ) -> None:
        self._ended = ended
        self.id = f"{secrets.token_hex(12)}@{RESOURCE}"
        self.control: Control | None = None
        self._service, self._peer, self._hang_up = service, peer, hang_up
        self._channel: Channel | None = None
        self._turn = asyncio.Lock()
        self._answer: list[Section] | None = None
        self._origin = self._version = secrets.randbits(31)
        self._audio_host = ""
        with ExitStack() as stack:
            self._ticket = stack.enter_context(service.admission.call("mrcp"))
            stack.enter_context(service.ports.take())
            port = stack.enter_context(open_port(peer.bound, service.settings.udp_ports))
            port.admits = self._may_send_audio
            self._ear = Ear(port, service.scheduler)
            stack.callback(self._ear.close)
            calls[self.id] = self
            stack.callback(calls.pop, self.id)
            self._resources = stack.pop_all()

    def answer(self, body: bytes) -> bytes:
        """A re-INVITE with no offer only refreshes the call."""
        if body:
            self._take_offer(parse_sdp(body))
        if self._answer is None:
            raise ClearlineError(NOT_ACCEPTABLE, "the INVITE must hold an SDP offer")
        self._ear.heard_at = self._service.scheduler.now
        return write_sdp(self._peer.ours[0], self._answer, self._origin, self._version)

    def _take_offer(self, sections: list[Section]) -> None:
        offer = read_offer(sections, self._answer is None)
        if offer.audio:
            self._ear.retype(offer.audio.payload_types())
            self._audio_host = offer.audio.host
            self._ear.port.expect((offer.audio.host, offer.audio.port))
        if not offer.control:
            self._drop_channel()
        elif not self._channel:
            self.control = None
            self._channel = Channel(self, partial(fetch_grammar, self._service.settings.grammar_origin))
        answered = answer(offer, self.id, self._peer.ours[1], self._ear.port.number)
        self._version += answered != self._answer
        self._answer = answered

    def _drop_channel(self) -> None:
        if self._channel:
            self._channel.is_closed = True
        self._channel = None
        self._ear.stop()

    def _may_send_audio(self, stream: Stream) -> bool:
        is_known = stream.host == self._audio_host or self._service.settings.admits_sip(stream.host)
        return is_known and (self._ear.port.number, stream) not in self._ended

    def close(self, outcome: str) -> None:
        if self._channel and outcome != "completed":
            self._channel.abandon(Cause.ERROR, f"the server ended the call: {outcome}")
        self._ticket.outcome = outcome
        if stream := self._ear.port.stream:
            self._ended[self._ear.port.number, stream] = None
        self._drop_channel()
        self._resources.close()

    def tick(self, now: float) -> None:
        self._ear.read()  # a stream that has moved is believed only after a while
        lost_at = self.control.lost_at if self.control and self._channel else None
        if lost_at is not None and now - lost_at > _ORPHAN_SECONDS:
            self._hang_up("disconnected")
        elif now - self._ear.heard_at > self._service.settings.idle_seconds:
            self._hang_up("idle")

    async def obey(self, request: MrcpMessage, control: Control) -> None:
        async with self._turn:
            if not (channel := self._channel):
                return control.send(bytes(request.reply(405)))
            self.control, self._ear.heard_at = control, self._service.scheduler.now
            self._ear.hold(request.name == "RECOGNIZE" and not self._ear.listening)
            try:
                await channel.obey(request)
            finally:
                self._ear.hold(False)

    def send(self, message: MrcpMessage) -> None:
        if self.control:
            self.control.send(bytes(message))

    async def prepare(self, options: Mapping[str, object], language: str) -> Choice:
        choice = await self._service.prepare(self._service.catalogue.choose(options))
        is_foreign = language[:2] not in ("en", "") and "model" not in options
        if is_foreign and compiled(choice.options, choice.acoustic.topology).grammar.speech:
            raise ClearlineError(FOREIGN, f"the model knows English, not {language}")
        return choice

    def listen(self, recognition: Recognition | None) -> None:
        self._ear.stop()
        if recognition and (channel := self._channel):
            parameters = recognition.parameters
            ahead = 0 if parameters["clear-dtmf-buffer"] else parameters["dtmf-buffer-time"] / 1000
            on_fault = partial(channel.abandon, Cause.ERROR)
            self._ear.listen(recognition.choice, ahead, partial(_report, channel), on_fault)

    def start_timers(self) -> None:
        if self._ear.listening:
            self._ear.listening.session.start_timers()


def _report(channel: Channel, event: Event) -> None:
    count_finals([event])
    channel.hear(event)
