"""CTC over the utterances of one packed row, and agreement between two masked views of it.

The agreement is that of Z. Yao et al., "CR-CTC", arXiv:2410.05101.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from clearline.acoustic.english.shape import PAST
from clearline.acoustic.neural.inputs import PLANES
from clearline.acoustic.neural.network import FRAMES_A_STEP
from clearline_lab.english.batches import Batch
from clearline_lab.english.recipe import EnglishRecipe
from clearline_lab.neural.recipe import MEL

_HOPELESS = 3.0  # loss a phone past which an utterance, most likely mislabelled or drowned, counts for less
_MASKED_STEPS = 0.06  # share
_MASKED_BANDS = 5  # at most


def batch_loss(
    forward: Callable[..., Tensor], batch: Batch, recipe: EnglishRecipe, forgiving: bool
) -> Tensor:
    """For each phone."""
    frames, age, position = (torch.as_tensor(part, device=recipe.device) for part in batch[:3])
    views = 2 if recipe.agreement else 1
    if recipe.agreement:
        frames = _masked(frames.repeat(views, 1))
    with torch.autocast(recipe.device, torch.bfloat16, recipe.bfloat16):
        scores = forward(frames, age.repeat(views), position.repeat(views))
    loss = _ctc(scores, batch, views, forgiving)
    if recipe.agreement:
        other = scores.detach().roll(len(age), 0)
        loss = loss + recipe.agreement * (other.exp() * (other - scores)).sum()
    return loss / (views * max(1, sum(map(len, batch.units))))


def _masked(frames: Tensor) -> Tensor:
    """With a few steps hidden, and a few bands in each block of steps."""
    planes = frames.view(-1, PAST, FRAMES_A_STEP, MEL.bands, PLANES)
    start, width = torch.rand(2, len(planes), 1, 1, 1, device=frames.device)
    above = torch.arange(MEL.bands, device=frames.device) - start * MEL.bands
    steps = torch.rand(len(planes), PAST, 1, 1, device=frames.device) < _MASKED_STEPS
    planes[..., 0].masked_fill_(steps | ((above > 0) & (above < width * _MASKED_BANDS)), 0)
    return frames


def _ctc(scores: Tensor, batch: Batch, views: int, forgiving: bool) -> Tensor:
    steps = torch.tensor(batch.steps)
    starts = (steps.cumsum(0) - steps + torch.arange(views)[:, None] * (len(scores) // views)).flatten()
    rows = (torch.arange(max(batch.steps))[:, None] + starts) % len(scores)
    counts = torch.tensor([len(units) for units in batch.units] * views)
    targets = torch.tensor([unit for units in batch.units for unit in units] * views, dtype=torch.long)
    losses = functional.ctc_loss(
        functional.embedding(rows.to(scores.device), scores),
        targets.to(scores.device),
        steps.repeat(views),
        counts,
        reduction="none",
        zero_infinity=True,
    )
    if forgiving:
        losses = losses * (_HOPELESS * (counts.to(losses) + 2) / (losses.detach() + 1e-6)).clamp(max=1)
    return losses.sum()
