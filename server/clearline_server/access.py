"""Who may use the server: API keys, and the origins of browsers' pages."""

from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from clearline.errors import ClearlineError
from clearline_server.admit import Keys
from clearline_server.problems import refuse
from clearline_server.settings import Settings, is_loopback

KEY_PARAMETER = "api_key"
_OPEN_PATHS = ("/", "/docs", "/healthz", "/readyz")
_OPEN_FOLDER = "/static/"


class Access:
    """Middleware, so that a new route is closed until it is listed here."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._origins = settings.allow_origin
        self._keys = Keys(settings.api_key)
        self._trusts_loopback = not (settings.api_key or settings.allow_unauthenticated)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan" and not _is_open(scope):
            connection = HTTPConnection(scope)
            try:
                self._check_origin(connection)
                self._check_key(connection)
            except ClearlineError as error:
                app = refuse(connection, error)
        await app(scope, receive, send)

    def _check_origin(self, connection: HTTPConnection) -> None:
        origin = connection.headers.get("origin", "").lower()
        if origin and origin not in self._origins and not self._is_own(origin, connection):
            message = f"pages from {origin[:100]!r} may not use this server; see --allow-origin"
            raise ClearlineError("forbidden-origin", message)

    def _is_own(self, origin: str, connection: HTTPConnection) -> bool:
        try:
            parts = urlsplit(origin)
        except ValueError:
            return False
        if parts.netloc != connection.headers.get("host", "").lower():
            return False
        # Anyone can point a name of theirs at 127.0.0.1, and so share an origin with a keyless server.
        return not self._trusts_loopback or is_loopback(parts.hostname or "")

    def _check_key(self, connection: HTTPConnection) -> None:
        scheme, _, key = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            key = (
                connection.query_params.get(KEY_PARAMETER, "")
                if connection.scope["type"] == "websocket"
                else ""
            )
        self._keys.check(key, "send `Authorization: Bearer KEY`")


def _is_open(scope: Scope) -> bool:
    return scope["type"] == "http" and (
        scope["path"] in _OPEN_PATHS or scope["path"].startswith(_OPEN_FOLDER)
    )
