"""The model that hears any English word."""

from clearline.acoustic.english.model import from_file

__all__ = ["from_file"]
