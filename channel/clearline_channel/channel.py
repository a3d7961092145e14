"""The link as a listener hears it: samples in, damaged samples out."""

from itertools import islice
from typing import Any

import numpy as np

from clearline.audio.files import within_full_scale
from clearline.audio.samples import as_samples
from clearline.codecs.framing import Framer
from clearline.options import validated
from clearline.units import Audio, Floats, Mask
from clearline_channel.concealment import Concealer, stretches
from clearline_channel.line import Line
from clearline_channel.loss import sample_mask
from clearline_channel.mixing import Mixer
from clearline_channel.report import Report
from clearline_channel.settings import LINE_CODECS, LinkSettings
from clearline_channel.timing import missed_packets


class Channel:
    """A bad line for 8 kHz samples: `Channel(loss=0.2, burst=3, seed=1).degrade(samples)`.

    Each recording or stream is a connection with its own draws from the seed, numbered from `connection`.
    """

    def __init__(self, settings: LinkSettings | None = None, *, connection: int = 0, **keywords: Any) -> None:
        if settings is None or keywords:
            given = settings.model_dump(exclude_unset=True) if settings else {}
            settings = validated(LinkSettings, given | keywords)
        self.settings = settings
        self._stream = _Stream(Line(settings, connection))

    @property
    def report(self) -> Report:
        """What was done to the latest recording or stream."""
        return self._stream.line.report

    @property
    def lost_packets(self) -> Mask:
        """Which packets the latest `degrade` or `push` lost."""
        return self._stream.lost_packets

    def degrade(self, samples: Floats) -> Audio:
        """Damage a whole recording. The result may pass full scale, unless there is a codec."""
        if self._stream.used:
            self._connect()
        noisy = self._stream.mixer.whole(as_samples(samples))
        return self._stream.carry(within_full_scale(noisy) if self._stream.codec else noisy, last=True)

    def push(self, samples: Floats, last: bool = False) -> Audio:
        """Damage the next piece of a live stream. Up to a packet is held back until `last`."""
        if self._stream.ended:
            self._connect()
        return self._stream.carry(self._stream.mixer.live(as_samples(samples)), last)

    def _connect(self) -> None:
        self._stream = _Stream(Line(self.settings, self.report.connection + 1))


class _Stream:
    """What follows the noise: packets, codec, bit errors, loss, and the filling of gaps."""

    def __init__(self, line: Line) -> None:
        settings = line.settings
        self.line, self.mixer = line, Mixer(line)
        self.used = self.ended = False
        self.lost_packets = np.zeros(0, bool)
        name = settings.codec or ("pcmu" if settings.bit_errors else None)
        self.codec = LINE_CODECS[name] if name else None
        if self.codec:
            self._framer = Framer(self.codec, settings.packet_samples)
            self._decoder = self.codec.decoder()
        self._missed = missed_packets(line)
        self._concealer = Concealer()
        self._waiting = np.zeros(0, np.float32)

    def carry(self, samples: Floats, last: bool) -> Audio:
        settings, size = self.line.settings, self.line.settings.packet_samples
        self.used, self.ended = True, last
        joined = np.concatenate([self._waiting, samples])
        length = len(joined) if last else len(joined) - len(joined) % size
        heard, self._waiting = joined[:length], joined[length:].copy()
        missed = list(islice(self._missed, -(-length // size)))
        for packet in missed:
            self.line.report.count(packet)
        self.lost_packets = np.array(missed, bool)
        lost = sample_mask(self.lost_packets, size, length)
        if length:
            heard = self._code(heard)
        if settings.fill == "cut":
            heard = heard[~lost]
        elif settings.fill != "conceal":
            heard[lost] = 0
        elif not (self.codec and self.codec.conceals):
            heard = self._concealer.push(heard, lost)
        return Audio(heard, lost if settings.fill == "flag" else np.zeros(len(heard), bool), last)

    def _code(self, samples: Floats) -> Floats:
        if not self.codec:
            return samples
        payloads, size = self._framer.push(samples, last=True), self.line.settings.packet_samples
        pieces = [
            self._decoder.skip((end - start) * size)
            if self.lost_packets[start]
            else self._decoder.decode(
                [self.line.corrupt(payload, self.codec) for payload in payloads[start:end]]
            )
            for start, end in stretches(self.lost_packets)
        ]
        return np.concatenate(pieces)[: len(samples)]
