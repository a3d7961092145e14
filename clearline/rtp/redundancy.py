"""Redundant audio (RFC 2198): a payload that also carries copies of earlier ones."""

from typing import NamedTuple

from clearline.rtp.packet import bad_packet

MOST_BLOCKS = 16
LONGEST_COPY = 0x3FF  # bytes
OLDEST_COPY = 0x3FFF  # timestamp units
_ANOTHER_FOLLOWS = 0x80


class Block(NamedTuple):
    payload_type: int
    age: int  # timestamp units before the packet's own
    payload: bytes


def pack_blocks(blocks: list[Block]) -> bytes:
    """The copies come first, and the packet's own audio last."""
    *copies, primary = blocks
    headers = b"".join(
        ((_ANOTHER_FOLLOWS | copy.payload_type) << 24 | copy.age << 10 | len(copy.payload)).to_bytes(4)
        for copy in copies
    )
    return headers + bytes([primary.payload_type]) + b"".join(block.payload for block in blocks)


def parse_blocks(payload: bytes) -> list[Block]:
    """The copies, and then the packet's own audio."""
    headers, at = [], 0
    while at < len(payload) and payload[at] & _ANOTHER_FOLLOWS:
        headers.append(int.from_bytes(payload[at : at + 4]))
        at += 4
        if len(headers) >= MOST_BLOCKS:
            raise bad_packet(f"a redundant payload may hold at most {MOST_BLOCKS} blocks")
    if at + 1 + sum(header & LONGEST_COPY for header in headers) > len(payload):
        raise bad_packet("a redundant payload is shorter than its headers say")
    primary_type, blocks = payload[at], []
    at += 1
    for header in headers:
        end = at + (header & LONGEST_COPY)
        blocks.append(Block(header >> 24 & 0x7F, header >> 10 & OLDEST_COPY, payload[at:end]))
        at = end
    return [*blocks, Block(primary_type, 0, payload[at:])]
