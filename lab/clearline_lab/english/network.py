"""The phone network in PyTorch: Whisper's encoder, made to stream at half its frame rate.

A batch is one long row of utterances, end to end, so that no arithmetic goes on padding. `age` counts the
steps since each utterance began, and keeps them from seeing one another.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from clearline.acoustic.english.shape import AHEAD, HEAD, PAST, POSITIONS, TAPS, UNITS, position_code


def _earlier(x: Tensor, age: Tensor, by: int) -> Tensor:
    return functional.pad(x, (0, 0, by, 0))[: len(x)] * (age >= by)[:, None]


def _windows(x: Tensor, ahead: int) -> Tensor:
    """For each block of PAST rows: the block before, itself, and `ahead` rows more."""
    blocks = torch.unflatten(x, 0, (-1, PAST))
    edge = torch.zeros_like(blocks[:1])
    return torch.cat([torch.cat([edge, blocks[:-1]]), blocks, torch.cat([blocks[1:], edge])[:, :ahead]], 1)


class Layer(nn.Module):
    def __init__(self, width: int, ahead: int, dropout: float) -> None:
        super().__init__()
        self.ahead, self.drop = ahead, nn.Dropout(dropout)
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attend, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.expand, self.shrink = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.distance = nn.Parameter(torch.zeros(width // HEAD, PAST + 1 + ahead))  # oldest first
        self.mix = nn.Parameter(torch.zeros(TAPS, width))  # newest first

    def forward(self, x: Tensor, age: Tensor) -> Tensor:
        query, key, value = self.attend(self.first_norm(x)).chunk(3, 1)
        query, key, value = (
            part.unflatten(2, (-1, HEAD)).transpose(1, 2)
            for part in (query.unflatten(0, (-1, PAST)), *(_windows(y, self.ahead) for y in (key, value)))
        )
        column = torch.arange(2 * PAST + self.ahead, device=x.device)
        column = column - column[:PAST, None]
        utterance = torch.arange(1, len(x) + 1, device=x.device) - age
        seen = utterance.view(-1, PAST, 1) == _windows(utterance, self.ahead)[:, None]
        seen = seen & (column >= 0) & (column <= PAST + self.ahead)
        odds = (query @ key.mT).float() / HEAD**0.5 + self.distance[:, column.clamp(0, PAST + self.ahead)]
        heard = odds.masked_fill(~seen[:, None], -1e4).softmax(-1).to(value.dtype) @ value
        x = x + self.drop(self.merge(heard.transpose(1, 2).reshape(x.shape)))
        y = self.second_norm(x)
        y = y + sum(self.mix[by] * _earlier(y, age, by) for by in range(TAPS))
        out: Tensor = x + self.drop(self.shrink(self.drop(functional.gelu(self.expand(y)))))
        return out


class PhoneNetwork(nn.Module):
    positions: Tensor

    def __init__(self, inputs: int, width: int, dropout: float = 0.0) -> None:
        """`inputs` numbers make one frame."""
        super().__init__()
        self.first, self.second = nn.Linear(3 * inputs, width), nn.Linear(3 * width, width)
        self.layers = nn.ModuleList(Layer(width, ahead, dropout) for ahead in AHEAD)
        self.last_norm, self.output = nn.LayerNorm(width), nn.Linear(width, len(UNITS))
        self.register_buffer("positions", torch.from_numpy(position_code(width)), persistent=False)

    def forward(self, frames: Tensor, age: Tensor, position: Tensor) -> Tensor:
        """Log probabilities [steps, units], from [4 * steps, inputs]. PAST divides the steps."""
        frame_age = (4 * age[:, None] + torch.arange(4, device=age.device)).flatten()
        x = torch.cat([_earlier(frames, frame_age, 2), _earlier(frames, frame_age, 1), frames], 1)
        pairs = functional.gelu(self.first(x)).view(len(frames) // 2, -1)
        x = torch.cat([_earlier(pairs.chunk(2, 1)[1], frame_age[::2], 1), pairs], 1)
        x = torch.unflatten(functional.gelu(self.second(x)).float(), 0, (-1, 2)).mean(1)
        x = x + self.positions[position % POSITIONS]
        for layer in self.layers:
            x = layer(x, age)
        scores: Tensor = self.output(self.last_norm(x)).float().log_softmax(-1)
        return scores
