"""Results that a call's own connection cannot carry, POSTed to the one address that the operator gave."""

import asyncio
import hmac
import json
import ssl
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus
from uuid import uuid4

import httpx

from clearline_server.logs import log
from clearline_server.metrics import WEBHOOKS

SIGNATURE_HEADER = "Clearline-Signature"
_MOST_WAITING = 1000
_MOST_AT_ONCE = 100
_PAUSES_SECONDS = (0.0, 0.25, 1.0, 4.0, 10.0)  # before each attempt
_ATTEMPT_SECONDS = 5
_FRESH_SECONDS = 30  # a caller will not have waited for longer
_CLOSING_SECONDS = 5
_WORTH_RETRYING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

Delivery = asyncio.Task[None]


class Webhook:
    def __init__(self, url: str, secret: str | None, pauses: Sequence[float] = _PAUSES_SECONDS) -> None:
        self._url, self._secret, self._pauses = url, secret, pauses
        # No proxy from the environment, and no redirects: answers go where the operator said.
        self._client = httpx.AsyncClient(
            trust_env=False, verify=ssl.create_default_context(), timeout=None, limits=httpx.Limits()
        )
        # httpx's own queue is searched whole at every change, which holds the loop if the receiver stalls.
        self._room = asyncio.Semaphore(_MOST_AT_ONCE)
        self._waiting: set[Delivery] = set()

    def post(self, message: Mapping[str, object], after: Delivery | None = None) -> Delivery | None:
        """Returns at once. To keep a call's messages in order, give the result as the next one's `after`."""
        if len(self._waiting) >= _MOST_WAITING:
            _count("dropped")
            return after
        body = json.dumps({"id": str(uuid4()), **message}).encode()
        delivery = asyncio.create_task(self._deliver(body, after))
        self._waiting.add(delivery)
        delivery.add_done_callback(self._waiting.discard)
        return delivery

    async def close(self) -> None:
        if self._waiting:
            await asyncio.wait(self._waiting, timeout=_CLOSING_SECONDS)
        for delivery in self._waiting:
            delivery.cancel()
        await asyncio.gather(*self._waiting, return_exceptions=True)
        await self._client.aclose()

    async def _deliver(self, body: bytes, after: Delivery | None) -> None:
        outcome = "failed"
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_FRESH_SECONDS):
                    if after:
                        await asyncio.wait([after])
                    outcome = await self._insist(body)
        finally:
            _count(outcome)

    async def _insist(self, body: bytes) -> str:
        for pause in self._pauses:
            await asyncio.sleep(pause)
            with suppress(httpx.HTTPError, OSError):  # which includes TimeoutError
                async with self._room, asyncio.timeout(_ATTEMPT_SECONDS):
                    reply = await self._attempt(body)
                if reply.is_success:
                    return "delivered"
                if not reply.is_server_error and reply.status_code not in _WORTH_RETRYING:
                    return "refused"
        return "failed"

    async def _attempt(self, body: bytes) -> httpx.Response:
        headers = {"Content-Type": "application/json"}
        if self._secret:
            now = int(time.time())
            digest = hmac.new(self._secret.encode(), b"%d.%b" % (now, body), "sha256").hexdigest()
            headers[SIGNATURE_HEADER] = f"t={now},v1={digest}"
        async with self._client.stream("POST", self._url, content=body, headers=headers) as reply:
            return reply  # its body, of any size, is never read


def _count(outcome: str) -> None:
    WEBHOOKS.labels(outcome).inc()
    if outcome != "delivered":
        log("webhook", outcome=outcome)
