"""A short digit string for demos and tests.

It is synthesised, by recipes/sample.py with Piper's public-domain en_US-ljspeech-medium voice. The neural
model's training data includes other strings in that voice, so the sample is no measure of accuracy.
"""

from pathlib import Path

SAMPLE_PATH = Path(__file__).with_name("digits.wav")
SAMPLE_TEXT = "four one five nine two six zero eight"
