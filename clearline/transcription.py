"""Recognising whole recordings: each is a stream that arrives at once."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearline.acoustic.interface import AcousticModel
from clearline.acoustic.loading import load_model
from clearline.answer.large.interface import Promise, large_model
from clearline.audio.files import read_tracks
from clearline.audio.parties import check_channels, separate
from clearline.audio.resampling import resample
from clearline.audio.samples import as_samples
from clearline.audio.tracks import Tracks
from clearline.call.session import Session, step_sessions
from clearline.capture import is_capture
from clearline.options import Options, validated
from clearline.recognizer import BATCH_SAMPLES
from clearline.results import Final, Transcript
from clearline.units import RATE, Audio

_MOST_AT_ONCE = 32
_LARGE_BATCH_SAMPLES = 60 * RATE  # enough short files to keep a large model busy


def transcribe(
    source: str | os.PathLike[str] | NDArray[Any], rate: int = RATE, **options: object
) -> Transcript:
    """Recognise an audio file, a capture, or samples at `rate`, a column to a channel, with `Options`."""
    chosen = validated(Options, options)
    if isinstance(source, str | os.PathLike):
        if is_capture(Path(source)):
            from clearline.capture.playing import transcribe_capture  # deferred: dpkt is slow to import

            return transcribe_capture(Path(source), chosen)
        name, tracks = os.fspath(source), read_tracks(Path(source))
    else:
        channels = np.transpose(source) if np.ndim(source) == 2 else np.asarray(source)[np.newaxis]
        check_channels(len(channels))
        name, tracks = "", Tracks(separate([resample(as_samples(samples), rate) for samples in channels]))
    return Transcript.of(name, tracks.join(transcribe_audio(tracks.audio(), chosen)))


def transcribe_audio(
    audio: Sequence[Audio], options: Options, acoustic: AcousticModel | None = None
) -> list[list[Final]]:
    """Each recording's finals."""
    finals: list[list[Final]] = [[] for _ in audio]
    for step in transcribe_slices(audio, options, acoustic):
        if not isinstance(step, list):
            step.result()
            continue
        for index, final in step:
            finals[index].append(final)
    return finals


def transcribe_slices(
    audio: Sequence[Audio], options: Options, acoustic: AcousticModel | None = None
) -> Iterator[list[tuple[int, Final]] | Promise]:
    """`transcribe_audio`, yielding recordings' indices and finals after about each 10 s of audio.

    It never waits for a large model, but yields the promise that the caller should wait for.
    """
    enough = _LARGE_BATCH_SAMPLES if large_model() else BATCH_SAMPLES
    acoustic = acoustic or load_model(options.model)
    group: list[Session] = []
    for index, recording in enumerate(audio):
        group.append(Session(options, acoustic))
        group[-1].hear(recording.samples, lost=recording.lost)
        group[-1].end()
        full = len(group) == _MOST_AT_ONCE or sum(member.pending for member in group) >= enough
        if full or index == len(audio) - 1:
            yield from _finals(group, index + 1 - len(group))
            group = []


def _finals(group: Sequence[Session], first: int) -> Iterator[list[tuple[int, Final]] | Promise]:
    while True:
        for step in step_sessions(group):
            yield [(first + i, event) for i, events in step for event in events if isinstance(event, Final)]
        for session in group:
            if session.fault:
                raise session.fault
        if not (awaited := next((session.awaited for session in group if session.awaited), None)):
            return
        yield awaited
