"""Who may use the server: API keys, and the origins of browsers' pages."""

from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from clearline.errors import ClearlineError
from clearline_server.admit import Keys
from clearline_server.problems import refuse
from clearline_server.settings import Settings, is_loopback

KEY_PARAMETER = "api_key"
KEY_SCHEMES = ("bearer", "token")
JAMBONZ_PATH = "/jambonz"
TWILIO_PATHS = ("/twilio", "/twilio/")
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
                # Twilio can put no key in a handshake, so its route checks a signature or a later message.
                if not (scope["type"] == "websocket" and scope["path"] in TWILIO_PATHS):
                    self._keys.check(key_of(connection), "send `Authorization: Bearer KEY`")
            except ClearlineError as error:
                app = refuse(connection, error)
        await app(scope, receive, send)

    def _check_origin(self, connection: HTTPConnection) -> None:
        if _is_jambonz(connection):
            return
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


def key_of(connection: HTTPConnection) -> str:
    """Deepgram's clients say `Token` too, and in a browser give the scheme and the key as subprotocols."""
    if key := _header_key(connection):
        return key
    if connection.scope["type"] != "websocket":
        return ""
    match connection.scope["subprotocols"]:
        case [scheme, str(key), *_] if scheme in KEY_SCHEMES:
            return key
    return connection.query_params.get(KEY_PARAMETER, "")


def _header_key(connection: HTTPConnection) -> str:
    scheme, _, key = connection.headers.get("authorization", "").partition(" ")
    return key if scheme.lower() in KEY_SCHEMES else ""


def _is_jambonz(connection: HTTPConnection) -> bool:
    """It makes up an Origin, but it also sends a header that no browser's WebSocket can."""
    scope = connection.scope
    return scope["type"] == "websocket" and scope["path"] == JAMBONZ_PATH and bool(_header_key(connection))


def _is_open(scope: Scope) -> bool:
    return scope["type"] == "http" and (
        scope["path"] in _OPEN_PATHS or scope["path"].startswith(_OPEN_FOLDER)
    )
