"""Running a network in the fastest arithmetic that this machine has."""

from typing import Literal

import torch
from torch import Tensor, nn

Precision = Literal["cuda", "int8", "bfloat16", "float32"]
_LEAST_WEIGHTS = 1 << 16  # a smaller product gains nothing
_MOST, _ZERO = 127, 128
_HAS = torch.cpu.get_capabilities()
_WIDE_SUMS = _HAS.get("avx512_vnni") or _HAS.get("avx_vnni")
_MOST_WEIGHT = _MOST if _WIDE_SUMS else _MOST // 2  # plain AVX2 adds pairs of products in 16 bits


class _Int8Linear(nn.Module):
    """Each output has its own scale, and so has each input row, so results do not depend on the batch."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        weight = weight.float()
        scale = _scales(weight, _MOST_WEIGHT)
        self._weight = torch.ops.onednn.qlinear_prepack((weight / scale).round_().to(torch.int8), None)
        self._scale, self._zeros = scale[:, 0], torch.zeros(len(weight), dtype=torch.long)
        self._bias = torch.zeros(len(weight)) if bias is None else bias.float().clone()

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, x.shape[-1]).contiguous()
        scale = _scales(rows, _MOST)
        # oneDNN is fast only for unsigned rows.
        rows = torch.addcmul(torch.tensor(_ZERO + 0.5), rows, 1 / scale).to(torch.uint8)
        sums = torch.ops.onednn.qlinear_pointwise(
            rows,
            1.0,
            _ZERO,
            self._weight,
            self._scale,
            self._zeros,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return torch.addcmul(self._bias, sums, scale, out=sums).view(*x.shape[:-1], -1)


class _Int8Pointwise(_Int8Linear):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.transpose(1, 2)).transpose(1, 2)


class _Positions(nn.Module):
    """For a layer whose input is the distances from n to -n: a shorter one is the middle of a longer."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer, self._known = layer, torch.zeros(1, 0, 0)

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[1] > self._known.shape[1]:
            self._known = self.layer(x[:1])
        extra = (self._known.shape[1] - x.shape[1]) // 2
        return self._known[:, extra : extra + x.shape[1]].expand(len(x), -1, -1)


def _scales(rows: Tensor, most: int) -> Tensor:
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-8) / most


def fastest() -> Precision:
    if torch.cuda.is_available():
        return "cuda"
    if _HAS.get("avx2"):
        return "int8"
    return "bfloat16" if _HAS.get("bf16") else "float32"


def convert(network: nn.Module, precision: Precision) -> None:
    network.requires_grad_(False)
    if precision == "cuda":
        network.to("cuda", torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float32)
        return
    if precision == "int8":
        _quantise(layers_of(network))
    network.to(torch.bfloat16 if precision == "bfloat16" else torch.float32)
    # What is left may still lie in the mapped file, and would keep all of that in memory.
    for tensor in (*network.parameters(), *network.buffers()) if precision == "int8" else ():
        tensor.data = tensor.data.clone()


def layers_of(network: nn.Module) -> nn.ModuleList:
    """The stack that does nearly all the work."""
    stacks = [part for part in network.modules() if isinstance(part, nn.ModuleList)]
    return max(stacks, key=lambda stack: sum(weights.numel() for weights in stack.parameters()))


def _quantise(parent: nn.Module) -> None:
    for name, layer in parent.named_children():
        if type(layer) is nn.Linear and layer.weight.numel() >= _LEAST_WEIGHTS:
            quick = _Int8Linear(layer.weight, layer.bias)
            setattr(parent, name, _Positions(quick) if name == "relative_k_proj" else quick)
        elif (
            type(layer) is nn.Conv1d
            and layer.weight[:, :, 0].numel() == layer.weight.numel() >= _LEAST_WEIGHTS
        ):
            setattr(parent, name, _Int8Pointwise(layer.weight[:, :, 0], layer.bias))
        else:
            _quantise(layer)
