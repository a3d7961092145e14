"""The link as a network sees it, without I/O: RTP packets in, those that arrive out."""

from clearline.errors import ClearlineError
from clearline.rtp.packet import RtpPacket, parse_packet
from clearline.rtp.payloads import PAYLOAD_TYPES, PayloadTypes, read_media
from clearline.rtp.serial import timestamp_step
from clearline.units import RATE
from clearline_channel.line import Line
from clearline_channel.rewriting import Rewriter
from clearline_channel.settings import LinkSettings
from clearline_channel.timing import Schedule


class Link:
    """One connection. It does everything but the constant delay, which needs a wall clock."""

    def __init__(
        self, settings: LinkSettings, connection: int = 0, payload_types: PayloadTypes = PAYLOAD_TYPES
    ) -> None:
        line = Line(settings, connection)
        self.settings, self.report = settings, line.report
        self._types = payload_types
        self._losses = line.losses()
        self._rewriter = Rewriter(line, payload_types)
        self._schedule: Schedule[bytes] = Schedule(line)
        self._previous: RtpPacket | None = None
        self._clock = RATE

    @property
    def longest_wait(self) -> float | None:
        """Seconds until all the packets now on their way would arrive; None if there are none."""
        return self._schedule.longest_wait

    def send(self, data: bytes) -> list[bytes]:
        """The packets that arrive by the time this one is sent. What is not RTP passes untouched."""
        try:
            packet = parse_packet(data)
        except ClearlineError:
            packet = None
        if packet is None:
            return [data]
        lost = next(self._losses)
        self.report.count(lost)
        if self._rewriter.active:
            data = self._rewriter.rewrite(data, packet)
        return self._schedule.step(self._seconds_until(packet), None if lost else data)

    def drain(self) -> list[bytes]:
        """The packets still on their way."""
        return self._schedule.drain()

    def _seconds_until(self, packet: RtpPacket) -> float:
        previous, self._previous = self._previous, packet
        if previous is None or previous.payload_type != packet.payload_type:
            self._clock = self._clock_of(packet)
        if previous is None:
            return 0
        return max(timestamp_step(previous.timestamp, packet.timestamp), 0) / self._clock

    def _clock_of(self, packet: RtpPacket) -> int:
        try:
            codec = read_media(packet, self._types).codec
        except ClearlineError:
            codec = None
        return codec.clock if codec else self._clock
