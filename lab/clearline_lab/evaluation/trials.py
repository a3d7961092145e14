"""The work that is shared out: batches of recordings, each damaged and recognised in every way."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from clearline.audio.tracks import Tracks
from clearline.errors import ClearlineError
from clearline.units import RATE, Audio
from clearline_channel import LinkSettings
from clearline_lab.corpus import Utterance
from clearline_lab.evaluation.damage import Marks, damaged_parties, link_for, marks
from clearline_lab.evaluation.engines.engine import Health
from clearline_lab.evaluation.hearing import Hearing
from clearline_lab.evaluation.plan import Method
from clearline_lab.sources import Source


class Batch(NamedTuple):
    sources: Sequence[Source]
    said: Mapping[int, Utterance]  # by the source's number
    health: Sequence[Health]  # by method


class Trials(NamedTuple):
    """One recording through everything."""

    number: int
    digest: str
    samples: int
    marks: list[Marks]  # by condition
    hearings: list[list[Hearing]]  # by condition, then method


@dataclass(frozen=True)
class Job:
    links: Sequence[LinkSettings]
    methods: Sequence[Method]

    def run(self, batch: Batch) -> tuple[list[Trials | ClearlineError], Sequence[Health]]:
        clean: dict[int, Tracks] = {}
        errors, trials = [], []
        for source in batch.sources:
            try:
                tracks = clean[source.number] = source.tracks()
                trials.append(Trials(source.number, _digest(source), round(tracks.seconds * RATE), [], []))
            except ClearlineError as error:
                errors.append(error)
        for link in self.links:
            lines = {
                own: {number: damaged_parties(tracks, own, number) for number, tracks in clean.items()}
                for own in {link_for(method.engine, link) for method in self.methods}
            }
            by_method = [
                _hear(method, health, batch.said, clean, lines[link_for(method.engine, link)])
                for method, health in zip(self.methods, batch.health, strict=True)
            ]
            for trial in trials:
                trial.marks.append(marks(trial.samples, link, trial.number))
                trial.hearings.append([hearings[trial.number] for hearings in by_method])
        return [*errors, *trials], batch.health


def _hear(
    method: Method,
    health: Health,
    said: Mapping[int, Utterance],
    clean: Mapping[int, Tracks],
    damaged: Mapping[int, list[Audio]],
) -> dict[int, Hearing]:
    by_options, hearings = defaultdict(list), {}
    for number in clean:
        by_options[method.options_for(said[number])].append(number)
    for options, numbers in by_options.items():
        outcomes = iter(method.engine.hear([x for n in numbers for x in damaged[n]], options, health))
        for n in numbers:
            hearings[n] = Hearing.of(clean[n], list(islice(outcomes, len(damaged[n]))), options)
    # Nothing is lost by stopping now, and the rest of the run would only repeat the fault.
    if hearings and not health.has_answered and all(hearing.error for hearing in hearings.values()):
        cause = next(iter(hearings.values())).error
        raise ClearlineError("engine-down", f"{method.engine.address} gave no answer: {cause}")
    health.has_answered |= bool(hearings)
    return hearings


def _digest(source: Source) -> str:
    assert isinstance(source.data, bytes)
    return hashlib.sha256(source.data).hexdigest()[:16]
