"""Measuring how much damage a recogniser survives."""
