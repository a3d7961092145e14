"""What one worker's routes share."""

import asyncio

from starlette.requests import HTTPConnection

from clearline.recognizer import Recognizer
from clearline_server.admit import Admission, Keys
from clearline_server.catalogue import Catalogue, Choice
from clearline_server.compiler import Compiler
from clearline_server.limits import Slots
from clearline_server.scheduler import Scheduler
from clearline_server.settings import Settings
from clearline_server.webhook import Webhook

_DECODED_AT_ONCE = 4


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.catalogue = Catalogue(settings)
        self._compiler = Compiler()
        self.calls = Slots("calls", settings.max_calls)
        self.scheduler = Scheduler(self.calls)
        self.admission = Admission(self.calls, self.scheduler)
        self.keys = Keys(settings.api_key)
        # Connections that have yet to give their key take no call's place.
        self.strangers = Slots("strangers", settings.max_calls)
        self.webhook = Webhook(str(settings.webhook), settings.signing_secret) if settings.webhook else None
        self.uploads = Slots("uploads", settings.max_uploads)
        self.ports = Slots("ports", settings.max_udp_ports)
        # Decoded audio can be far larger than its file, so few uploads hold any at a time.
        self.decoding = asyncio.Semaphore(_DECODED_AT_ONCE)
        # Dictation holds its place for minutes, so it has a line of its own.
        self.dictating = asyncio.Semaphore(_DECODED_AT_ONCE)

    async def prepare(self, choice: Choice) -> Choice:
        """The choice with its grammar compiled, so that nothing slow is left for the loop; or a refusal."""
        choice = await self._compiler.prepare(choice)
        Recognizer(*choice)
        return choice


def service_of(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service
