"""Recognising whole recordings: each is a stream that arrives at once."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from clearline.acoustic.interface import AcousticModel
from clearline.acoustic.loading import load_model
from clearline.audio.files import read_audio
from clearline.audio.resampling import resample
from clearline.audio.samples import as_samples
from clearline.options import Options, validated
from clearline.recognizer import BATCH_SAMPLES, Recognizer, advance_stepwise
from clearline.results import Final, Transcript
from clearline.units import RATE, Audio

_MOST_AT_ONCE = 32


def transcribe(
    source: str | os.PathLike[str] | NDArray[Any], rate: int = RATE, **options: object
) -> Transcript:
    """Recognise an audio file, or mono samples at `rate`. The keywords are those of `Options`."""
    recognizer = Recognizer(validated(Options, options))
    if isinstance(source, str | os.PathLike):
        name, samples = os.fspath(source), read_audio(Path(source))
    else:
        name, samples = "", resample(as_samples(source), rate)
    recognizer.feed(samples)
    return Transcript.of(name, [event for event in recognizer.finish() if isinstance(event, Final)])


def transcribe_audio(
    audio: Sequence[Audio], options: Options, acoustic: AcousticModel | None = None
) -> list[list[Final]]:
    """Each recording's finals."""
    finals: list[list[Final]] = [[] for _ in audio]
    for step in transcribe_slices(audio, options, acoustic):
        for index, final in step:
            finals[index].append(final)
    return finals


def transcribe_slices(
    audio: Sequence[Audio], options: Options, acoustic: AcousticModel | None = None
) -> Iterator[list[tuple[int, Final]]]:
    """`transcribe_audio`, yielding recordings' indices and finals after about each 10 ms of work."""
    acoustic = acoustic or load_model(options.model)
    group: list[Recognizer] = []
    for index, recording in enumerate(audio):
        group.append(Recognizer(options, acoustic))
        group[-1].feed(recording.samples, recording.lost)
        group[-1].end()
        full = len(group) == _MOST_AT_ONCE or sum(member.pending for member in group) >= BATCH_SAMPLES
        if full or index == len(audio) - 1:
            first = index + 1 - len(group)
            for step in advance_stepwise(group):
                yield [
                    (first + i, event) for i, events in step for event in events if isinstance(event, Final)
                ]
            group = []
