"""The english model: a phone network for any word, beside a whole-word one for digits, yes and no."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clearline.acoustic.english.network import Memory, PhoneNetwork
from clearline.acoustic.english.shape import TAIL, UNITS
from clearline.acoustic.english.weights import part
from clearline.acoustic.interface import Phones
from clearline.acoustic.modelfile import ModelFile
from clearline.acoustic.neural.inputs import PLANES
from clearline.acoustic.neural.model import NeuralModel, word_model
from clearline.acoustic.neural.network import Network
from clearline.units import Floats, Ints


@dataclass
class _Memories:
    words: Floats
    phones: Memory
    early: Floats  # word scores that wait for the phones', which look further ahead


class BothNetworks:
    """Both hear the same planes. A row of scores is the word states', then the phones'."""

    delay, tail = PhoneNetwork.delay, TAIL

    def __init__(self, words: Network, phones: PhoneNetwork) -> None:
        self._words, self._phones = words, phones

    def new_memory(self) -> _Memories:
        early = np.zeros((self.delay - self._words.delay, self._words.states), np.float32)
        return _Memories(self._words.new_memory(), self._phones.new_memory(), early)

    def forward(self, planes: Floats, steps: Ints, memories: Sequence[_Memories]) -> Floats:
        words = self._words.forward(planes, steps, [memory.words for memory in memories])
        frames = planes.reshape(len(planes), planes.shape[1] * PLANES)
        phones = self._phones.forward(frames, steps, [memory.phones for memory in memories])
        start = 0
        for memory, count in zip(memories, steps.tolist(), strict=True):
            waiting = np.concatenate((memory.early, words[start : start + count]))
            words[start : start + count], memory.early = waiting[:count], waiting[count:].copy()
            start += count
        any_phone = np.log(np.exp(phones[:, 1:]).sum(axis=1, keepdims=True) + np.float32(1e-30))
        return np.hstack((words, phones, any_phone))


def from_file(file: ModelFile) -> NeuralModel:
    mel, words, topology = word_model(file.settings["word_model"], part(file.tensors, "words"))
    network = BothNetworks(words, PhoneNetwork(part(file.tensors, "phones"), mel.bands * PLANES))
    phones = Phones(UNITS, topology.states, part(file.tensors, "judge"))
    return NeuralModel(mel, network, replace(topology, phones=phones))
