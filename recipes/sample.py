"""Synthesise the bundled samples with Piper's public-domain LJSpeech voice.

    python recipes/sample.py KIND...

Needs what recipes/synthesise.py needs. Piper samples its prosody, so each run sounds a little different.
"""

import sys

import numpy as np
import soundfile
import soxr
from synthesise import piper_voice

from clearline.sample import SAMPLES
from clearline.units import RATE

VOICE = "en_US/ljspeech/medium/en_US-ljspeech-medium"
MARGIN = int(0.3 * RATE)
WORD_BY_WORD = ("digits", "card", "phone", "alphanumeric")

if __name__ == "__main__":
    say = piper_voice(VOICE)
    for kind in sys.argv[1:]:
        sample = SAMPLES[kind]
        samples, rate = say(sample.text.replace(" ", ", " if kind in WORD_BY_WORD else " ") + ".", 1.1)
        soundfile.write(sample.path, np.pad(0.6 * soxr.resample(samples, rate, RATE), MARGIN), RATE, "PCM_16")
