"""Twilio signs a stream's handshake with an HMAC of the address that it dialled."""

import hmac
from base64 import b64encode
from collections.abc import Mapping
from itertools import product

from clearline.errors import ClearlineError


def check_signature(headers: Mapping[str, str], token: str, url: str | None, path: str) -> None:
    """Without the public `url`, the address is taken from `Host`."""
    host = headers.get("host", "")
    urls = [url] if url else [f"{scheme}://{host}{path}" for scheme in ("wss", "ws")]
    is_sha256 = "HMAC_SHA256" in headers.get("x-twilio-webhooks-signature-settings", "").upper()
    expected = (
        b64encode(hmac.digest(token.encode(), spelling.encode(), "sha256" if is_sha256 else "sha1"))
        for url in urls
        for spelling in _spellings(url)
    )
    given = headers.get("x-twilio-signature", "").encode()
    if not sum(hmac.compare_digest(given, signature) for signature in expected):
        cause = "is wrong; check --twilio-token, and behind a proxy --twilio-url" if given else "is missing"
        raise ClearlineError("unauthorized", f"X-Twilio-Signature {cause}")


def _spellings(url: str) -> list[str]:
    """Twilio may sign an address with or without its port, and with or without a last slash."""
    scheme, _, rest = url.partition("://")
    host, _, path = rest.partition("/")
    bare = host.removesuffix(":443")
    forms = product((bare, f"{bare}:443"), ("", "/"))
    return [f"{scheme}://{host}/{path}".rstrip("/") + slash for host, slash in forms]
