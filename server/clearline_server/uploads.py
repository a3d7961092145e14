"""Recognising uploaded files without delaying live calls."""

import asyncio
import time
from dataclasses import dataclass, field

from starlette.requests import Request

from clearline.answer.preparing import compiled
from clearline.audio.files import read_tracks
from clearline.audio.tracks import Tracks, join_tracks, streams_of
from clearline.errors import ClearlineError
from clearline.results import Final, Problem
from clearline.transcription import transcribe_slices
from clearline_server.catalogue import Choice
from clearline_server.logs import log
from clearline_server.metrics import FILES, count_finals
from clearline_server.multipart import Part
from clearline_server.problems import problem_of
from clearline_server.scheduler import replied
from clearline_server.service import service_of
from clearline_server.settings import Settings

_GROUP_SECONDS = 300


@dataclass
class Upload:
    """One file, and what became of it."""

    name: str
    seconds: float = 0.0
    channels: int = 1
    finals: list[Final] = field(default_factory=list)
    problem: Problem | None = None


class _Decoder:
    """Decodes a request's files in order, a few minutes of audio at a time."""

    def __init__(self, files: list[Part], settings: Settings) -> None:
        self.uploads: list[Upload] = []
        self._files = files
        self._settings = settings
        self._seconds = 0.0

    def next_group(self) -> list[tuple[Upload, Tracks]]:
        group, enough, settings = [], self._seconds + _GROUP_SECONDS, self._settings
        while self._seconds < enough and len(self.uploads) < len(self._files):
            part = self._files[len(self.uploads)]
            self.uploads.append(upload := Upload(part.filename))
            try:
                tracks = read_tracks(part.data, part.filename, settings.max_audio_seconds)
            except ClearlineError as error:
                upload.problem = problem_of(error)
                # Finding that a file is too long took the work of decoding that much.
                self._seconds += settings.max_audio_seconds if error.code == "audio-too-long" else 0
            else:
                group.append((upload, tracks))
                upload.seconds, upload.channels = tracks.seconds, tracks.channels
                self._seconds += tracks.seconds * len(tracks.parties)
            FILES.labels(upload.problem.code if upload.problem else "read").inc()
            if self._seconds > settings.max_request_seconds:
                message = f"the files hold more than {settings.max_request_seconds:g} s of audio in all"
                raise ClearlineError("audio-too-long", message)
        return group


async def recognise_files(request: Request, files: list[Part], choice: Choice) -> list[Upload]:
    service = service_of(request)
    choice = await service.prepare(choice)  # refuses a bad grammar before any file is decoded
    started, decoder = time.monotonic(), _Decoder(files, service.settings)
    dictating = compiled(choice.options, choice.acoustic.topology).grammar.dictation
    while len(decoder.uploads) < len(files):
        async with service.dictating if dictating else service.decoding:
            await _check_connected(request)
            await _recognise_group(request, decoder, choice)
    log("upload", files=len(files), seconds=round(time.monotonic() - started, 2))
    return decoder.uploads


async def _recognise_group(request: Request, decoder: _Decoder, choice: Choice) -> None:
    """Decoded audio lives only as long as this call."""
    # Decoding cannot be cut into slices, and spends its time outside the interpreter.
    group = await asyncio.to_thread(decoder.next_group)
    recordings = [tracks for _, tracks in group]
    audio = streams_of(recordings)
    heard: list[list[Final]] = [[] for _ in audio]
    slices = transcribe_slices(audio, *choice)
    while True:
        async with service_of(request).scheduler.turn():
            finals = next(slices, None)
        if finals is None:
            break
        if not isinstance(finals, list):
            await replied(finals)
            finals = []
        for index, final in finals:
            heard[index].append(final)
        await _check_connected(request)
    for (upload, _), joined in zip(group, join_tracks(recordings, heard), strict=True):
        upload.finals = joined
        count_finals(joined)


async def _check_connected(request: Request) -> None:
    if await request.is_disconnected():
        raise ClearlineError("disconnected", "the client has gone")
