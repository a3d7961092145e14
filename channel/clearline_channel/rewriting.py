"""Noise and bit errors inside RTP packets, which keep their headers and their codec."""

from clearline.codecs.interface import Codec, Decoder, Encoder
from clearline.errors import ClearlineError
from clearline.rtp.packet import RtpPacket, payload_span
from clearline.rtp.payloads import REDUNDANCY, Media, PayloadTypes, read_media
from clearline.rtp.redundancy import LONGEST_COPY, MOST_BLOCKS, Block, pack_blocks
from clearline.rtp.serial import timestamp_step
from clearline_channel.line import Line
from clearline_channel.mixing import Mixer

_REMEMBERED = 2 * MOST_BLOCKS


class Rewriter:
    def __init__(self, line: Line, payload_types: PayloadTypes) -> None:
        self._line, self._types, self._mixer = line, payload_types, Mixer(line)
        self.active = self._mixer.active or line.settings.bit_errors > 0
        self._decoders: dict[Codec, Decoder] = {}
        self._encoders: dict[Codec, tuple[int, Encoder]] = {}
        # Noise comes before the sender, so a redundant copy must hold the same noise as its original.
        self._noisy: dict[int, bytes] = {}

    def rewrite(self, data: bytes, packet: RtpPacket) -> bytes:
        try:
            media = read_media(packet, self._types)
            payload = self._corrupt(media, self._add_noise(media))
        except ClearlineError:
            self._line.report.untouched += 1
            return data
        if self._types[packet.payload_type] == REDUNDANCY:
            copies = [self._copy(copy, packet) for copy in media.copies]
            payload = pack_blocks([*copies, Block(media.packet.payload_type, 0, payload)])
        span = payload_span(data)
        return data[: span.start] + payload + data[span.stop :]

    def _add_noise(self, media: Media) -> bytes:
        codec, packet = media.codec, media.packet
        if codec is None or not self._mixer.active:
            return packet.payload
        if codec not in self._decoders:
            self._decoders[codec] = codec.decoder()
        samples = self._decoders[codec].decode([packet.payload])
        if codec not in self._encoders or self._encoders[codec][0] != len(samples):
            self._encoders[codec] = len(samples), codec.encoder(len(samples))
        payload = self._noisy[packet.timestamp] = self._encoders[codec][1](self._mixer.live(samples))
        if len(self._noisy) > _REMEMBERED:
            del self._noisy[next(iter(self._noisy))]
        return payload

    def _corrupt(self, media: Media, payload: bytes) -> bytes:
        return self._line.corrupt(payload, media.codec) if media.codec else payload

    def _copy(self, copy: Media, carrier: RtpPacket) -> Block:
        packet = copy.packet
        payload = self._noisy.get(packet.timestamp) if copy.codec else None
        if payload is None or len(payload) > LONGEST_COPY:
            payload = packet.payload
        age = timestamp_step(packet.timestamp, carrier.timestamp)
        return Block(packet.payload_type, age, self._corrupt(copy, payload))
