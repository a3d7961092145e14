"""A phone network that starts as the encoder of OpenAI's Whisper tiny.en."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from clearline.acoustic.neural.inputs import PLANES
from clearline.frontend.mel import filter_bank
from clearline.units import Doubles
from clearline_lab.english.network import PhoneNetwork
from clearline_lab.neural.recipe import MEL

_THEIR_NAMES = {
    "merge": "self_attn.out_proj",
    "first_norm": "self_attn_layer_norm",
    "second_norm": "final_layer_norm",
    "expand": "fc1",
    "shrink": "fc2",
}


def _to_their_bands() -> tuple[Doubles, Doubles]:
    """The matrix and offset that turn our spectrum plane into Whisper's 80 scaled log-mel bands."""
    bank = filter_bank(MEL)
    ours = bank @ np.linspace(0, 4000, bank.shape[1]) / bank.sum(axis=1)
    mels = np.linspace(0, 15 + np.log(8) * 27 / np.log(6.4), 82)[1:-1]
    theirs = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * np.log(6.4) / 27))
    spread = (
        np.stack([np.interp(theirs, ours, row) for row in np.eye(MEL.bands)], 1) * (theirs < 4000)[:, None]
    )
    # Our bands are pre-emphasised and not divided by their widths.
    tilt = np.log(bank.sum(axis=1) * (1.9409 - 1.94 * np.cos(np.pi * ours / 4000)))
    scale = 1 / (4 * np.log(10))
    return spread * scale / 0.3, np.where(theirs < 4000, spread @ (-8 - tilt) * scale + 1.1, -0.7)


def from_whisper(path: Path, dropout: float) -> PhoneNetwork:
    theirs = {name.removeprefix("model.encoder."): value.float() for name, value in load_file(path).items()}
    width = len(theirs["conv1.bias"])
    network = PhoneNetwork(MEL.bands * PLANES, width, dropout)
    spread, offset = (torch.from_numpy(part).float() for part in _to_their_bands())
    first = torch.zeros(width, 3, MEL.bands, PLANES)
    first[..., 0] = torch.einsum("oik,ib->okb", theirs["conv1.weight"], spread)
    ours = {
        "first.weight": first.flatten(1),
        "first.bias": theirs["conv1.bias"] + theirs["conv1.weight"].sum(2) @ offset,
        "second.weight": theirs["conv2.weight"].transpose(1, 2).flatten(1),
        "second.bias": theirs["conv2.bias"],
        "output.weight": torch.zeros_like(network.output.weight),
        "output.bias": 4 * torch.eye(len(network.output.bias))[0],
    }
    for part in ("weight", "bias"):
        ours[f"last_norm.{part}"] = theirs[f"layer_norm.{part}"]
        for at in (f"layers.{index}" for index in range(len(network.layers))):
            ours |= {
                f"{at}.{own}.{part}": theirs[f"{at}.{name}.{part}"] for own, name in _THEIR_NAMES.items()
            }
            projections = [
                theirs.get(f"{at}.self_attn.{one}_proj.{part}", torch.zeros(width)) for one in "qkv"
            ]
            ours[f"{at}.attend.{part}"] = torch.cat(projections)
    network.load_state_dict(network.state_dict() | ours)
    return network
