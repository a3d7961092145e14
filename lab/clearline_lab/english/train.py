"""Training the english model's phone network: seeded, and resumable from a checkpoint.

The whole-word network and the judge come over unchanged from the model that it starts from.
"""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader

from clearline.acoustic.english.weights import part, prefixed
from clearline.acoustic.loading import bundled_path
from clearline.acoustic.modelfile import ModelFile
from clearline.acoustic.neural.inputs import PLANES
from clearline.errors import ClearlineError
from clearline.units import Floats
from clearline_lab.corpus import Utterance
from clearline_lab.english.batches import Batches
from clearline_lab.english.network import PhoneNetwork
from clearline_lab.english.objective import batch_loss
from clearline_lab.english.recipe import EnglishRecipe
from clearline_lab.english.transcripts import spell
from clearline_lab.english.whisper import from_whisper
from clearline_lab.neural.checkpoint import Checkpoint, arrays
from clearline_lab.neural.optimiser import Optimiser
from clearline_lab.neural.recipe import MEL

_WARMING = 150  # steps
_IGNORANT = 500  # steps in which a fresh network finds every utterance hopeless
_NEW_PARTS = ("output.weight", "output.bias", "mix", "distance")


def train_english(
    corpora: Sequence[tuple[Sequence[Utterance], float]],
    recipe: EnglishRecipe,
    noises: Mapping[str, Sequence[Floats]],
    checkpoint_path: Path,
    progress: Callable[[int, float], None],
) -> ModelFile:
    """Each corpus comes with its share of the time. `progress` hears of each step and its loss a phone."""
    earlier = ModelFile.read(recipe.start_from or bundled_path("english"))
    if earlier.kind != "english":
        raise ClearlineError("bad-model", f"{recipe.start_from} is not an english model")
    network = (
        from_whisper(recipe.whisper, recipe.dropout)
        if recipe.whisper
        else network_of(earlier, recipe.dropout)
    )
    network.to(recipe.device)
    start = {name: weight.clone() for name, weight in network.state_dict().items()}
    units = spell((word for own, _ in corpora for u in own for word in u.words), recipe.pronunciations)
    batches = Batches(corpora, units, noises, recipe.batch_seconds, recipe.seed)
    optimiser = Optimiser(network, _NEW_PARTS)
    contents = [([(u.path.name, u.words) for u in own], share) for own, share in corpora]
    settings = {
        "word_model": earlier.settings["word_model"],
        "recipe": recipe.model_dump(exclude={"start_from", "whisper", "pronunciations", "device", "workers"}),
        "earlier_recipe": None if recipe.whisper else earlier.settings.get("recipe"),
        "corpus_checksum": zlib.crc32(json.dumps([contents, sorted(noises), units]).encode()),
    }
    checkpoint = Checkpoint(checkpoint_path, settings, network, optimiser)
    steps = range(checkpoint.resume(), recipe.steps)
    forward = torch.compile(network, dynamic=False) if recipe.compiled else network
    torch.set_flush_denormal(True)
    ahead = DataLoader(
        batches, None, sampler=steps, num_workers=recipe.workers, collate_fn=_as_it_is, prefetch_factor=8
    )
    for step, batch in zip(steps, ahead, strict=True):
        network.zero_grad()
        torch.manual_seed(recipe.seed * recipe.steps + step)
        loss = batch_loss(forward, batch, recipe, forgiving=step > _IGNORANT or not recipe.whisper)
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        warm = (step + 1) / min(_WARMING, recipe.steps / 8)
        cool = (recipe.steps - step) / max(1, recipe.cooling * recipe.steps)
        with torch.autocast(recipe.device, torch.bfloat16, recipe.bfloat16):
            optimiser.step(recipe.learning_rate * min(1, warm, cool))
        checkpoint.note(step + 1)
        progress(step + 1, loss.item())
    torch.set_flush_denormal(False)
    # A few calls would otherwise make it forget the words that they lack.
    weights = {name: new.lerp(start[name], recipe.kept) for name, new in network.state_dict().items()}
    return ModelFile("english", settings, earlier.tensors | prefixed(arrays(weights), "phones", rounded=True))


def _as_it_is(batch: Any) -> Any:
    """Batches stay arrays: tensors would fill a small /dev/shm."""
    return batch


def network_of(file: ModelFile, dropout: float = 0.0) -> PhoneNetwork:
    weights = part(file.tensors, "phones")
    network = PhoneNetwork(MEL.bands * PLANES, len(weights["first.bias"]), dropout)
    network.load_state_dict({name: torch.from_numpy(weight) for name, weight in weights.items()})
    return network
