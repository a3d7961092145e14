"""Training the neural model: seeded, and resumable from a checkpoint."""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from clearline.acoustic.interface import FILLERS
from clearline.acoustic.modelfile import ModelFile
from clearline.acoustic.neural.network import Size
from clearline.errors import ClearlineError
from clearline.units import Floats
from clearline_lab.corpus import Recording
from clearline_lab.neural.batches import Batches, Labels
from clearline_lab.neural.checkpoint import Checkpoint, arrays
from clearline_lab.neural.network import TorchNetwork
from clearline_lab.neural.objective import Objective, agreement
from clearline_lab.neural.optimiser import Optimiser
from clearline_lab.neural.recipe import MEL, WORD_STATES, NeuralRecipe

_SETTLING = 500  # steps before a twin's outputs are fully worth agreeing with
_SEARCH_COSTS = {"word_penalty": 3.0, "other_speech_cost": 10.0}  # chosen on held-out speakers


def train_neural(
    corpora: Sequence[tuple[Sequence[Recording], float]],
    vocabulary: Sequence[str],
    recipe: NeuralRecipe,
    noises: Mapping[str, Sequence[Floats]],
    checkpoint_path: Path,
    progress: Callable[[int, float], None],
) -> ModelFile:
    """Each corpus comes with its share of the draws. `progress` hears of each step and its loss a word."""
    words = (*vocabulary, *FILLERS)
    torch.manual_seed(recipe.seed)
    if recipe.start_from:
        earlier = ModelFile.read(recipe.start_from)
        recipe = _resized(recipe, Size.of(earlier.tensors))
        network, decoding = TorchNetwork.of(earlier.tensors, MEL.bands), _inherited(earlier)
    else:
        network = TorchNetwork(MEL.bands, recipe.width, recipe.blocks, len(words) * WORD_STATES + 1)
        decoding = _SEARCH_COSTS
    batches, objective = Batches(corpora, words, noises, recipe), Objective(len(words))
    torch.set_flush_denormal(True)
    optimiser = Optimiser(network)
    contents = [([(len(r.samples), r.words) for r in recordings], share) for recordings, share in corpora]
    settings = {
        "words": list(words),
        "word_states": WORD_STATES,
        "mel": asdict(MEL),
        **decoding,
        "recipe": recipe.model_dump(exclude={"start_from"}),
        "corpus_checksum": zlib.crc32(json.dumps([contents, sorted(noises)]).encode()),
    }
    checkpoint = Checkpoint(checkpoint_path, settings, network, optimiser)
    steps = range(checkpoint.resume(), recipe.steps)
    # A second process prepares the next batches. They stay arrays: tensors would fill a small /dev/shm.
    ahead = DataLoader(batches, None, sampler=steps, num_workers=1, collate_fn=list, prefetch_factor=4)
    for step, batch in zip(steps, ahead, strict=True):
        torch.manual_seed(recipe.seed * 1_000_003 + step)
        warm, cool = (step + 1) / min(100, recipe.steps / 10), (1 - step / recipe.steps) / 0.7
        with torch.autocast("cpu", torch.bfloat16, recipe.bfloat16):
            loss = _backward(network, objective, batch, min(1, step / _SETTLING))
            optimiser.step(recipe.learning_rate * min(1, warm, cool))
        checkpoint.note(step + 1)
        progress(step + 1, loss)
    torch.set_flush_denormal(False)
    return ModelFile("neural", settings, arrays(network.state_dict()))


def _backward(
    network: TorchNetwork, objective: Objective, examples: Sequence[tuple[Floats, Labels]], trust: float
) -> float:
    planes, batch = zip(*examples, strict=True)
    network.zero_grad()
    outputs = network(torch.from_numpy(np.stack(planes)))[:, network.delay :]
    rows = outputs.detach().numpy()
    losses, own = zip(
        *(objective(row, *labels) for row, labels in zip(rows, batch, strict=True)), strict=True
    )
    gradients = np.stack(own)
    for row in range(len(batch) // 2 * 2):
        if batch[row].spans == batch[row ^ 1].spans:  # packets cut from either would put the two out of step
            gradients[row] += trust * agreement(rows[row ^ 1])
    outputs.backward(torch.from_numpy(gradients) / (10 * len(batch)))
    torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
    return float(sum(losses)) / max(1, sum(len(labels.spans) for labels in batch))


def _inherited(earlier: ModelFile) -> dict[str, Any]:
    # Too small a corpus cannot replace these, and without them thresholds would change their meaning.
    names = ("calibration", "length_calibration", "card_calibration", *_SEARCH_COSTS)
    kept = {name: earlier.settings[name] for name in names if name in earlier.settings}
    return kept | {"earlier_recipe": earlier.settings.get("recipe")}


def _resized(recipe: NeuralRecipe, size: Size) -> NeuralRecipe:
    own = {"width": size.width, "blocks": size.blocks}
    for name, value in own.items():
        if getattr(recipe, name) not in (value, getattr(NeuralRecipe(), name)):
            raise ClearlineError("bad-option", f"{recipe.start_from} has {name} {value}: leave out --{name}")
    return recipe.model_copy(update=own)
