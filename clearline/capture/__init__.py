"""Packet captures: finding the RTP streams in a pcap or pcapng file, and playing them as they arrived."""

import os
from pathlib import Path

from clearline.audio.files import CAPTURE_SIGNATURES


def is_capture(path: Path) -> bool:
    """By its first bytes. A pipe is never one, as looking would use them up."""
    if not os.path.isfile(path):  # noqa: PTH113 (it never raises)
        return False
    try:
        with path.open("rb") as file:
            return file.read(4) in CAPTURE_SIGNATURES
    except OSError:
        return False
