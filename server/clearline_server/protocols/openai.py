"""`/v1/audio/transcriptions`, as OpenAI's SDKs speak it."""

import math
from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from clearline.errors import ClearlineError
from clearline.options import gathered, validated
from clearline.results import Final, text_of
from clearline_server.multipart import FILE_PART, read_parts
from clearline_server.problems import OPENAI_PATH, OpenAIRefusal
from clearline_server.protocols.transcripts import UNCLEAR
from clearline_server.schema import AUDIO_FILE, refusals, upload_operation
from clearline_server.service import service_of
from clearline_server.uploads import recognise_files

router = APIRouter()

_GRANULARITIES = "timestamp_granularities[]"
_LEAST_PROBABILITY = 1e-6


class Form(BaseModel):
    """Other fields are kept: our own options apply, and the rest, such as `prompt`, have no effect."""

    model_config = ConfigDict(extra="allow")

    model: str = Field("", description="A loaded model's name; anything else means the default")
    language: str = Field("english", description="Only echoed")
    response_format: Literal["json", "text", "srt", "vtt", "verbose_json"] = "json"
    granularities: list[Literal["word", "segment"]] = Field(["segment"], alias="timestamp_granularities[]")
    stream: Literal["false", "False"] = Field("false", description="For live results use /v1/stream")


class TimedWord(BaseModel):
    word: str
    start: float
    end: float
    track: int


class Segment(BaseModel):
    id: int
    start: float
    end: float
    text: str
    avg_logprob: float
    track: int
    # The SDKs require these; they describe Whisper's decoder and mean nothing here.
    seek: int = 0
    tokens: list[int] = []
    temperature: float = 0
    compression_ratio: float = 1
    no_speech_prob: float = 0


class Transcription(BaseModel):
    text: str


class VerboseTranscription(Transcription):
    task: str = "transcribe"
    language: str
    duration: float
    segments: list[Segment] | None
    words: list[TimedWord] | None


@router.post(
    OPENAI_PATH,
    response_model=Transcription,
    responses=refusals(OpenAIRefusal) | {200: {"content": {"text/plain": {}}}},
    openapi_extra=upload_operation(
        {"properties": {FILE_PART: AUDIO_FILE, **Form.model_json_schema()["properties"]}}
    ),
)
async def transcriptions(request: Request) -> Response:
    """OpenAI's transcription API. A rejected answer is written `[unclear]`."""
    service = service_of(request)
    with service.uploads.take():
        parts = await read_parts(request, service.settings)
        files = [part for part in parts if part.name == FILE_PART]
        if len(files) != 1:
            raise ClearlineError("bad-request", f"send exactly one part named {FILE_PART!r}")
        texts = [(part.name, part.text()) for part in parts if part.name != FILE_PART]
        form = _read_form(texts)
        fields = service.catalogue.ours(gathered((name.removesuffix("[]"), text) for name, text in texts))
        given = fields | gathered(request.query_params.multi_items())
        choice = service.catalogue.choose(service.catalogue.or_dictation(given))
        (upload,) = await recognise_files(request, files, choice)
    if upload.problem:
        raise ClearlineError(upload.problem.code, upload.problem.message)
    answers = [
        final if final.status == "match" else _unclear(final) for final in upload.finals if final.words
    ]
    answers.sort(key=lambda answer: answer.words[0].start)  # cues must start in order
    return _render(form, answers, upload.seconds)


def _unclear(rejected: Final) -> Final:
    """These formats have no status: the guess would pass for an answer, and no text would hide a gap."""
    span = {"word": UNCLEAR, "end": rejected.words[-1].end, "confidence": rejected.confidence}
    return rejected.model_copy(update={"text": UNCLEAR, "words": [rejected.words[0].model_copy(update=span)]})


def _read_form(texts: list[tuple[str, str]]) -> Form:
    granularities = [text for name, text in texts if name in (_GRANULARITIES, _GRANULARITIES[:-2])]
    return validated(Form, dict(texts) | {_GRANULARITIES: granularities or ["segment"]})


def _render(form: Form, answers: list[Final], seconds: float) -> Response:
    text = text_of(answers)
    segments = [_segment(index, answer) for index, answer in enumerate(answers)]
    body = Transcription(text=text)
    match form.response_format:
        case "text":
            return Response(f"{text}\n", media_type="text/plain")
        case "srt":
            cues = (f"{segment.id + 1}\n{_cue(segment, ',')}" for segment in segments)
            return Response("".join(cues), media_type="text/plain")
        case "vtt":
            cues = (_cue(segment, ".") for segment in segments)
            return Response("WEBVTT\n\n" + "".join(cues), media_type="text/plain")
        case "verbose_json":
            words = [
                TimedWord(**w.model_dump(), track=answer.track) for answer in answers for w in answer.words
            ]
            body = VerboseTranscription(
                text=text,
                language=form.language,
                duration=seconds,
                segments=segments if "segment" in form.granularities else None,
                words=words if "word" in form.granularities else None,
            )
    return Response(body.model_dump_json(exclude_none=True), media_type="application/json")


def _segment(index: int, answer: Final) -> Segment:
    words = answer.words
    mean = sum(math.log(max(word.confidence, _LEAST_PROBABILITY)) for word in words) / len(words)
    start, end = words[0].start, words[-1].end
    return Segment(id=index, start=start, end=end, text=answer.text, avg_logprob=mean, track=answer.track)


def _cue(segment: Segment, point: str) -> str:
    return f"{_clock(segment.start, point)} --> {_clock(segment.end, point)}\n{segment.text}\n\n"


def _clock(seconds: float, point: str) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"
