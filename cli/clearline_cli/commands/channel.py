import asyncio
import signal
from contextlib import AbstractAsyncContextManager, suppress
from typing import Annotated

import typer

from clearline.addresses import host_and_port
from clearline.rtp.payloads import parse_payload_types
from clearline_channel import LinkSettings, Report
from clearline_channel.proxy import websocket_proxy
from clearline_channel.relay import udp_relay
from clearline_channel.settings import RECORDING_ONLY
from clearline_cli.flags import Without


def command(
    link: Annotated[LinkSettings, Without(*RECORDING_ONLY)],
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="Where clients send")] = "127.0.0.1:8001",
    to: Annotated[
        str, typer.Option(metavar="URL", help="ws://HOST:PORT for a server, or udp://HOST:PORT to relay RTP")
    ] = "ws://127.0.0.1:8000",
    payload_types: Annotated[str, typer.Option(help="Dynamic payload types, such as 97=opus,100=dtmf")] = "",
) -> None:
    """Run a lossy link in front of a server. It prints what it did to each connection."""
    link.refuse_idle_options()
    is_udp = to.startswith("udp://")
    host, port = host_and_port(listen.removeprefix("udp://" if is_udp else "ws://"))
    serve = udp_relay if is_udp else websocket_proxy
    service = serve(link, to, host, port, _print_report, parse_payload_types(payload_types))
    asyncio.run(_run(service, f"{'udp' if is_udp else 'ws'}://{f'[{host}]' if ':' in host else host}", to))


async def _run(service: AbstractAsyncContextManager[int], address: str, to: str) -> None:
    stop = asyncio.Event()
    with suppress(NotImplementedError):  # Windows, where Ctrl-C still ends the command
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with service as port:
        print(f"link from {address}:{port} to {to}", flush=True)
        await stop.wait()


def _print_report(report: Report) -> None:
    print(f"connection {report.connection}: {report}", flush=True)
