"""How an english model's file holds its networks: a prefix for each, and large matrices in 8 bits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearline.units import Floats

Tensors = dict[str, NDArray[Any]]
_LARGE = 100_000  # numbers in a matrix that is worth rounding


def part(tensors: Mapping[str, NDArray[Any]], prefix: str) -> dict[str, Floats]:
    """One network's weights, as floats and without their prefix."""
    return {
        name.removeprefix(f"{prefix}."): value.astype(np.float32)
        * tensors.get(f"scales.{name}", np.float32(1))
        for name, value in tensors.items()
        if name.startswith(f"{prefix}.")
    }


def prefixed(weights: Mapping[str, Floats], prefix: str, rounded: bool = False) -> Tensors:
    tensors: Tensors = {}
    for name, value in weights.items():
        tensors[f"{prefix}.{name}"] = value
        if rounded and value.size >= _LARGE:
            scales = np.abs(value).max(axis=1, keepdims=True) / np.float32(127) + np.float32(1e-12)
            tensors |= {
                f"{prefix}.{name}": np.rint(value / scales).astype(np.int8),
                f"scales.{prefix}.{name}": scales,
            }
    return tensors
