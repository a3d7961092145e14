"""Which packets a line loses, and what a listener hears in their place."""

from typing import NamedTuple

import numpy as np

from clearline.errors import ClearlineError
from clearline.units import Floats, Mask
from clearline_channel.concealment import Concealer


class GilbertElliott(NamedTuple):
    """A line that is good or bad, with the four probabilities of netem's `gemodel` in their order."""

    good_to_bad: float
    bad_to_good: float
    loss_when_bad: float = 1.0
    loss_when_good: float = 0.0

    @classmethod
    def of(cls, loss: float, burst: float | None = None) -> GilbertElliott:
        """Lose this share of packets in runs of this mean length, or independently of each other."""
        if burst is None or loss == 1:
            return cls(loss, 1 - loss)
        shortest = max(1, loss / (1 - loss))
        if burst < shortest - 1e-9:
            raise ClearlineError("bad-option", f"burst must be at least {shortest:.3g} when loss is {loss:g}")
        return cls(loss / (burst * (1 - loss)), 1 / burst)

    def first_state(self, rng: np.random.Generator) -> bool:
        """Whether the line starts bad, drawn so that short calls lose as much as long ones."""
        return rng.random() * (self.good_to_bad + self.bad_to_good) < self.good_to_bad

    def draw(self, rng: np.random.Generator, packets: int, bad: bool) -> tuple[Mask, bool]:
        """The next packets' losses, and the state after them."""
        draws = rng.random((packets, 2))
        states = []
        for chance in draws[:, 0].tolist():
            states.append(bad)
            bad = chance >= self.bad_to_good if bad else chance < self.good_to_bad
        return draws[:, 1] < np.where(states, self.loss_when_bad, self.loss_when_good), bad


def gilbert_mask(rng: np.random.Generator, packets: int, loss: float, burst: float | None) -> Mask:
    line = GilbertElliott.of(loss, burst)
    return line.draw(rng, packets, line.first_state(rng))[0]


def sample_mask(lost_packets: Mask, packet_samples: int, length: int) -> Mask:
    """Which of `length` samples were lost. Samples past the last packet were not."""
    lost = np.zeros(length, bool)
    covered = np.repeat(lost_packets, packet_samples)[:length]
    lost[: len(covered)] = covered
    return lost


def zero_lost(samples: Floats, lost_packets: Mask, packet_samples: int) -> Floats:
    return np.where(sample_mask(lost_packets, packet_samples, len(samples)), np.float32(0), samples)


def cut_lost(samples: Floats, lost_packets: Mask, packet_samples: int) -> Floats:
    return samples[~sample_mask(lost_packets, packet_samples, len(samples))]


def conceal_lost(samples: Floats, lost_packets: Mask, packet_samples: int) -> Floats:
    return Concealer().push(samples, sample_mask(lost_packets, packet_samples, len(samples)))
