"""Packet captures for tests, written by dpkt."""

import io
from ipaddress import ip_address

from dpkt import ethernet, ip, ip6, pcap, udp

CALLER, CALLEE = ("192.0.2.1", 40000), ("192.0.2.2", 50000)


def datagram(payload, source=CALLER, destination=CALLEE):
    body = udp.UDP(sport=source[1], dport=destination[1], ulen=8 + len(payload), sum=1, data=payload)
    ends = {"src": ip_address(source[0]).packed, "dst": ip_address(destination[0]).packed}
    if ":" in source[0]:
        return ip6.IP6(nxt=17, plen=len(body), data=body, **ends)
    return ip.IP(p=17, data=body, **ends)


def on_ethernet(packet):
    return bytes(ethernet.Ethernet(type=0x86DD if packet.v == 6 else 0x800, data=packet))


def timed(outgoing, start=0.0, *ends):
    """A packetizer's packets, each with its time."""
    packets = []
    for data, seconds in outgoing:
        packets += [(start, datagram(data, *ends))] if data else []
        start += seconds
    return packets


def captured(packets, writer=pcap.Writer, frame=on_ethernet, **settings):
    out = writer(file := io.BytesIO(), **settings)
    for time, packet in sorted(packets, key=lambda pair: pair[0]):
        out.writepkt(frame(packet), 1.7e9 + time)
    return file.getvalue()
