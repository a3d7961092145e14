"""One connection's share of the settings: its own random draws, and its report."""

from collections.abc import Iterator
from itertools import cycle, repeat
from typing import Literal, get_args

import numpy as np

from clearline.codecs.interface import Codec
from clearline_channel.noise import flip_bits
from clearline_channel.report import Report
from clearline_channel.settings import LinkSettings
from clearline_channel.sources import load_recording, load_trace

Purpose = Literal["loss", "timing", "noise", "bits"]
_DRAWN_AT_ONCE = 256


class Line:
    def __init__(self, settings: LinkSettings, connection: int) -> None:
        self.settings = settings
        self.report = Report(connection)
        self.shots = load_recording(settings.noise_file) if settings.noise_file else None
        self.background = load_recording(settings.background) if settings.background else None
        self._generators: dict[Purpose, np.random.Generator] = {}
        self._trace = load_trace(settings.trace, settings.trace_track) if settings.trace else None
        self.longest_hold = 0.0  # in packets
        if self._trace is not None:
            start = int(self.rng("loss").integers(len(self._trace))) if connection else 0
            self._trace = np.roll(self._trace, -start)
            self.longest_hold = float(np.nan_to_num(self._trace).max())

    def rng(self, purpose: Purpose) -> np.random.Generator:
        """Each kind of damage draws apart, so adding noise does not change which packets are lost."""
        if purpose not in self._generators:
            key = (self.report.connection, get_args(Purpose).index(purpose))
            self._generators[purpose] = np.random.default_rng(
                np.random.SeedSequence(self.settings.seed, spawn_key=key)
            )
        return self._generators[purpose]

    def losses(self) -> Iterator[bool]:
        """For each packet in turn, whether the line drops it."""
        rng = self.rng("loss")
        if self._trace is not None:
            yield from cycle(np.isnan(self._trace).tolist())
        model = self.settings.loss_model
        bad = model.first_state(rng)
        while True:
            lost, bad = model.draw(rng, _DRAWN_AT_ONCE, bad)
            yield from lost.tolist()

    def holds(self) -> Iterator[float]:
        """For each packet in turn, how many packets' time the trace holds it up."""
        return repeat(0.0) if self._trace is None else map(float, cycle(self._trace))

    def corrupt(self, payload: bytes, codec: Codec) -> bytes:
        """Bit errors, sparing the bytes that give the payload's duration."""
        if not self.settings.bit_errors:
            return payload
        framing, body = payload[: codec.framing_bytes], payload[codec.framing_bytes :]
        flipped = flip_bits(self.rng("bits"), body, self.settings.bit_errors)
        self.report.flipped_bits += (int.from_bytes(body) ^ int.from_bytes(flipped)).bit_count()
        return framing + flipped
