"""A network and its optimiser on disk, so that a stopped run goes on exactly."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import nn

from clearline.acoustic.modelfile import ModelFile
from clearline.errors import ClearlineError
from clearline.units import Floats
from clearline_lab.neural.optimiser import Optimiser

_EVERY = 100  # steps


def arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, Floats]:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


class Checkpoint:
    def __init__(
        self, path: Path, settings: dict[str, object], network: nn.Module, optimiser: Optimiser
    ) -> None:
        self._path, self._settings, self._network, self._optimiser = path, settings, network, optimiser

    def resume(self) -> int:
        """The steps that an earlier run has done."""
        if not self._path.exists():
            return 0
        saved = ModelFile.read(self._path)
        if changed := [name for name, value in self._settings.items() if saved.settings.get(name) != value]:
            other = changed[0].replace("_", " ")
            raise ClearlineError(
                "bad-model", f"{self._path} is from a run with another {other}: delete it to start afresh"
            )
        tensors = {name: torch.from_numpy(array) for name, array in saved.tensors.items()}
        self._network.load_state_dict({name: tensors[name] for name in self._network.state_dict()})
        self._optimiser.restore(tensors)
        return int(saved.settings["step"])

    def note(self, done: int) -> None:
        if done % _EVERY == 0:
            tensors = arrays(self._network.state_dict() | self._optimiser.tensors())
            ModelFile("checkpoint", self._settings | {"step": done}, tensors).write(self._path)
