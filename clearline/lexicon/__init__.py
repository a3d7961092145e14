"""Typed text as spoken words, and words as phones."""
