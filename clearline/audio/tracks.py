"""A recording as the streams to recognise, and their finals as one result."""

from collections.abc import Iterable
from heapq import merge
from itertools import islice
from typing import NamedTuple

import numpy as np

from clearline.results import Final
from clearline.units import RATE, Audio, Floats

# What stands for the missing end of a file: a gap long enough to hide any word.
_MISSING_SAMPLES = 2 * RATE


class Tracks(NamedTuple):
    """A recording: each party's samples at 8 kHz, by channel number."""

    parties: dict[int, Floats]
    is_cut: bool = False
    channels: int = 1  # in the file, counting those that hold no party

    @property
    def seconds(self) -> float:
        return len(next(iter(self.parties.values()))) / RATE

    def audio(self) -> list[Audio]:
        """Each party's stream, in which the end of a file that was cut short is flagged as lost."""
        return [self.ended(Audio(x, np.zeros(len(x), np.bool_), True)) for x in self.parties.values()]

    def ended(self, audio: Audio) -> Audio:
        if not self.is_cut:
            return audio
        missing = (0, _MISSING_SAMPLES)
        return Audio(np.pad(audio.samples, missing), np.pad(audio.lost, missing, constant_values=True), True)

    def join(self, finals: Iterable[list[Final]]) -> list[Final]:
        """The streams' finals in time order, each with its track. A silent track adds nothing."""
        heard = [
            [final.model_copy(update={"track": number}) for final in own]
            for number, own in zip(self.parties, finals, strict=True)
        ]
        spoken = [track for track in heard if any(final.status != "no-input" for final in track)]
        return list(merge(*(spoken or heard[:1]), key=_moment))


def streams_of(recordings: Iterable[Tracks]) -> list[Audio]:
    return [audio for tracks in recordings for audio in tracks.audio()]


def join_tracks(recordings: Iterable[Tracks], finals: Iterable[list[Final]]) -> list[list[Final]]:
    """Each recording's finals, from those of `streams_of` them."""
    streams = iter(finals)
    return [tracks.join(islice(streams, len(tracks.parties))) for tracks in recordings]


def _moment(final: Final) -> tuple[float, float]:
    return final.time, final.words[0].start if final.words else final.time
