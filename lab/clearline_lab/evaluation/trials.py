"""The work that is shared out: batches of recordings, each damaged and recognised in every way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clearline.audio.tracks import Tracks, join_tracks
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.results import Final
from clearline.units import RATE, Audio, Floats
from clearline_channel import Channel, LinkSettings
from clearline_lab.evaluation.summary import Hearing
from clearline_lab.sources import Source

Recognise = Callable[[Sequence[Audio], Options], list[list[Final]]]


class Trials(NamedTuple):
    """One recording through everything."""

    number: int
    samples: int
    lost: list[float]  # share of the audio, by condition
    hearings: list[list[Hearing]]  # by condition, then method


def damage(samples: Floats, link: LinkSettings, number: int) -> Audio:
    """Each recording draws its own damage from the link's seed, whichever worker or batch it is in."""
    return Channel(link, connection=number).degrade(samples)


@dataclass(frozen=True)
class Job:
    links: Sequence[LinkSettings]
    methods: Sequence[Options]
    recognise: Recognise

    def run(self, batch: Sequence[Source]) -> list[Trials | ClearlineError]:
        clean: dict[int, Tracks] = {}
        errors = []
        for source in batch:
            try:
                clean[source.number] = source.tracks()
            except ClearlineError as error:
                errors.append(error)
        trials = [Trials(number, round(tracks.seconds * RATE), [], []) for number, tracks in clean.items()]
        for link in self.links:
            lines = [[damage(x, link, n) for x in tracks.parties.values()] for n, tracks in clean.items()]
            audio = [t.ended(x) for t, line in zip(clean.values(), lines, strict=True) for x in line]
            by_method = [join_tracks(clean.values(), self.recognise(audio, m)) for m in self.methods]
            for trial, (damaged, *_), *finals in zip(trials, lines, *by_method, strict=True):
                trial.lost.append(int(damaged.lost.sum()) / max(len(damaged.lost), 1))
                trial.hearings.append([Hearing.of(heard) for heard in finals])
        return [*errors, *trials]
