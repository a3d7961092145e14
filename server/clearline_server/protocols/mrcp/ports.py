"""Which SIP port is a worker's. A call's signalling, control and audio must all reach one process."""

import socket
from contextlib import ExitStack
from ipaddress import ip_address
from typing import Any

from clearline.errors import ClearlineError
from clearline_server.settings import Settings


def check_ports(settings: Settings) -> None:
    for port in settings.sip_ports:
        for bound in _bind(settings.host, port):
            bound.close()


def claim_port(settings: Settings) -> tuple[socket.socket, socket.socket]:
    """The first that no other worker has, for UDP and TCP."""
    for port in settings.sip_ports[:-1]:
        try:
            return _bind(settings.host, port)
        except ClearlineError:
            continue
    return _bind(settings.host, settings.sip_ports[-1])


def route_to(peer: tuple[Any, ...], bound: str) -> str:
    """Which of this machine's addresses faces the peer. Connecting a UDP socket sends nothing."""
    if not ip_address(bound).is_unspecified:
        return bound
    with socket.socket(_family(bound), socket.SOCK_DGRAM) as probe:
        probe.connect(peer)
        return str(probe.getsockname()[0])


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def _bind(host: str, port: int) -> tuple[socket.socket, socket.socket]:
    with ExitStack() as stack:
        udp = stack.enter_context(socket.socket(_family(host), socket.SOCK_DGRAM))
        tcp = stack.enter_context(socket.socket(_family(host)))
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        tcp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            for one in (udp, tcp):
                if ":" in host:  # SDP cannot name an IPv4 caller by its mapped address
                    one.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
                one.bind((host, port))
        except OSError as error:
            raise ClearlineError("bad-option", f"cannot take SIP on port {port}: {error.strerror}") from None
        stack.pop_all()
        return udp, tcp
