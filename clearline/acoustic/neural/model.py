"""State scores from the network, for a batch of streams."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from clearline.acoustic.interface import Scores, Topology, curves
from clearline.acoustic.modelfile import ModelFile
from clearline.acoustic.neural.inputs import PLANES, InputStream
from clearline.acoustic.neural.network import FRAMES_A_STEP, Network
from clearline.acoustic.neural.repair import Repair
from clearline.compensation.cleaning import Cleaner
from clearline.compensation.declick import Declicker
from clearline.errors import ClearlineError
from clearline.frontend.mel import Frames, MelSettings, MelStream, log_mel
from clearline.jit import kernel
from clearline.options import Options
from clearline.units import Audio, Floats, Ints, Mask

_BEAM = 17.0
_WORD_PENALTY, _OTHER_SPEECH_COST = 1.0, 7.0  # for a file that gives none, as 0.1.0's do
_FLOOR_LOW, _FLOOR_HIGH = -25.0, -6.0  # AFOP's floor on log probabilities at S(t) = 0 and 1
_CLEANERS: dict[str, type[Cleaner | Declicker]] = {"auto": Cleaner, "declick": Declicker}


class Streaming(Protocol):
    """A network whose rows of scores come `delay` steps late, and that needs `tail` more to end a word."""

    delay: int
    tail: int

    def new_memory(self) -> Any: ...

    def forward(self, planes: Floats, steps: Ints, memories: Sequence[Any]) -> Floats: ...


class NeuralStream:
    active: Mask | None = None

    def __init__(self, mel: MelSettings, network: Streaming, options: Options) -> None:
        self.method = options.compensation
        self.cleaner = _CLEANERS[self.method]() if self.method in _CLEANERS else None
        self.repair = Repair(mel, options) if self.method in ("afop", "frc", "frc-afop") else None
        self.mel = MelStream(mel)
        self.inputs = InputStream(mel.bands)
        self.memory = network.new_memory()
        self._planes = np.zeros((0, mel.bands, PLANES), np.float32)
        # S(t) by frame and loss by sample, from the first step that has no scores yet.
        self._damage, self._lost = np.zeros(0, np.float32), np.zeros(0, np.bool_)
        self._early_steps = network.delay
        self._flush = np.ones((network.delay + network.tail) * FRAMES_A_STEP * mel.hop, np.float32)
        self._last_sample = np.float32(0)

    def prepare(self, audio: Audio) -> Audio:
        # Before cleaning: what is erased as noise may be only hiss, which must not hold timers or cast doubt.
        self._lost = np.concatenate((self._lost, audio.lost))
        if self.cleaner:
            audio = self.cleaner.push(audio)
        if len(audio.samples):
            self._last_sample = audio.samples[-1]
        if not audio.last:
            return audio
        samples = np.concatenate((audio.samples, self._flush * self._last_sample))
        return Audio(samples, np.concatenate((audio.lost, self._flush == 0)), True)

    def whole_steps(self, frames: Frames, audio: Audio) -> Floats:
        damage = frames.lost
        if self.repair:
            frames, damage = self.repair.push(frames, audio)
        self._damage = np.concatenate((self._damage, damage))
        if self.method == "none":
            frames = frames._replace(lost=np.zeros_like(frames.lost))
        planes = self.inputs.push(frames)
        if len(self._planes):
            planes = np.concatenate((self._planes, planes))
        whole = len(planes) // FRAMES_A_STEP * FRAMES_A_STEP
        self._planes = planes[whole:].copy()
        return planes[:whole]

    def scores(self, values: Floats) -> Scores:
        if self._early_steps:
            skipped = min(self._early_steps, len(values))
            values, self._early_steps = values[skipped:], self._early_steps - skipped
        steps, size = len(values), FRAMES_A_STEP * self.mel.settings.hop
        damage, lost = _step_means(self._damage, steps, FRAMES_A_STEP), _step_means(self._lost, steps, size)
        self._damage, self._lost = self._damage[steps * FRAMES_A_STEP :], self._lost[steps * size :].copy()
        if self.method in ("fop", "afop", "frc-afop"):
            share = 1 if self.method == "fop" else damage[:, None]
            values = np.maximum(values, _FLOOR_LOW + share * (_FLOOR_HIGH - _FLOOR_LOW))
        return Scores(values, damage, lost)


@kernel
def _step_means(values: Floats | Mask, steps: int, size: int) -> Floats:
    means = np.zeros(steps, np.float32)
    for step in range(steps):
        total = np.float32(0)
        for value in values[step * size : (step + 1) * size]:
            total += np.float32(value)
        means[step] = total / size
    return means


def word_model(
    settings: Mapping[str, Any], tensors: Mapping[str, Floats]
) -> tuple[MelSettings, Network, Topology]:
    mel = MelSettings(**settings["mel"])
    network = Network(tensors, mel.bands)
    # The network has learnt the transitions' part.
    free = np.zeros(len(settings["words"]) * settings["word_states"], np.float32)
    topology = Topology(
        words=tuple(settings["words"]),
        word_states=settings["word_states"],
        silence_states=1,
        step=FRAMES_A_STEP * mel.hop,
        stay=free,
        leave=free,
        word_penalty=float(settings.get("word_penalty", _WORD_PENALTY)),
        beam=_BEAM,
        scale=1.0,
        calibration=curves(settings),
        other_speech_cost=float(settings.get("other_speech_cost", _OTHER_SPEECH_COST)),
    )
    if network.states != topology.states:
        raise ValueError("its words do not match its network")
    return mel, network, topology


def from_file(file: ModelFile) -> NeuralModel:
    return NeuralModel(*word_model(file.settings, file.tensors))


class NeuralModel:
    def __init__(self, mel: MelSettings, network: Streaming, topology: Topology) -> None:
        self.mel, self.network, self.topology = mel, network, topology

    def open(self, options: Options) -> NeuralStream:
        if options.compensation == "pmc" or options.detector == "likelihood":
            name = "compensation=pmc" if options.compensation == "pmc" else "detector=likelihood"
            raise ClearlineError("bad-option", f"{name} needs a Gaussian model, such as model=classic")
        return NeuralStream(self.mel, self.network, options)

    def score(self, streams: Sequence[NeuralStream], audio: Sequence[Audio]) -> list[Scores]:
        audio = [stream.prepare(piece) for stream, piece in zip(streams, audio, strict=True)]
        frames = log_mel([stream.mel for stream in streams], audio)
        planes = list(map(NeuralStream.whole_steps, streams, frames, audio, strict=True))
        steps = np.array([len(own) // FRAMES_A_STEP for own in planes], np.int32)
        values = self.network.forward(np.concatenate(planes), steps, [stream.memory for stream in streams])
        bounds = pairwise([0, *np.cumsum(steps).tolist()])
        return [
            stream.scores(values[start:end]) for stream, (start, end) in zip(streams, bounds, strict=True)
        ]
