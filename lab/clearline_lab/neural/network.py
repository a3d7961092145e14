"""The network in PyTorch. `clearline.acoustic.neural.network` is the same arithmetic, streaming."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from clearline.acoustic.neural.inputs import PLANES
from clearline.acoustic.neural.network import NORM_EPSILON, TAPS

_SKIP_RATE = 0.05  # stochastic depth


def _normalise(x: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], eps=NORM_EPSILON)


def _convolve(layer: nn.Conv2d, x: Tensor, past: int) -> Tensor:
    """A causal convolution of [batch, time, band, channel], which is the layout that CPUs run fastest."""
    padded = functional.pad(x, (0, 0, 0, 0, past, 0))
    y: Tensor = layer(padded.permute(0, 3, 1, 2))
    return y.permute(0, 2, 3, 1)


class Block(nn.Module):
    def __init__(self, width: int, ahead: int) -> None:
        super().__init__()
        self.ahead = ahead
        self.mix = nn.Conv2d(width, width, (TAPS, 1), groups=width)
        self.expand = nn.Linear(width, 2 * width)
        self.shrink = nn.Linear(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        mixed = _normalise(_convolve(self.mix, x[:, :, None], TAPS - 1)[:, :, 0])
        change: Tensor = self.shrink(self.expand(mixed.flatten(0, 1)).relu_()).view_as(x)
        delayed = functional.pad(x, (0, 0, self.ahead, -self.ahead))
        if not self.training:
            return delayed + change
        return torch.addcmul(delayed, change, (torch.rand(len(x), 1, 1) > _SKIP_RATE) / (1 - _SKIP_RATE))


class TorchNetwork(nn.Module):
    def __init__(self, bands: int, width: int, blocks: int, states: int) -> None:
        super().__init__()
        self.delay = blocks - 1
        self.first = nn.Conv2d(PLANES, 24, (3, 4), stride=2, padding=(0, 1))
        self.second = nn.Conv2d(24, 40, (3, 4), stride=2, padding=(0, 1))
        self.project = nn.Linear(40 * bands // 4, width)
        self.blocks = nn.Sequential(*(Block(width, min(index, 1)) for index in range(blocks)))
        self.output = nn.Linear(width, states)

    def forward(self, planes: Tensor) -> Tensor:
        """Log probabilities [batch, steps, states] of [batch, frames, bands, PLANES], `delay` steps late."""
        x = _convolve(self.second, _convolve(self.first, planes, 1).relu(), 1).relu()
        logits: Tensor = self.output(_normalise(self.blocks(self.project(x.flatten(2)))))
        return logits.log_softmax(-1)
