"""The work that is shared out: batches of recordings, each damaged and recognised in every way."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clearline.audio.files import read_audio, read_bytes
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.results import Final
from clearline.units import Audio, Floats
from clearline_channel import Channel, LinkSettings
from clearline_lab.corpus import Utterance
from clearline_lab.evaluation.summary import Hearing

BATCH = 24
Recognise = Callable[[Sequence[Audio], Options], list[list[Final]]]


class Source(NamedTuple):
    """A recording's bytes travel with the task, so that workers need no shared disk."""

    number: int
    name: str
    data: bytes


class Trials(NamedTuple):
    """One recording through everything."""

    number: int
    samples: int
    lost: list[float]  # share of the audio, by condition
    hearings: list[list[Hearing]]  # by condition, then method


def batches(corpus: Sequence[Utterance]) -> Iterator[list[Source | ClearlineError]]:
    def read(number: int) -> Source | ClearlineError:
        try:
            return Source(number, str(corpus[number].path), read_bytes(corpus[number].path))
        except ClearlineError as error:
            return error

    for start in range(0, len(corpus), BATCH):
        yield [read(number) for number in range(start, min(start + BATCH, len(corpus)))]


def damage(samples: Floats, link: LinkSettings, number: int) -> Audio:
    """Each recording draws its own damage from the link's seed, whichever worker or batch it is in."""
    return Channel(link, connection=number).degrade(samples)


@dataclass(frozen=True)
class Job:
    links: Sequence[LinkSettings]
    methods: Sequence[Options]
    recognise: Recognise

    def run(self, batch: Sequence[Source | ClearlineError]) -> list[Trials | ClearlineError]:
        errors = [source for source in batch if isinstance(source, ClearlineError)]
        clean: dict[int, Floats] = {}
        for source in batch:
            if isinstance(source, Source):
                try:
                    clean[source.number] = read_audio(source.data, source.name)
                except ClearlineError as error:
                    errors.append(error)
        trials = [Trials(number, len(samples), [], []) for number, samples in clean.items()]
        for link in self.links:
            audio = [damage(samples, link, number) for number, samples in clean.items()]
            by_method = [self.recognise(audio, options) for options in self.methods]
            for trial, damaged, *finals in zip(trials, audio, *by_method, strict=True):
                trial.lost.append(int(damaged.lost.sum()) / max(len(damaged.lost), 1))
                trial.hearings.append([Hearing.of(heard) for heard in finals])
        return [*errors, *trials]
