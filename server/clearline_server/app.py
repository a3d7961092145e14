"""The FastAPI application."""

import asyncio
import gc
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from http import HTTPStatus
from importlib.metadata import version
from types import FrameType
from typing import cast

import anyio
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.staticfiles import StaticFiles
from threadpoolctl import threadpool_limits

from clearline.answer.large.interface import using
from clearline.errors import ClearlineError
from clearline_large.pool import PoolClient
from clearline_server.access import Access
from clearline_server.logs import log, log_fault
from clearline_server.problems import internal_error, refuse
from clearline_server.protocols import jambonz, openai, recognize, stream, vosk
from clearline_server.protocols.deepgram import files as deepgram_files
from clearline_server.protocols.deepgram import live as deepgram_live
from clearline_server.protocols.mrcp.listener import serving_mrcp
from clearline_server.protocols.twilio import call as twilio
from clearline_server.routes import health, page
from clearline_server.service import Service
from clearline_server.settings import Settings
from clearline_server.warmup import warm_up

_DESCRIPTION = """Speech recognition for digits and short answers over a bad line.

Live calls use the WebSockets `/v1/stream`, `/vosk`, `/twilio`, `/jambonz` and `/v1/listen`,
which OpenAPI cannot describe.
If the server has API keys, send one as `Authorization: Bearer KEY`."""


def create_app(settings: Settings, pool: str = "") -> FastAPI:
    """`pool` is the address of the large model's, if there is one."""
    app = FastAPI(
        title="Clearline",
        description=_DESCRIPTION,
        version=version("clearline"),
        lifespan=_lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={ClearlineError: _on_error, HTTPException: _on_error, Exception: _on_error},
    )
    app.state.service, app.state.pool = Service(settings), pool
    for module in (
        recognize,
        stream,
        openai,
        vosk,
        twilio,
        jambonz,
        deepgram_live,
        deepgram_files,
        health,
        page,
    ):
        app.include_router(module.router)
    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/static", StaticFiles(directory=page.STATIC))
    app.add_middleware(Access, settings=settings)
    if settings.allow_origin:
        app.add_middleware(
            CORSMiddleware, allow_origins=settings.allow_origin, allow_methods=["*"], allow_headers=["*"]
        )
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    service = cast(Service, app.state.service)
    try:
        warm_up(service.catalogue)
    except Exception:
        log_fault()  # uvicorn's own report is text, of which our log keeps one line
        raise
    await anyio.sleep(0)  # imports the backend that Starlette's first request would wait for
    for route in app.routes:  # FastAPI builds each on first use
        route.matches({"type": "http", "method": "GET", "path": "/-", "headers": []})
    # The compiler leaves so many objects that a full collection would hold every call up.
    gc.collect()
    gc.freeze()
    # Our products are small, so more threads would only spin. Set last, once every BLAS is loaded.
    with threadpool_limits(1), using(PoolClient(app.state.pool)) if app.state.pool else nullcontext():
        beat = asyncio.create_task(service.scheduler.run())
        _drain_on_signals(service)
        async with serving_mrcp(service):
            log("ready", url=service.settings.url, models=list(service.catalogue.models))
            yield
            await service.admission.drained()  # uvicorn has waited only for its own connections
        beat.cancel()
        if service.webhook:
            await service.webhook.close()
    log("stopped")


def _drain_on_signals(service: Service) -> None:
    """uvicorn tells an application of a shutdown only at its end. It puts the handlers back itself."""
    if threading.current_thread() is not threading.main_thread():
        return
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    seen: list[int] = []

    def drain(number: int, frame: FrameType | None) -> None:
        is_forced = bool(seen) and number == signal.SIGINT
        seen.append(number)
        service.admission.drain(0 if is_forced else service.settings.drain_seconds)
        if callable(handler := handlers[signal.Signals(number)]):
            handler(number, frame)

    for number in handlers:
        signal.signal(number, drain)


async def _on_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        phrase = HTTPStatus(error.status_code).phrase.lower()
        response = refuse(
            request, ClearlineError(phrase.replace(" ", "-"), f"{phrase}; /docs lists the routes")
        )
        response.headers.update(error.headers or {})
        return response
    return refuse(request, error if isinstance(error, ClearlineError) else internal_error())
