"""Grammars by URL, from the operator's origins alone."""

import asyncio
from collections.abc import Collection
from functools import cache
from ssl import SSLContext

import httpx

from clearline.errors import ClearlineError
from clearline.grammar.files import MOST_BYTES
from clearline.mrcp.framing import Headers
from clearline_server.protocols.mrcp.grammars import NOT_FETCHED

_SECONDS = 10


async def fetch_grammar(origins: Collection[str], uri: str) -> tuple[Headers, bytes]:
    """Redirects are not followed, since they could lead anywhere."""
    try:
        url = httpx.URL(uri)
        if _origin(url) not in [_origin(httpx.URL(origin)) for origin in origins]:
            raise _failure(uri, "its origin is not in the server's --grammar-origin")
        if url.fragment:
            raise _failure(uri, "only a grammar's root rule can be used")
        client = httpx.AsyncClient(trust_env=False, timeout=None, verify=await asyncio.to_thread(_trust))
        plain = {"Accept-Encoding": "identity"}
        async with asyncio.timeout(_SECONDS), client, client.stream("GET", url, headers=plain) as response:
            if response.status_code != httpx.codes.OK:
                raise _failure(uri, f"the answer was {response.status_code}")
            body = bytearray()
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > MOST_BYTES:
                    raise _failure(uri, "it is too large")
            return Headers([("Content-Type", response.headers.get("Content-Type", ""))]), bytes(body)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, TimeoutError) as error:
        raise _failure(uri, type(error).__name__) from None


@cache
def _trust() -> SSLContext:
    return httpx.create_ssl_context()


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _failure(uri: str, cause: str) -> ClearlineError:
    return ClearlineError(NOT_FETCHED, f"cannot fetch {uri[:80]!r}: {cause}")
