"""CTC over the utterances of one packed row."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from clearline_lab.english.batches import Batch

_HOPELESS = 3.0  # loss a phone past which an utterance, most likely mislabelled or drowned, counts for less


def ctc_loss(scores: Tensor, batch: Batch, forgiving: bool) -> Tensor:
    """The sum over the utterances, for each phone."""
    rows = pad_sequence(list(torch.split(scores[: sum(batch.steps)], batch.steps)))
    counts = torch.tensor([len(units) for units in batch.units])
    targets = torch.tensor([unit for units in batch.units for unit in units], dtype=torch.long)
    losses = functional.ctc_loss(
        rows, targets, torch.tensor(batch.steps), counts, reduction="none", zero_infinity=True
    )
    if forgiving:
        losses = losses * (_HOPELESS * (counts + 2) / (losses.detach() + 1e-6)).clamp(max=1)
    return losses.sum() / max(1, int(counts.sum()))
