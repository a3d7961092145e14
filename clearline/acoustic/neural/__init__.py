"""The `neural` acoustic model."""

from clearline.acoustic.neural.model import NeuralModel as from_file

__all__ = ["from_file"]
