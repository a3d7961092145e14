"""Packet counts by media time, so that a final's counts do not depend on when it was worked out."""

from bisect import bisect_left
from collections import Counter
from operator import itemgetter

from clearline.results import ChannelCounts


class Ledger:
    """Positions are in samples, and never go backwards."""

    def __init__(self) -> None:
        self.received: list[float] = []
        self._mishaps: list[tuple[float, str, int]] = []
        self._settled: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self.received) + len(self._mishaps)

    def note(self, position: float, kind: str, packets: int = 1) -> None:
        """`kind` is a field of ChannelCounts."""
        if self._mishaps and self._mishaps[-1][:2] == (position, kind):
            packets += self._mishaps.pop()[2]
        self._mishaps.append((position, kind, packets))

    def settle(self, position: float) -> None:
        """Keep only the totals of what came before this position."""
        count = bisect_left(self.received, position)
        self._settled["received"] += count
        del self.received[:count]
        count = bisect_left(self._mishaps, position, key=itemgetter(0))
        for _, kind, packets in self._mishaps[:count]:
            self._settled[kind] += packets
        del self._mishaps[:count]

    def take(self, position: float) -> ChannelCounts:
        """The counts from the last `take` up to this position."""
        self.settle(position)
        counts = ChannelCounts(**self._settled)
        self._settled.clear()
        return counts
