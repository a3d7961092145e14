"""What load balancers and monitoring ask."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel
from starlette.responses import PlainTextResponse

from clearline.errors import ClearlineError
from clearline_server.metrics import exposition
from clearline_server.problems import Refusal, problem_response
from clearline_server.service import service_of

router = APIRouter()

# Well short of where calls are refused, so that a load balancer turns elsewhere first.
_READY_LAG_SECONDS = 0.1


class Health(BaseModel):
    status: str = "ok"


@router.get("/healthz")
async def health() -> Health:
    """Alive. The port opens only once the models are loaded and the kernels are warm."""
    return Health()


@router.get("/readyz", response_model=Health, responses={503: {"model": Refusal}})
async def readiness(request: Request) -> Response | Health:
    """Able to take another call: below the call limit, and keeping up with those it has."""
    try:
        service_of(request).admission.check_room(_READY_LAG_SECONDS)
    except ClearlineError as error:
        return problem_response(request, error)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics() -> Response:
    """Prometheus metrics."""
    return Response(exposition(), media_type=CONTENT_TYPE_LATEST)
