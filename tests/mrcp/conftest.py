"""The recogniser runs in the test's own event loop, which starts much faster than a process."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from clearline.audio.files import read_audio
from clearline.recognizer import Recognizer
from clearline.sample import SAMPLE_PATH
from clearline_server.process import free_port
from clearline_server.protocols.mrcp.listener import serving_mrcp
from clearline_server.service import Service
from clearline_server.settings import Settings


@asynccontextmanager
async def _serving(**settings):
    service = Service(Settings(sip_port=free_port(), **settings))
    beat = asyncio.create_task(service.scheduler.run())
    try:
        async with asyncio.timeout(300), serving_mrcp(service):
            yield service
    finally:
        beat.cancel()


@pytest.fixture(scope="session")
def compiled():
    """On the event loop, compiling the kernels would outlast the client's patience."""
    recognizer = Recognizer(model="neural")
    recognizer.push(read_audio(SAMPLE_PATH))
    recognizer.finish()


@pytest.fixture
def with_server(caplog, compiled):
    """`with_server(test, **settings)` gives the result of `await test(url, service)`."""

    def run(test, **settings):
        async def main():
            async with _serving(**settings) as service:
                return await test(f"sip:127.0.0.1:{service.settings.sip_port}", service)

        return asyncio.run(main())

    yield run
    assert not [record for record in caplog.get_records("call") if record.levelname == "ERROR"]
