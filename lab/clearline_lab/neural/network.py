"""The network in PyTorch. `clearline.acoustic.neural.network` is the same arithmetic, streaming."""

from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from clearline.acoustic.neural.inputs import PLANES
from clearline.acoustic.neural.network import NORM_EPSILON, TAPS, Size
from clearline.units import Floats

_SKIP_RATE = 0.08  # stochastic depth


def _normalise(x: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], eps=NORM_EPSILON)


class Block(nn.Module):
    def __init__(self, width: int, ahead: int) -> None:
        super().__init__()
        self.ahead = ahead
        self.mix = nn.Conv2d(width, width, (TAPS, 1), groups=width)
        # Starting near the identity speeds up learning.
        self.mix.weight.data *= 0.5
        self.mix.weight.data[:, 0, TAPS - 1 - ahead] += 1
        self.expand = nn.Linear(width, 2 * width)
        self.shrink = nn.Linear(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        past = functional.pad(x, (0, 0, TAPS - 1, 0))[:, :, None].permute(0, 3, 1, 2)
        mixed = _normalise(self.mix(past).permute(0, 2, 3, 1).flatten(2))
        change: Tensor = self.shrink(self.expand(mixed.flatten(0, 1)).relu_()).view_as(x)
        delayed = functional.pad(x, (0, 0, self.ahead, -self.ahead))
        if not self.training:
            return delayed + change
        kept = (torch.rand(len(x), 1, 1) > _SKIP_RATE) / (1 - _SKIP_RATE)
        return torch.addcmul(delayed, change, kept.to(x.dtype))


class TorchNetwork(nn.Module):
    def __init__(
        self, bands: int, width: int, blocks: int, states: int, channels: tuple[int, int] = (32, 48)
    ) -> None:
        super().__init__()
        self.delay = blocks - 1
        # At stride 2, an even number of frames never reaches the padding at its end, so these are causal.
        self.first = nn.Conv2d(PLANES, channels[0], (3, 4), stride=2, padding=1)
        self.second = nn.Conv2d(*channels, (3, 4), stride=2, padding=1)
        self.project = nn.Linear(channels[1] * bands // 4, width)
        self.blocks = nn.Sequential(*(Block(width, min(index, 1)) for index in range(blocks)))
        self.output = nn.Linear(width, states)

    @classmethod
    def of(cls, tensors: Mapping[str, Floats], bands: int) -> Self:
        """A trained network, whatever its size."""
        size = Size.of(tensors)
        network = cls(bands, size.width, size.blocks, size.states, (size.first, size.second))
        network.load_state_dict({name: torch.from_numpy(tensors[name]) for name in network.state_dict()})
        return network

    def forward(self, planes: Tensor) -> Tensor:
        """Log probabilities [batch, steps, states] of [batch, frames, bands, PLANES], `delay` steps late."""
        # Channels stay last in memory, which is the layout that CPUs run fastest.
        x = self.second(self.first(planes.permute(0, 3, 1, 2)).relu_()).relu_().permute(0, 2, 3, 1)
        logits: Tensor = self.output(_normalise(self.blocks(self.project(x.flatten(2)))))
        return logits.float().log_softmax(-1)
