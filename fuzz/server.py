"""Coverage-guided fuzzing of the server's parsers. Only ClearlineError may come out.

pip install atheris
python fuzz/server.py frames -max_total_time=60      # or wav, multipart
"""

import asyncio
import logging
import sys
from contextlib import suppress

import atheris
from starlette.requests import Request
from starlette.types import Message

with atheris.instrument_imports(include=["clearline_server", "python_multipart"]):
    from clearline.errors import ClearlineError
    from clearline.sample import SAMPLE_PATH
    from clearline_server.multipart import read_parts
    from clearline_server.pcm_stream import PcmStream
    from clearline_server.settings import Settings
    from clearline_server.wire.shortcut import Shortcut

WAV = SAMPLE_PATH.read_bytes()[:100]
FORM = (
    b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\nRIFF\r\n' * 2 + b"--x--\r\n"
)
SETTINGS = Settings(max_files=2)
LOOP = asyncio.new_event_loop()


def pieces(data: bytes, valid: bytes = b"") -> list[bytes]:
    """The input, or a valid one with edits, which reaches further in; cut at an arbitrary size."""
    source = atheris.FuzzedDataProvider(data)
    size, body = source.ConsumeIntInRange(1, 200), bytearray(valid)
    if not valid:
        body += source.ConsumeBytes(len(data))
    while source.remaining_bytes():
        at = source.ConsumeIntInRange(0, len(body))
        body[at : at + source.ConsumeIntInRange(0, 4)] = source.ConsumeBytes(source.ConsumeIntInRange(0, 4))
    return [bytes(body[at : at + size]) for at in range(0, len(body), size)]


def frames(data: bytes) -> None:
    passed, given = bytearray(), pieces(data)
    shortcut = Shortcut(lambda message: False, passed.extend)
    for piece in given:
        shortcut.feed(piece)
    # All but an unfinished header.
    assert b"".join(given).startswith(passed) and sum(map(len, given)) - len(passed) < 10


def wav(data: bytes) -> None:
    stream, given = PcmStream(8000), pieces(data, WAV)
    with suppress(ClearlineError):
        samples = sum(len(part) for piece in given for part in stream.push(piece)) + len(stream.flush())
        assert samples <= sum(map(len, given)) + 1


def multipart(data: bytes) -> None:
    given = pieces(data, FORM)

    async def receive() -> Message:
        return {"type": "http.request", "body": given.pop(0) if given else b"", "more_body": bool(given)}

    scope = {"type": "http", "headers": [(b"content-type", b"multipart/form-data; boundary=x")]}
    with suppress(ClearlineError):
        for part in LOOP.run_until_complete(read_parts(Request(scope, receive), SETTINGS)):
            part.filename.encode()


if __name__ == "__main__":
    logging.disable()
    target = {"frames": frames, "wav": wav, "multipart": multipart}[sys.argv[1]]
    atheris.Setup(sys.argv[:1] + sys.argv[2:], target)
    atheris.Fuzz()
