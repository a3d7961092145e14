"""The english model: a phone network for any word, beside a whole-word one for digits, yes and no."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clearline.acoustic.english.dozing import Dozing, phone_scores
from clearline.acoustic.english.network import PhoneNetwork
from clearline.acoustic.english.shape import TAIL, UNITS
from clearline.acoustic.english.weights import part
from clearline.acoustic.interface import Phones
from clearline.acoustic.modelfile import ModelFile
from clearline.acoustic.neural.inputs import PLANES
from clearline.acoustic.neural.model import NeuralModel, word_model
from clearline.acoustic.neural.network import Network
from clearline.jit import kernel
from clearline.units import Floats, Ints, Mask

_LATEST_PHONE = 3  # steps by which a phone's peak may follow the speech that it belongs to
_LEAST_SPEECH = 0.03


@dataclass
class _Memories:
    words: Floats
    phones: Dozing
    recent: Floats  # word scores: a few past ones, then those that wait for the phones' longer look-ahead


class BothNetworks:
    """Both hear the same planes. A row of scores is the word states', then the phones'.

    The whole-word network is far better at telling speech from knocks and typing, so where it hears no speech
    the phones give way to the blank.
    """

    delay, tail = PhoneNetwork.delay, TAIL

    def __init__(self, words: Network, phones: PhoneNetwork, speech: Mask) -> None:
        """`speech` says which word states are speech."""
        if words.delay > self.delay:
            raise ValueError("its whole-word network looks further ahead than its phone network")
        self.words, self.phones, self._speech = words, phones, speech.astype(np.float32)

    def new_memory(self) -> _Memories:
        rows = _LATEST_PHONE + self.delay - self.words.delay
        recent = np.full((rows, self.words.states), -30, np.float32)
        return _Memories(self.words.new_memory(), Dozing(self.phones), recent)

    def forward(self, planes: Floats, steps: Ints, memories: Sequence[_Memories]) -> Floats:
        words = self.words.forward(planes, steps, [memory.words for memory in memories])
        frames = planes.reshape(len(planes), planes.shape[1] * PLANES)
        speaking = _speaking(words, self._speech)
        phones = phone_scores(self.phones, frames, steps, [memory.phones for memory in memories], speaking)
        recent = np.stack([memory.recent for memory in memories])
        scores = _joined(words, phones, steps, recent, self._speech)
        for memory, own in zip(memories, recent, strict=True):
            memory.recent[:] = own
        return scores


@kernel
def _speaking(words: Floats, speech: Floats) -> Floats:
    """Each step's chance of speech."""
    chances = np.empty(len(words), np.float32)
    for t in range(len(words)):
        chances[t] = 0
        for i in range(len(speech)):
            chances[t] += np.exp(words[t, i]) * speech[i]
    return chances


@kernel
def _joined(words: Floats, phones: Floats, steps: Ints, recent: Floats, speech: Floats) -> Floats:
    states, kept = words.shape[1], recent.shape[1]
    out, first = np.empty((len(words), states + phones.shape[1] + 1), np.float32), 0
    for stream in range(len(steps)):
        line = np.concatenate((recent[stream], words[first : first + steps[stream]]))
        speaking = _speaking(line, speech)
        for t in range(steps[stream]):
            row, own = out[first + t], phones[first + t]
            gate = np.log(max(float(speaking[t : t + kept + 1].max()), _LEAST_SPEECH))
            any_phone = np.log(np.exp(own[1:]).sum() + 1e-30) + gate
            total = np.logaddexp(own[0], any_phone)
            for i in range(states):
                row[i] = line[t + _LATEST_PHONE, i]
            for i in range(len(own)):
                row[states + i] = own[i] + (gate if i else 0) - total
            row[-1] = any_phone - total
        for t in range(kept):
            for i in range(states):
                recent[stream, t, i] = line[steps[stream] + t, i]
        first += steps[stream]
    return out


def from_file(file: ModelFile) -> NeuralModel:
    mel, words, topology = word_model(file.settings["word_model"], part(file.tensors, "words"))
    network = BothNetworks(
        words, PhoneNetwork(part(file.tensors, "phones"), mel.bands * PLANES), ~topology.quiet
    )
    phones = Phones(UNITS, topology.states, part(file.tensors, "judge"))
    return NeuralModel(mel, network, replace(topology, phones=phones))
