"""Silencing the numbers in a recording, spoken or keyed."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from clearline.acoustic.interface import AcousticModel
from clearline.acoustic.loading import load_model
from clearline.audio.editing import open_editable
from clearline.audio.leaks import find_leak
from clearline.audio.resampling import resample
from clearline.errors import ClearlineError
from clearline.keys import Press
from clearline.options import Options
from clearline.outputs import check_file_name, check_outputs, write_file
from clearline.recognizer import BATCH_SAMPLES
from clearline.redaction.spotting import Spotter, bridged, spans
from clearline.tones.filter import ToneFilter
from clearline.units import RATE, Audio, Floats, Mask

Kind = Literal["spoken", "keyed", "crosstalk"]
# A key is reported a little after it goes down, and one too short or damaged to be read lies beside others.
_AROUND_KEY, _BETWEEN_KEYS = 0.15, 1.5
_LONGEST_ECHO = 0.5


class Silence(BaseModel):
    """Where, and never what: the list may be kept beside the recording."""

    channel: int
    start: float
    end: float
    kind: Kind


def redact(source: Path, target: Path, model: str = "english") -> list[Silence]:
    """Save a copy of the recording with its numbers silenced, and say where they were."""
    check_outputs([target], [source])
    check_file_name(target, "the copy")
    recording = open_editable(source, target.suffix)
    samples, rate = recording.samples, recording.rate
    channels = [resample(recording.channel(number), rate) for number in range(samples.shape[1])]
    silences = find_numbers(channels, load_model(model))
    for silence in silences:
        to_the_end = silence.end >= len(channels[0]) / RATE
        end = None if to_the_end else round(silence.end * rate)
        samples[round(silence.start * rate) : end, silence.channel] = 0
    write_file(target, recording.encode(samples))
    return silences


def find_numbers(channels: Sequence[Floats], acoustic: AcousticModel) -> list[Silence]:
    """In channels of 8 kHz samples, in time order."""
    own = [list(_in_channel(number, samples, acoustic)) for number, samples in enumerate(channels)]
    found = [silence for silences in own for silence in silences]
    # A faint copy under the other party's voice cannot be recognised, but can be recovered.
    for source, sink in permutations(range(len(channels)), 2):
        if own[source] and np.ptp(channels[sink]) and find_leak(channels[source], channels[sink]):
            seconds = len(channels[sink]) / RATE
            found += [
                Silence(
                    channel=sink, start=s.start, end=min(s.end + _LONGEST_ECHO, seconds), kind="crosstalk"
                )
                for s in own[source]
            ]
    return sorted(found, key=lambda silence: (silence.start, silence.channel))


def _in_channel(channel: int, samples: Floats, acoustic: AcousticModel) -> Iterator[Silence]:
    topology = acoustic.topology
    if topology.phones is None:
        raise ClearlineError("bad-option", "redaction needs a model that hears any word, such as english")
    spotter, stream, tones = Spotter(topology, topology.phones), acoustic.open(Options()), ToneFilter()
    presses: list[tuple[int, Press]] = []
    position, ended = 0, False
    while not ended:
        piece = samples[position : position + BATCH_SAMPLES]
        last = position + len(piece) == len(samples)
        audio, used, press = tones.push(Audio(piece, np.zeros(len(piece), np.bool_), last))
        spotter.push(acoustic.score([stream], [audio])[0])
        position, ended = position + used, audio.last
        if press:
            presses.append((position, press))
    spoken, step = spotter.numbers(), topology.step
    kinds: dict[Kind, Mask] = {"spoken": spoken, "keyed": _keyed(presses, len(spoken), step)}
    for kind, frames in kinds.items():
        for start, end in spans(frames):
            if start * step < len(samples):
                last_sample = min(end * step, len(samples))
                yield Silence(channel=channel, start=start * step / RATE, end=last_sample / RATE, kind=kind)


def _keyed(presses: Sequence[tuple[int, Press]], frames: int, step: int) -> Mask:
    keyed, margin = np.zeros(frames, np.bool_), round(_AROUND_KEY * RATE)
    for down, press in presses:
        keyed[max(down - margin, 0) // step : (max(press.until, down) + margin) // step + 1] = True
    return bridged(keyed, round(_BETWEEN_KEYS * RATE / step))
