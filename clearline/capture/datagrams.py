"""What a capture's frames carry over UDP and TCP."""

from collections.abc import Callable, Iterator
from ipaddress import ip_address
from typing import Any, BinaryIO, NamedTuple

from cachetools import LRUCache
from dpkt import Packet, ethernet, icmp, icmp6, ip, ip6, sll, sll2, tcp, udp

from clearline.capture.records import bad_capture, read_frames


class Endpoint(NamedTuple):
    address: bytes
    port: int

    def __str__(self) -> str:
        address = ip_address(self.address)
        return f"{address}:{self.port}" if address.version == 4 else f"[{address}]:{self.port}"


class Datagram(NamedTuple):
    time: float  # since the first frame
    source: Endpoint
    destination: Endpoint
    payload: bytes
    offset: int | None  # of the payload in the file; None for TCP and for what came in fragments
    is_whole: bool  # a small snapshot length keeps only the start


def _bare(data: bytes) -> Any:
    return ip6.IP6(data) if data[0] >> 4 == 6 else ip.IP(data)


_LINKS: dict[int, Callable[[bytes], Any]] = {
    1: ethernet.Ethernet,
    113: sll.SLL,
    276: sll2.SLL2,
    **dict.fromkeys((0, 108), lambda data: _bare(data[4:])),  # loopback
    **dict.fromkeys((12, 14, 101, 228, 229), _bare),
}
_UDP_HEADER = 8


def read_datagrams(file: BinaryIO) -> Iterator[Datagram]:
    links, origin = set(), None
    unfinished: LRUCache[tuple[bytes, int], Datagram] = LRUCache(64)
    for time, link, data, offset in read_frames(file):
        links.add(link)
        origin = time if origin is None else origin
        network, layer = _innermost(link, data)
        if network is None:
            continue
        if isinstance(layer, udp.UDP | tcp.TCP):
            ends = Endpoint(network.src, layer.sport), Endpoint(network.dst, layer.dport)
            payload = layer.data
            if isinstance(layer, tcp.TCP):
                yield Datagram(time - origin, *ends, payload, None, True)
            elif getattr(network, "mf", False):
                unfinished[network.src, network.id] = Datagram(time - origin, *ends, payload, None, True)
            else:
                size = layer.ulen - _UDP_HEADER
                payload = payload[:size]
                yield Datagram(
                    time - origin, *ends, payload, offset + data.rfind(payload), len(payload) >= size
                )
        elif getattr(network, "offset", 0) and (start := unfinished.pop((network.src, network.id), None)):
            # A long INVITE has its SDP in the second fragment.
            unfinished[network.src, network.id] = joined = start._replace(payload=start.payload + layer)
            if not network.mf:
                yield joined
    if links and not links & _LINKS.keys():
        raise bad_capture(f"link type {min(links)} is not supported; use Ethernet, Linux cooked or raw IP")


def _innermost(link: int, data: bytes) -> tuple[Any, Any]:
    """The last IP header, within any VLAN or tunnel, and what it carries."""
    try:
        network, layer = None, _LINKS[link](data)
    except Exception:  # dpkt raises many kinds on a malformed frame, which is then nobody's RTP
        return None, None
    while isinstance(layer, Packet) and not isinstance(layer, udp.UDP | tcp.TCP):
        if isinstance(layer, ip.IP | ip6.IP6):
            network = layer
        elif isinstance(layer, icmp.ICMP | icmp6.ICMP6):
            return None, None  # an error message quotes the packet that caused it
        layer = layer.data
    return network, layer
