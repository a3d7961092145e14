"""How an error reaches an HTTP client: a status, and one line of JSON that names the cause."""

from pydantic import BaseModel
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse

from clearline.errors import ClearlineError
from clearline.results import Problem
from clearline_server.admit import count_refusal

OPENAI_PATH = "/v1/audio/transcriptions"
DEEPGRAM_PATH = "/v1/listen"
_STATUSES = {
    "unauthorized": 401,
    "forbidden-origin": 403,
    "not-found": 404,
    "method-not-allowed": 405,
    "idle": 408,
    "upload-too-large": 413,
    "too-many-files": 413,
    "audio-too-long": 413,
    "not-multipart": 415,
    "internal": 500,
    "busy": 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Refusal(BaseModel):
    error: Problem


class OpenAIProblem(Problem):
    type: str
    param: None = None


class OpenAIRefusal(BaseModel):
    error: OpenAIProblem


class DeepgramRefusal(BaseModel):
    err_code: str
    err_msg: str


def internal_error() -> ClearlineError:
    return ClearlineError("internal", "the server failed; its log says where")


def error_of(fault: Exception | None) -> ClearlineError:
    """What a client is told of the fault that ended its session."""
    return fault if isinstance(fault, ClearlineError) else internal_error()


def problem_of(error: ClearlineError) -> Problem:
    # A message may quote a client's JSON, which can hold lone surrogates that UTF-8 cannot.
    return Problem(code=error.code, message=error.message.encode(errors="replace").decode())


def status_of(code: str, otherwise: int = 400) -> int:
    return _STATUSES.get(code, otherwise)


def refuse(connection: HTTPConnection, error: ClearlineError) -> JSONResponse:
    """Count, log and answer a request or a WebSocket handshake that we turn away."""
    count_refusal(error)
    return problem_response(connection, error)


def problem_response(connection: HTTPConnection, error: ClearlineError) -> JSONResponse:
    status, problem = status_of(error.code), problem_of(error)
    body: BaseModel = Refusal(error=problem)
    if connection.scope["path"] == OPENAI_PATH:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        body = OpenAIRefusal(error=OpenAIProblem(type=kind, **problem.model_dump()))
    elif connection.scope["path"] == DEEPGRAM_PATH:
        body = DeepgramRefusal(err_code=problem.code, err_msg=problem.message)
    return JSONResponse(body.model_dump(), status, _HEADERS.get(status))
