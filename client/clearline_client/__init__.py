"""Clients for a Clearline server: live calls over a WebSocket, and uploads."""

from clearline_client.asynchronous import AsyncClient
from clearline_client.blocking import Client, Stream
from clearline_client.mrcp import MrcpCall, mrcp_call
from clearline_client.recording import microphone
from clearline_client.settings import Sending
from clearline_client.stream import AsyncStream, StreamError

__all__ = [
    "AsyncClient",
    "AsyncStream",
    "Client",
    "MrcpCall",
    "Sending",
    "Stream",
    "StreamError",
    "microphone",
    "mrcp_call",
]
