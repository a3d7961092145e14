"""Typed text as spoken words, and words as phones."""

from clearline.lexicon.phones import PHONES, Pronunciation
from clearline.lexicon.pronouncing import pronounce

__all__ = ["PHONES", "Pronunciation", "pronounce"]
