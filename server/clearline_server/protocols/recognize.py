"""`/v1/recognize`: files in, transcripts out."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from clearline.addresses import RECOGNIZE_PATH
from clearline.errors import ClearlineError
from clearline.options import LONG_OPTIONS, gathered
from clearline.results import Failure, Problem, Transcript
from clearline_server.multipart import FILE_PART, read_parts
from clearline_server.problems import Refusal, status_of
from clearline_server.schema import AUDIO_FILE, refusals, upload_operation
from clearline_server.service import service_of
from clearline_server.uploads import recognise_files

router = APIRouter()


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
                **{
                    name: {"type": "string", "description": "If too long for the query"}
                    for name in LONG_OPTIONS
                },
            },
            "additionalProperties": False,
        }
    ),
)
async def recognize(request: Request) -> Response:
    """Recognise one or more audio files. A file that cannot be read spoils no other."""
    service = service_of(request)
    choice = service.catalogue.choose(query := gathered(request.query_params.multi_items()))
    with service.uploads.take():
        parts = await read_parts(request, service.settings)
        files = [part for part in parts if part.name == FILE_PART]
        fields = [(part.name, part.text()) for part in parts if part.name in LONG_OPTIONS]
        if not files or len(files) + len(fields) < len(parts):
            message = f"send one or more parts named {FILE_PART!r}; options go in the query string"
            raise ClearlineError("bad-request", message)
        if twice := [name for name, _ in fields if name in query]:
            raise ClearlineError("bad-request", f"{twice[0]} is given in both the query and the form")
        if fields:
            choice = service.catalogue.choose(query | gathered(fields))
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
