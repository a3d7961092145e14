"""Audio and key presses as RTP packets, without I/O."""

import secrets
from collections import deque
from typing import NamedTuple

import numpy as np

from clearline.codecs import CODECS
from clearline.codecs.framing import Framer
from clearline.rtp.dtmf import TelephoneEvent, key_codes
from clearline.rtp.packet import RtpPacket
from clearline.rtp.payloads import DTMF, PAYLOAD_TYPES, REDUNDANCY, PayloadTypes, payload_type
from clearline.rtp.redundancy import LONGEST_COPY, OLDEST_COPY, Block, pack_blocks
from clearline.rtp.serial import SEQUENCE_MASK
from clearline.units import RATE, Floats, Mask
from clearline_client.settings import Sending

_KEY_DOWN_MS, _KEY_UP_MS = 100, 60
_KEY_END_COPIES = 3


class Outgoing(NamedTuple):
    data: bytes | None  # None for a packet that the caller asked to lose
    seconds: float  # until the next is due


class Packetizer:
    def __init__(self, sending: Sending, payload_types: PayloadTypes = PAYLOAD_TYPES) -> None:
        self._sending, self._types = sending, payload_types
        self._codec = CODECS[sending.codec]
        self._audio_type = payload_type(sending.codec, payload_types)
        self._size = sending.packet_ms * RATE // 1000
        self._framer = Framer(self._codec, self._size)
        self._lost = np.zeros(0, bool)
        self._earlier: deque[tuple[int, bytes]] = deque(maxlen=sending.redundancy * sending.redundancy_step)
        self._sequence, self._timestamp, self._ssrc = (secrets.randbits(bits) for bits in (16, 32, 32))
        self._talk_begins = True

    @property
    def last_sequence(self) -> int:
        return self._sequence & SEQUENCE_MASK

    def push(self, samples: Floats, lost: Mask | None = None, flush: bool = False) -> list[Outgoing]:
        """The packets that are now full; with `flush`, also the rest, filled up with silence.

        A packet with a `lost` sample uses up its sequence number, but is not sent.
        """
        flags = np.concatenate([self._lost, np.zeros(len(samples), bool) if lost is None else lost])
        outgoing = []
        for payload in self._framer.push(samples, flush):
            data = self._audio_packet(payload)
            outgoing.append(self._timed(None if flags[: self._size].any() else data, self._sending.packet_ms))
            self._timestamp += self._ticks(self._sending.packet_ms)
            flags = flags[self._size :]
        self._lost = flags
        return outgoing

    def flush(self) -> list[Outgoing]:
        return self.push(np.zeros(0, np.float32), flush=True)

    def press(self, keys: str) -> list[Outgoing]:
        codes, kind, step = key_codes(keys), payload_type(DTMF, self._types), self._sending.packet_ms
        outgoing = self.flush()
        for code in codes:
            for held in range(step, _KEY_DOWN_MS, step):
                event = TelephoneEvent(code, False, self._ticks(held))
                outgoing.append(self._timed(self._packet(kind, bytes(event), marker=held == step), step))
            end = bytes(TelephoneEvent(code, True, self._ticks(_KEY_DOWN_MS)))
            rest = (_KEY_DOWN_MS + _KEY_UP_MS - held) / _KEY_END_COPIES
            outgoing += [self._timed(self._packet(kind, end), rest) for _ in range(_KEY_END_COPIES)]
            self._timestamp += self._ticks(_KEY_DOWN_MS + _KEY_UP_MS)
            self._talk_begins = True
        return outgoing

    def _audio_packet(self, payload: bytes) -> bytes:
        marker, self._talk_begins = self._talk_begins, False
        if not self._sending.redundancy:
            return self._packet(self._audio_type, payload, marker)
        step = self._sending.redundancy_step
        copies = [
            Block(self._audio_type, self._timestamp - timestamp, copy)
            for timestamp, copy in list(self._earlier)[len(self._earlier) % step :: step]
            if self._timestamp - timestamp <= OLDEST_COPY and len(copy) <= LONGEST_COPY
        ]
        self._earlier.append((self._timestamp, payload))
        blocks = pack_blocks([*copies, Block(self._audio_type, 0, payload)])
        return self._packet(payload_type(REDUNDANCY, self._types), blocks, marker)

    def _packet(self, kind: int, payload: bytes, marker: bool = False) -> bytes:
        self._sequence += 1
        return bytes(RtpPacket(kind, self._sequence, self._timestamp, self._ssrc, payload, marker))

    def _ticks(self, milliseconds: int) -> int:
        return milliseconds * self._codec.clock // 1000

    @staticmethod
    def _timed(data: bytes | None, milliseconds: float) -> Outgoing:
        return Outgoing(data, milliseconds / 1000)
