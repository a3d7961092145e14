"""Training the neural model: seeded, and resumable from a checkpoint."""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from clearline.acoustic.interface import FILLERS
from clearline.acoustic.modelfile import ModelFile
from clearline.errors import ClearlineError
from clearline.units import Floats
from clearline_lab.corpus import Recording
from clearline_lab.neural.batches import Batches, Example
from clearline_lab.neural.network import TorchNetwork
from clearline_lab.neural.objective import Objective
from clearline_lab.neural.optimiser import Optimiser
from clearline_lab.neural.recipe import MEL, WORD_STATES, NeuralRecipe

_CHECKPOINT_EVERY = 100


def train_neural(
    corpora: Sequence[tuple[Sequence[Recording], float]],
    vocabulary: Sequence[str],
    recipe: NeuralRecipe,
    noises: Mapping[str, Sequence[Floats]],
    checkpoint: Path,
    progress: Callable[[int, float], None],
) -> ModelFile:
    """Each corpus comes with its share of the draws. `progress` hears of each step and its loss a word."""
    words = (*vocabulary, *FILLERS)
    batches, objective = Batches(corpora, words, noises, recipe), Objective(len(words))
    torch.manual_seed(recipe.seed)
    torch.set_flush_denormal(True)
    network = TorchNetwork(MEL.bands, recipe.width, recipe.blocks, len(words) * WORD_STATES + 1)
    optimiser = Optimiser(network)
    contents = [([(len(r.samples), r.words) for r in recordings], share) for recordings, share in corpora]
    settings = {
        "words": list(words),
        "word_states": WORD_STATES,
        "mel": asdict(MEL),
        "recipe": recipe.model_dump(exclude={"start_from"}),
        "corpus_checksum": zlib.crc32(json.dumps([contents, sorted(noises)]).encode()),
    }
    if recipe.start_from:
        settings["earlier_recipe"] = _start_from(recipe.start_from, words, network)
    done = _resume(checkpoint, settings, network, optimiser) if checkpoint.exists() else 0
    for step in range(done, recipe.steps):
        torch.manual_seed(recipe.seed * 1_000_003 + step)
        loss = _backward(network, objective, batches.batch(step))
        warm, cool = (step + 1) / min(100, recipe.steps / 10), (1 - step / recipe.steps) / 0.7
        optimiser.step(recipe.learning_rate * min(1, warm, cool))
        if (step + 1) % _CHECKPOINT_EVERY == 0:
            tensors = _arrays(network.state_dict() | optimiser.tensors())
            ModelFile("checkpoint", settings | {"step": step + 1}, tensors).write(checkpoint)
        progress(step + 1, loss)
    torch.set_flush_denormal(False)
    return ModelFile("neural", settings, _arrays(network.state_dict()))


def _arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, Floats]:
    return {name: tensor.numpy() for name, tensor in tensors.items()}


def _backward(network: TorchNetwork, objective: Objective, batch: Sequence[Example]) -> float:
    network.zero_grad()
    outputs = network(torch.from_numpy(np.stack([example.planes for example in batch])))[:, network.delay :]
    rows = zip(outputs.detach().numpy(), batch, strict=True)
    losses, gradients = zip(
        *(objective(row, example.spans, example.loud) for row, example in rows), strict=True
    )
    outputs.backward(torch.from_numpy(np.stack(gradients)) / (10 * len(batch)))
    torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
    return float(sum(losses)) / max(1, sum(len(example.spans) for example in batch))


def _start_from(path: Path, words: Sequence[str], network: TorchNetwork) -> object:
    """Take a trained model's weights, and give its recipe."""
    earlier = ModelFile.read(path)
    shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    if earlier.settings.get("words") != list(words) or shapes != {
        n: t.shape for n, t in earlier.tensors.items()
    }:
        raise ClearlineError(
            "bad-model", f"{path} is not a neural model with the same words, width and blocks"
        )
    network.load_state_dict({name: torch.from_numpy(array) for name, array in earlier.tensors.items()})
    return earlier.settings.get("recipe")


def _resume(path: Path, settings: Mapping[str, object], network: TorchNetwork, optimiser: Optimiser) -> int:
    saved = ModelFile.read(path)
    if changed := [name for name, value in settings.items() if saved.settings.get(name) != value]:
        message = (
            f"{path} is from a run with another {changed[0].replace('_', ' ')}: delete it to start afresh"
        )
        raise ClearlineError("bad-model", message)
    tensors = {name: torch.from_numpy(array) for name, array in saved.tensors.items()}
    network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    optimiser.restore(tensors)
    return int(saved.settings["step"])
