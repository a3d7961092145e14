"""What a link really did, which on a short call can be far from what it was set to do."""

import math
from dataclasses import dataclass, field

MOST_LISTED = 10_000


@dataclass
class Report:
    connection: int = 0
    packets: int = 0
    lost: int = 0
    bursts: int = 0
    lost_packets: list[int] = field(default_factory=list, repr=False)  # the first MOST_LISTED, from 0
    duplicated: int = 0
    reordered: int = 0
    stalls: int = 0
    flipped_bits: int = 0
    untouched: int = 0  # packets that noise and bit errors could not be applied to
    signal_energy: float = field(default=0.0, repr=False)
    noise_energy: float = field(default=0.0, repr=False)
    _last_was_lost: bool = field(default=False, repr=False)

    @property
    def loss(self) -> float:
        return self.lost / max(self.packets, 1)

    @property
    def mean_burst(self) -> float:
        return self.lost / max(self.bursts, 1)

    @property
    def snr_db(self) -> float | None:
        """The signal against all that the noise models changed."""
        if not (self.signal_energy and self.noise_energy):
            return None
        return 10 * math.log10(self.signal_energy / self.noise_energy)

    def count(self, lost: bool) -> None:
        if lost:
            self.lost += 1
            self.bursts += not self._last_was_lost
            if self.lost <= MOST_LISTED:
                self.lost_packets.append(self.packets)
        self._last_was_lost = lost
        self.packets += 1

    def __str__(self) -> str:
        parts = [f"{self.packets} packets", f"{self.lost} lost ({100 * self.loss:.1f} %)"]
        if self.lost:
            parts[-1] += f" in bursts of {self.mean_burst:.1f}"
        counts = {
            "reordered": self.reordered,
            "duplicated": self.duplicated,
            "stalls": self.stalls,
            "bits flipped": self.flipped_bits,
            "left without noise or bit errors (unknown payload)": self.untouched,
        }
        parts += [f"{count} {name}" for name, count in counts.items() if count]
        if self.snr_db is not None:
            parts.append(f"signal to noise {self.snr_db:.1f} dB")
        return ", ".join(parts)
