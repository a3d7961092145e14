"""Sorting a capture's datagrams into RTP streams. Only where each packet lies is kept, not its bytes."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from clearline.capture.datagrams import Datagram, Endpoint, read_datagrams
from clearline.capture.records import bad_capture
from clearline.capture.signalling import Agreement, Signalling
from clearline.errors import ClearlineError
from clearline.rtp.serial import sequence_step

_HEADER_BYTES = 12
_RTCP = range(192, 224)
_PROOF = 2  # packets that follow on from the one before, which other protocols do only by chance
# A new source takes over from one that stopped about then. Any later, the port serves another call.
_OVERLAP_SECONDS, _HANDOVER_SECONDS = 0.5, 10.0


@dataclass(slots=True)
class Leg:
    """One source's packets between two ports."""

    source: Endpoint
    destination: Endpoint
    ssrc: int
    times: array[float] = field(default_factory=lambda: array("d"))
    offsets: array[int] = field(default_factory=lambda: array("q"))
    sizes: array[int] = field(default_factory=lambda: array("H"))
    is_whole: bool = True
    in_sequence: int = 0
    last_sequence: int = 0

    def add(self, datagram: Datagram, offset: int) -> None:
        sequence = int.from_bytes(datagram.payload[2:4])
        self.in_sequence += bool(self.times) and sequence_step(self.last_sequence, sequence) == 1
        self.last_sequence = sequence
        self.is_whole &= datagram.is_whole
        self.times.append(datagram.time)
        self.offsets.append(offset)
        self.sizes.append(len(datagram.payload))

    def packets(self, file: BinaryIO) -> Iterator[tuple[float, bytes]]:
        for time, offset, size in zip(self.times, self.offsets, self.sizes, strict=True):
            file.seek(offset)
            yield time, file.read(size)

    def goes_on_in(self, later: Leg) -> bool:
        same_sender = later.source == self.source or later.ssrc == self.ssrc
        return same_sender and -_OVERLAP_SECONDS <= later.times[0] - self.times[-1] <= _HANDOVER_SECONDS


@dataclass
class Stream:
    """What one receiver heard from one sender, whose SSRC or port may have changed on the way."""

    legs: list[Leg]
    agreement: Agreement

    @property
    def start(self) -> float:
        return self.legs[0].times[0]


@contextmanager
def open_capture(path: Path) -> Iterator[tuple[BinaryIO, list[Stream]]]:
    """The file, and its audio streams in the order in which they began. Errors gain the file's name."""
    try:
        with path.open("rb") as file:
            streams = _find_streams(file)
        with path.open("rb", buffering=0) as file:  # a stream's packets lie far apart
            yield file, streams
    except OSError as error:
        raise ClearlineError("unreadable-file", f"{path}: {error.strerror}") from None
    except ClearlineError as error:
        raise ClearlineError(error.code, f"{path}: {error}") from None


def _find_streams(file: BinaryIO) -> list[Stream]:
    legs: dict[tuple[Endpoint, Endpoint, bytes], Leg] = {}
    signalling, count = Signalling(), 0
    for datagram in read_datagrams(file):
        time, source, destination, data, offset, _ = datagram
        count += 1
        if offset is None or len(data) < _HEADER_BYTES or data[0] >> 6 != 2:
            signalling.read(data, time)
        elif data[1] not in _RTCP:
            if (key := (source, destination, data[8:12])) not in legs:
                legs[key] = Leg(source, destination, int.from_bytes(data[8:12]))
            legs[key].add(datagram, offset)
    streams = _joined([leg for leg in legs.values() if leg.in_sequence >= _PROOF], signalling)
    if not streams:
        raise bad_capture(f"there is no RTP audio among the capture's {count} UDP and TCP packets")
    return streams


def _joined(legs: list[Leg], signalling: Signalling) -> list[Stream]:
    streams: list[Stream] = []
    recent: dict[Endpoint, list[Stream]] = defaultdict(list)
    for leg in sorted(legs, key=lambda leg: leg.times[0]):
        agreement = signalling.agreement(leg.source, leg.destination, leg.times[0], leg.times[-1])
        if not agreement.is_audio:
            continue
        near = recent[leg.destination]
        near[:] = [one for one in near if leg.times[0] - one.legs[-1].times[-1] <= _HANDOVER_SECONDS]
        same_call = (one for one in near if one.agreement.call == agreement.call)
        if stream := next((one for one in same_call if one.legs[-1].goes_on_in(leg)), None):
            stream.legs.append(leg)
            stream.agreement = agreement
        else:
            streams.append(Stream([leg], agreement))
            near.append(streams[-1])
    return streams
