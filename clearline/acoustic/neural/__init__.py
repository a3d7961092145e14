"""The `neural` acoustic model."""

from clearline.acoustic.neural.model import from_file

__all__ = ["from_file"]
