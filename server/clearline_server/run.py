"""Running the application under uvicorn, in one process or several."""

import os
import signal
import socket
import ssl
import sys
import tempfile
from contextlib import nullcontext
from functools import partial

import uvicorn
from fastapi import FastAPI
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from clearline.errors import ClearlineError
from clearline_large.pool import Pool
from clearline_server.app import create_app
from clearline_server.catalogue import Catalogue
from clearline_server.logs import log_config
from clearline_server.metrics import METRICS_FOLDER
from clearline_server.orphans import follow_launcher, follow_supervisor
from clearline_server.protocols.mrcp.ports import check_ports
from clearline_server.settings import Settings
from clearline_server.wire.http import RequestProtocol
from clearline_server.wire.websocket import CLOSING_SECONDS, CallProtocol

# Longer than a proxy keeps an idle connection, so that it never reuses one that we are closing.
_KEEP_ALIVE_SECONDS = 75
# A worker that is compiling its kernels answers the supervisor slowly.
_WORKER_PATIENCE_SECONDS = 120


def serve(settings: Settings) -> None:
    """Serve until SIGTERM or Ctrl-C, then let the calls finish."""
    # What an operator can get wrong is checked here, where it is one line and not a worker's traceback.
    _check_certificate(settings)
    follow_launcher()
    Catalogue(settings)
    check_ports(settings)
    large = Pool(settings.large_model, spare=settings.workers) if settings.large_model else nullcontext()
    with _bind(settings) as listener, large as pool:
        config = uvicorn_config(settings, pool.address if pool else "")
        if settings.workers == 1:
            # uvicorn raises the signal again once it has drained.
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
            uvicorn.Server(config).run([listener])
            return
        with tempfile.TemporaryDirectory(prefix="clearline-metrics-") as os.environ[METRICS_FOLDER]:
            supervisor = _Supervisor(config, [listener])
            supervisor.run()
        if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
            sys.exit(STARTUP_FAILURE)


class _Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        # With the worker's end of the pipe open here too, a death in mid-ping would look like slowness.
        for worker in self.processes:
            worker.child_conn.close()
        super().keep_subprocess_alive()

    def terminate_all(self) -> None:
        # Left open, the port would take connections during the drain that nobody will answer.
        for listener in self.sockets:
            listener.close()
        super().terminate_all()


def _worker_app(settings: Settings, pool: str) -> FastAPI:
    follow_supervisor()
    return create_app(settings, pool)


def uvicorn_config(settings: Settings, pool: str = "") -> uvicorn.Config:
    return uvicorn.Config(
        partial(_worker_app, settings, pool),
        factory=True,
        lifespan="on",
        workers=settings.workers,
        http=RequestProtocol,
        ws=CallProtocol,
        ws_max_size=settings.max_message_kb * 1024,
        # Asterisk's Vosk module blocks on a ping, and fails its handshake on any extension.
        ws_ping_interval=None,
        ws_per_message_deflate=False,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
        log_config=log_config(settings.log_level),
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=settings.drain_seconds + CLOSING_SECONDS,
        timeout_worker_healthcheck=_WORKER_PATIENCE_SECONDS,
    )


def _bind(settings: Settings) -> socket.socket:
    """Bound but not listening: connections are refused until a worker is warm."""
    listener = socket.socket(socket.AF_INET6 if ":" in settings.host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((settings.host, settings.port))
    except (OSError, TypeError) as error:
        listener.close()
        cause = error.strerror if isinstance(error, OSError) else "that is not a host name"
        raise ClearlineError("bad-option", f"cannot listen on {settings.url}: {cause}") from None
    return listener


def _check_certificate(settings: Settings) -> None:
    if not settings.tls_cert:
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(
            settings.tls_cert, settings.tls_key, password=""
        )
    except OSError as error:
        is_content = isinstance(error, ssl.SSLError)
        cause = "they must be a PEM certificate and its unencrypted key" if is_content else error.strerror
        raise ClearlineError("bad-option", f"cannot use --tls-cert and --tls-key: {cause}") from None
