"""`/twilio`: a call's audio comes in, and finals go to the webhook, as Twilio takes none on the socket."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from fastapi import APIRouter, WebSocket
from pydantic import BaseModel

from clearline.call.session import Session
from clearline.codecs.g711 import MU_LAW
from clearline.errors import ClearlineError
from clearline.options import gathered, options_among, validated
from clearline.results import Error, Event, Final
from clearline.units import RATE
from clearline_server.access import KEY_PARAMETER, TWILIO_PATHS, key_of
from clearline_server.connection import Connection, bad_message
from clearline_server.limits import LEAST_SAMPLES
from clearline_server.live import SocketCall
from clearline_server.problems import refuse
from clearline_server.protocols.twilio.messages import CallIds, Clock, Dtmf, Media, Start
from clearline_server.protocols.twilio.signature import check_signature
from clearline_server.webhook import Delivery

router = APIRouter()

_MOST_ECHOED = 8192  # characters of parameters, which every message to the webhook repeats


class Behaviour(BaseModel):
    once: bool = False  # close after the first final, so that the TwiML goes on


@router.websocket(TWILIO_PATHS[0])
@router.websocket(TWILIO_PATHS[1])
async def twilio(socket: WebSocket) -> None:
    await TwilioCall(socket).serve()


class TwilioCall(SocketCall):
    def __init__(self, socket: WebSocket) -> None:
        super().__init__(Connection(socket, self._report_error))
        self._given: Start | None = None
        self._about: dict[str, object] = {}
        self._delivery: Delivery | None = None
        self._answered = False

    async def serve(self) -> None:
        socket, settings = self._connection.socket, self._service.settings
        try:
            if settings.twilio_token:
                check_signature(socket.headers, settings.twilio_token, settings.twilio_url, TWILIO_PATHS[0])
            if not settings.webhook:
                raise ClearlineError("no-webhook", "Twilio's finals have nowhere to go; set --webhook")
        except ClearlineError as error:
            return await socket.send_denial_response(refuse(socket, error))
        is_known = settings.twilio_token or self._service.keys.admits(key_of(socket))
        await self._connection.serve(
            "twilio", lambda _: self.run(), identify=None if is_known else self._identify
        )

    async def _identify(self, _: Connection) -> None:
        start = await self._read_start()
        key = start.parameters.get(KEY_PARAMETER, "")
        self._service.keys.check(key, f"add a <Parameter> named {KEY_PARAMETER}, or set --twilio-token")
        self._given = start

    async def _receive(self) -> dict[str, Any]:
        message = await self._connection.receive()
        if isinstance(message, bytes):
            raise bad_message("Twilio's messages are JSON text")
        return message

    async def _read_start(self) -> Start:
        while (message := await self._receive()).get("event") == "connected":
            pass
        if message.get("event") != "start":
            raise bad_message('a stream must begin with the event "start"')
        return _body(Start, message, streamSid=message.get("streamSid", ""))

    async def _open(self) -> Session:
        start = self._given or await self._read_start()
        self._about = start.model_dump(include=set(CallIds.model_fields))
        # Twilio keeps one parameter of each name, so further grammars are `grammar2` and so on.
        named = [
            (re.sub(r"^grammar\d$", "grammar", name), value)
            for name, value in sorted(start.parameters.items())
        ]
        options = options_among(gathered(named))
        others = {name: value for name, value in named if name not in (*options, KEY_PARAMETER)}
        if len(str(others)) > _MOST_ECHOED:
            raise bad_message(f"your own parameters may hold {_MOST_ECHOED} characters in all")
        self._about["customParameters"] = others
        self._track, self._clock = start.track, Clock(trusts_chunks=len(start.tracks) < 2)
        self._once = validated(Behaviour, others).once
        return Session(*await self._connection.choose(self._connection.query | options))

    async def _read(self) -> None:
        while not (self._once and self._answered):
            message = await self._receive()
            match message.get("event"):
                case "media":
                    await self._play(_body(Media, message))
                case "dtmf":
                    self.session.press(_body(Dtmf, message).digit)
                case "stop":
                    return await self._flush(None, last=True)

    async def _play(self, media: Media) -> None:
        if len(media.payload) > RATE:
            raise bad_message("a media message may hold at most 1 s of audio")
        self._connection.chatter.audio_messages += len(media.payload) >= LEAST_SAMPLES
        if media.track == self._track and media.payload:
            self.session.hear(MU_LAW.decode(media.payload), self._scheduler.now, at=self._clock.place(media))
            await self._keep_up()

    def _render(self, event: Event) -> Iterable[str]:
        if isinstance(event, Final) and not (self._once and self._answered):
            self._answered = True
            self._post(event)
        return ()

    def _report_error(self, error: Error) -> None:
        if self._about:  # so no stranger can make us call the webhook
            self._post(error)

    def _post(self, event: Final | Error) -> None:
        if webhook := self._service.webhook:
            self._delivery = webhook.post(event.model_dump() | self._about, self._delivery)


def _body[Body: BaseModel](kind: type[Body], message: Mapping[str, Any], **defaults: object) -> Body:
    """An event's fields are nested under its name."""
    name = message["event"]
    if not isinstance(fields := message.get(name), dict):
        raise bad_message(f'"{name}" must be a JSON object')
    try:
        return validated(kind, defaults | fields)
    except ClearlineError as error:
        raise bad_message(f"{name}.{error.message}") from None
