"""Recognising uploaded files without delaying live calls."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from starlette.requests import Request

from clearline.audio.files import read_audio
from clearline.errors import ClearlineError
from clearline.recognizer import Recognizer
from clearline.results import Final, Problem
from clearline.transcription import transcribe_slices
from clearline.units import RATE, Audio, Floats
from clearline_server.catalogue import Choice
from clearline_server.logs import log
from clearline_server.metrics import FILES, count_finals
from clearline_server.multipart import Part
from clearline_server.problems import problem_of
from clearline_server.service import service_of
from clearline_server.settings import Settings

_GROUP_SECONDS = 300


@dataclass
class Upload:
    """One file, and what became of it."""

    name: str
    seconds: float = 0.0
    finals: list[Final] = field(default_factory=list)
    problem: Problem | None = None


Group = list[tuple[Upload, Floats]]


async def recognise_files(request: Request, files: list[Part], choice: Choice) -> list[Upload]:
    service = service_of(request)
    Recognizer(*choice)  # refuses a bad grammar before any file is decoded
    uploads = [Upload(part.filename) for part in files]
    started = time.monotonic()
    groups = _decode(files, uploads, service.settings)
    while not await request.is_disconnected():
        async with service.decoding:
            # A decoder cannot be stepped, and spends its time outside the interpreter.
            group = await asyncio.to_thread(lambda: next(groups, None))
            if group is None:
                log("upload", files=len(files), seconds=round(time.monotonic() - started, 2))
                return uploads
            await _recognise(request, group, choice)
    raise ClearlineError("disconnected", "the client has gone")


async def _recognise(request: Request, group: Group, choice: Choice) -> None:
    slices = transcribe_slices(
        [Audio(samples, np.zeros(len(samples), bool), True) for _, samples in group], *choice
    )
    while True:
        async with service_of(request).scheduler.turn():
            finals = next(slices, None)
        if finals is None:
            return
        for index, final in finals:
            group[index][0].finals.append(final)
        count_finals(final for _, final in finals)


def _decode(files: list[Part], uploads: list[Upload], settings: Settings) -> Iterator[Group]:
    """A few minutes of audio at a time."""
    group: Group = []
    total = grouped = 0.0
    for part, upload in zip(files, uploads, strict=True):
        try:
            group.append((upload, read_audio(part.data, part.filename, settings.max_audio_seconds)))
            upload.seconds = len(group[-1][1]) / RATE
        except ClearlineError as error:
            upload.problem = problem_of(error)
            upload.seconds = settings.max_audio_seconds if error.code == "audio-too-long" else 0
        FILES.labels(upload.problem.code if upload.problem else "read").inc()
        total += upload.seconds
        if total > settings.max_request_seconds:
            message = f"the files hold more than {settings.max_request_seconds:g} s of audio in all"
            raise ClearlineError("audio-too-long", message)
        if total - grouped >= _GROUP_SECONDS:
            yield group
            group, grouped = [], total
    yield group
