"""Muon for the weight matrices and AdamW for the rest."""

from typing import Any

import torch
from torch import Tensor, nn

_DECAY = 0.08
_MOMENTUM = 0.95
_BRISK = 6
_HIDDEN = tuple(f"{name}.weight" for name in ("second", "project", "expand", "shrink", "attend", "merge"))


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz rounds. PyTorch's own Muon always uses bfloat16, which many CPUs emulate."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (torch.linalg.norm(x) + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x


class Optimiser:
    def __init__(self, network: nn.Module, brisk: tuple[str, ...] = ()) -> None:
        """Those whose names end in one of `brisk` learn faster, as a trained network's new ones must."""
        named = dict(network.named_parameters())
        self._matrices = [named.pop(name) for name in list(named) if name.endswith(_HIDDEN)]
        self._momenta = [torch.zeros_like(matrix) for matrix in self._matrices]
        new = [named.pop(name) for name in list(named) if name.endswith(brisk)]
        groups = [{"params": list(named.values())}, {"params": new}]
        self._adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"], self._adam.param_groups[1]["lr"] = rate, _BRISK * rate
        self._adam.step()
        for matrix, momentum in zip(self._matrices, self._momenta, strict=True):
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            update = _orthogonalise(matrix.grad.lerp(momentum, _MOMENTUM).flatten(1))
            # This scale gives the update the size of AdamW's, so that one rate serves both.
            size = 0.2 * max(update.shape) ** 0.5
            matrix.mul_(1 - rate * _DECAY).add_(update.reshape(matrix.shape), alpha=-rate * size)

    def tensors(self) -> dict[str, Tensor]:
        state = self._adam.state_dict()["state"]
        adam = {f"adam.{index}.{key}": value for index in state for key, value in state[index].items()}
        return adam | {f"muon.{index}": momentum for index, momentum in enumerate(self._momenta)}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        state: dict[int, dict[str, Any]] = {}
        for name, value in tensors.items():
            match name.split("."):
                case ["adam", index, key]:
                    state.setdefault(int(index), {})[key] = value
                case ["muon", index]:
                    self._momenta[int(index)].copy_(value)
        self._adam.load_state_dict(self._adam.state_dict() | {"state": state})
