"""`/v1/recognize`: files in, transcripts out."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from clearline.addresses import RECOGNIZE_PATH
from clearline.errors import ClearlineError
from clearline.results import Failure, Problem, Transcript
from clearline_server.multipart import FILE_PART, read_parts
from clearline_server.problems import Refusal, status_of
from clearline_server.schema import AUDIO_FILE, refusals, upload_operation
from clearline_server.service import service_of
from clearline_server.uploads import recognise_files

router = APIRouter()

_GRAMMAR_PART = "grammar"


class Results(BaseModel):
    results: list[Transcript | Failure] = Field(description="In the order of the parts")


class NothingRead(Results):
    error: Problem = Field(description="The first file's")


@router.post(
    RECOGNIZE_PATH,
    response_model=Results,
    responses=refusals(Refusal) | {422: {"model": NothingRead, "description": "No file could be read"}},
    openapi_extra=upload_operation(
        {
            "properties": {
                FILE_PART: {"type": "array", "minItems": 1, "items": AUDIO_FILE},
                _GRAMMAR_PART: {"type": "string", "description": "A grammar too long for the query"},
            },
            "additionalProperties": False,
        }
    ),
)
async def recognize(request: Request) -> Response:
    """Recognise one or more audio files. A file that cannot be read spoils no other."""
    service = service_of(request)
    choice = service.catalogue.choose(query := dict(request.query_params))
    with service.uploads.take():
        parts = await read_parts(request, service.settings)
        files = [part for part in parts if part.name == FILE_PART]
        grammars = [part for part in parts if part.name == _GRAMMAR_PART]
        if not files or len(files) + len(grammars) < len(parts):
            message = f"send one or more parts named {FILE_PART!r}; options go in the query string"
            raise ClearlineError("bad-request", message)
        if len(grammars) + (_GRAMMAR_PART in query) > 1:
            raise ClearlineError("bad-request", "the grammar is given twice")
        if grammars:
            choice = service.catalogue.choose(query | {_GRAMMAR_PART: grammars[0].text()})
        uploads = await recognise_files(request, files, choice)
    results = [
        Failure(file=upload.name, error=upload.problem)
        if upload.problem
        else Transcript.of(upload.name, upload.finals)
        for upload in uploads
    ]
    body, status = Results(results=results), 200
    problems = [upload.problem for upload in uploads if upload.problem]
    if len(problems) == len(uploads):
        body = NothingRead(results=results, error=problems[0])
        status = status_of(problems[0].code, otherwise=422)
    return Response(body.model_dump_json(), status, media_type="application/json")
