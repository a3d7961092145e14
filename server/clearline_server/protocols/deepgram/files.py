"""`POST /v1/listen`: the body is one recording."""

import asyncio
import struct
from hashlib import sha256
from uuid import uuid4

from fastapi import APIRouter, Request
from starlette.responses import JSONResponse

from clearline.errors import ClearlineError
from clearline.results import Final
from clearline_server.multipart import FILE_PART, Part, read_body
from clearline_server.problems import DEEPGRAM_PATH
from clearline_server.protocols.deepgram.query import Query, read_query
from clearline_server.protocols.deepgram.results import Json, Receipt, alternatives, span, unscored
from clearline_server.protocols.transcripts import UNCLEAR, verdict
from clearline_server.service import service_of
from clearline_server.uploads import recognise_files

router = APIRouter(include_in_schema=False)  # Deepgram's own reference describes it

_WAV_FORMATS = {"linear16": (1, 2), "alaw": (6, 1), "mulaw": (7, 1)}  # the tag, and a sample's bytes
_SUFFIXES = {"g729": ".g729"}


@router.post(DEEPGRAM_PATH)
async def listen(request: Request) -> JSONResponse:
    service = service_of(request)
    query, choice = read_query(request)
    if request.headers.get("content-type", "").startswith("application/json"):
        raise ClearlineError("bad-request", "send the audio as the body: the server fetches no URL")
    with service.uploads.take():
        body = await read_body(request, service.settings)
        file = Part(FILE_PART, "audio" + _SUFFIXES.get(query.encoding or "", ""), _with_header(body, query))
        (upload,) = await recognise_files(request, [file], choice)
    if upload.problem:
        raise ClearlineError(upload.problem.code, upload.problem.message)
    answers = sorted((final for final in upload.finals if final.status != "no-input"), key=span)
    channels = upload.channels if query.multichannel else 1
    results: Json = {
        "channels": [
            _channel([final for final in answers if channels == 1 or final.track == track], query)
            for track in range(channels)
        ]
    }
    if query.utterances:
        results["utterances"] = [_utterance(final, query) for final in answers if query.transcript(final)]
    digest = await asyncio.to_thread(lambda: sha256(body).hexdigest())
    metadata = Receipt(choice.options.model).metadata(digest, upload.seconds, channels)
    return JSONResponse({"metadata": metadata, "results": results})


def _with_header(body: bytes, query: Query) -> bytes:
    """Headerless audio becomes a WAV file. Any other says for itself what it holds."""
    if query.encoding not in _WAV_FORMATS or body.startswith(b"RIFF"):
        return body
    tag, width = _WAV_FORMATS[query.encoding]
    frame = width * query.channels
    described = struct.pack(
        "<IHHIIHH", 16, tag, query.channels, query.rate, query.rate * frame, frame, 8 * width
    )
    sizes = [struct.pack("<I", min(len(body) + extra, 0xFFFFFFFF)) for extra in (36, 0)]
    return b"".join((b"RIFF", sizes[0], b"WAVEfmt ", described, b"data", sizes[1], body))


def _channel(answers: list[Final], query: Query) -> Json:
    if any(final.status == "match" for final in answers):
        # Beside accepted answers, no text would hide that one is missing.
        query = query.model_copy(update={"unclear": query.unclear or UNCLEAR})
    heard = [alternatives(final, query) for final in answers] or [[unscored()]]
    best = [choices[0] for choices in heard]
    joined = {
        "transcript": " ".join(answer["transcript"] for answer in best if answer["transcript"]),
        "confidence": min(answer["confidence"] for answer in best),
        "words": [word for answer in best for word in answer["words"]],
    }
    runners_up = heard[0][1:] if len(heard) == 1 else []
    return {"alternatives": [joined, *runners_up], "clearline": [verdict(final) for final in answers]}


def _utterance(final: Final, query: Query) -> Json:
    start, end = span(final)
    place = {
        "id": str(uuid4()),
        "start": start,
        "end": end,
        "channel": final.track if query.multichannel else 0,
    }
    return place | alternatives(final, query)[0] | {"clearline": verdict(final)}
