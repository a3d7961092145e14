"""The client for asyncio programs."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from clearline.options import Options, validated
from clearline.results import Failure, Transcript
from clearline.rtp.payloads import PAYLOAD_TYPES, PayloadTypes
from clearline_client import uploads
from clearline_client.endpoint import Endpoint, chosen, merged
from clearline_client.packetizer import Packetizer
from clearline_client.settings import Sending
from clearline_client.stream import AsyncStream, EventHandler

DEFAULT_URL = "ws://127.0.0.1:8000"
DEFAULT_TIMEOUT = 15.0


class AsyncClient:
    """`ca_file` is a certificate to trust in place of the system's. A server that is silent for `timeout`
    seconds, even to pings, counts as dead.
    """

    def __init__(
        self,
        url: str = DEFAULT_URL,
        api_key: str | None = None,
        *,
        ca_file: Path | str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        payload_types: PayloadTypes = PAYLOAD_TYPES,
    ) -> None:
        self._endpoint = Endpoint(url, api_key, ca_file, timeout)
        self._payload_types = payload_types

    def stream(
        self, options: Options | None = None, *, on_event: EventHandler | None = None, **keywords: Any
    ) -> AsyncStream:
        """A live call. Keywords are recognition options, and the fields of `Sending`."""
        sending = validated(
            Sending, {name: keywords.pop(name) for name in Sending.model_fields if name in keywords}
        )
        packetizer = Packetizer(sending, self._payload_types)
        query = chosen(merged(options, keywords))
        if changed := sorted(self._payload_types.items() - PAYLOAD_TYPES.items()):
            query["payload_types"] = ",".join(f"{number}={name}" for number, name in changed)
        return AsyncStream(self._endpoint, query, packetizer, not sending.fast, on_event)

    async def recognize(
        self, files: Iterable[uploads.File] | Path | str, options: Options | None = None, **keywords: Any
    ) -> list[Transcript | Failure]:
        """Upload paths or (name, bytes) pairs. Each gets a result, in order; a bad one spoils no other."""
        listed = [files] if isinstance(files, Path | str) else files
        return await uploads.recognize(self._endpoint, listed, merged(options, keywords))
