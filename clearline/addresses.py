"""Reading the addresses that users type. Nothing here opens a connection."""

from urllib.parse import SplitResult, urlsplit

from clearline.errors import ClearlineError

STREAM_PATH = "/v1/stream"
RECOGNIZE_PATH = "/v1/recognize"
_SECURE = {"ws": "", "http": "", "wss": "s", "https": "s"}


def websocket_base(url: str) -> str:
    return f"ws{_base(url)}"


def http_base(url: str) -> str:
    return f"http{_base(url)}"


def host_and_port(text: str) -> tuple[str, int]:
    """From HOST:PORT. Without a host, loopback."""
    parts = _split(f"//{text.strip()}")
    if parts is None or parts.port is None or parts.path.strip("/"):
        raise ClearlineError("bad-option", f"{text!r} is not HOST:PORT, such as 127.0.0.1:8001")
    return parts.hostname or "127.0.0.1", parts.port


def _base(url: str) -> str:
    """A server's base address after its scheme's stem, as in `s://example.com`."""
    url = url.strip()
    parts = _split(url if "://" in url else f"ws://{url}")
    # The message leaves the address out, since a query or a password in it may be a key.
    if (
        parts is None
        or parts.scheme not in _SECURE
        or not parts.hostname
        or parts.query
        or "@" in parts.netloc
    ):
        raise ClearlineError(
            "bad-option", "the server's address must be like ws://127.0.0.1:8000, with no query or password"
        )
    path = parts.path.rstrip("/").removesuffix(STREAM_PATH).removesuffix(RECOGNIZE_PATH)
    return f"{_SECURE[parts.scheme]}://{parts.netloc}{path}"


def _split(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        (parts.hostname or "").encode("idna")
        return parts if parts.port is None or parts.port >= 0 else None
    except ValueError:
        return None
