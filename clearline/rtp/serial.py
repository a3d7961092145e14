"""Arithmetic on sequence numbers and timestamps, which wrap around."""

SEQUENCE_MASK = 0xFFFF
TIMESTAMP_MASK = 0xFFFF_FFFF


def sequence_step(start: int, end: int) -> int:
    """The shorter way from one sequence number to another; negative is backwards."""
    return ((end - start + 0x8000) & SEQUENCE_MASK) - 0x8000


def timestamp_step(start: int, end: int) -> int:
    return ((end - start + 0x8000_0000) & TIMESTAMP_MASK) - 0x8000_0000
