"""The noise that the settings ask for, on a whole recording or on a live stream."""

from functools import cache

import numpy as np

from clearline.units import RATE, Floats
from clearline_channel import noise
from clearline_channel.line import Line

_USUAL_WIDTHS = {"bursts": 200, "shots": 500}
_LIVE_BLOCK = 4 * RATE


class Mixer:
    def __init__(self, line: Line) -> None:
        self._line, settings = line, line.settings
        self.active = settings.noise != "none" or line.background is not None
        self._width = (
            round(settings.noise_ms * RATE / 1000)
            if settings.noise_ms
            else _USUAL_WIDTHS.get(settings.noise, 1)
        )
        self._kept = self._added = np.zeros(0, np.float32)
        self._heard = 0

    def whole(self, samples: Floats) -> Floats:
        """Noise set against the power of this whole recording."""
        if not self.active or not len(samples):
            return samples
        self._line.report.signal_energy += noise.power(samples) * len(samples)
        return self._mix(samples, *self._draw(len(samples)), np.float32(noise.power(samples) ** 0.5))

    def live(self, samples: Floats) -> Floats:
        """Noise set against the mean power so far, since the rest is not yet known."""
        if not self.active or not len(samples):
            return samples
        blocks = [(self._kept, self._added)]
        size = _LIVE_BLOCK - _LIVE_BLOCK % self._width
        blocks += [self._draw(size) for _ in range(len(self._kept), len(samples), size)]
        kept, added = blocks[0] if len(blocks) == 1 else map(np.concatenate, zip(*blocks, strict=True))
        length = len(samples)
        self._kept, self._added = kept[length:], added[length:]
        energy = self._line.report.signal_energy + np.cumsum(samples * samples, dtype=np.float64)
        level = np.sqrt(energy / (self._heard + 1 + np.arange(length))).astype(np.float32)
        self._line.report.signal_energy = float(energy[-1])
        self._heard += length
        return self._mix(samples, kept[:length], added[:length], level)

    def _mix(self, samples: Floats, kept: Floats, added: Floats, level: Floats | np.float32) -> Floats:
        noisy = samples * kept + added * level
        self._line.report.noise_energy += noise.power(noisy - samples) * len(samples)
        return noisy

    def _draw(self, length: int) -> tuple[Floats, Floats]:
        """Where the signal survives, and what is added to a signal of power 1.

        Both come from running the models on a constant 1, so that each model is written only once.
        """
        line, settings = self._line, self._line.settings
        rng, rate, sinr_db = line.rng("noise"), settings.noise_rate, settings.sinr_db
        kept = noisy = ones = np.ones(length, np.float32)
        match settings.noise:
            case "bursts":
                noisy = noise.replace_bursts(rng, ones, rate, self._width)
                kept = (noisy == 1).astype(np.float32)
            case "shots":
                recording = _synthetic_shots(self._width) if line.shots is None else line.shots
                noisy = noise.add_shots(rng, ones, recording, rate, sinr_db, self._width)
            case "impulses" | "poisson":
                process: noise.Process = "poisson" if settings.noise == "poisson" else "bernoulli"
                shape = noise.ringing(self._width) if self._width > 1 else None
                noisy = noise.add_impulses(rng, ones, rate, sinr_db, process, shape)
            case "pulses":
                noisy = noise.add_pulses(rng, ones, rate, sinr_db)
        added = noisy - kept
        if line.background is not None:
            added += noise.add_background(rng, ones, line.background, settings.snr_db) - ones
        return kept, added


@cache
def _synthetic_shots(width: int) -> Floats:
    """Bangs of low-pitched noise that die away, for when no recording is given."""
    white = np.random.default_rng(0).standard_normal(64 * width + 15)
    rumble = np.convolve(white, noise.ringing(16, hertz=0), "valid").reshape(-1, width)
    shots: Floats = (rumble * noise.ringing(width, hertz=0)).astype(np.float32).ravel()
    return shots
