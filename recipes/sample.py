"""Synthesise the bundled sample with Piper's public-domain LJSpeech voice.

    python recipes/sample.py

Needs what recipes/synthesise.py needs. Piper samples its prosody, so each run sounds a little different.
"""

import numpy as np
import soundfile
import soxr
from synthesise import piper_voice

from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline.units import RATE

VOICE = "en_US/ljspeech/medium/en_US-ljspeech-medium"
MARGIN = int(0.3 * RATE)

if __name__ == "__main__":
    samples, rate = piper_voice(VOICE)(SAMPLE_TEXT.replace(" ", ", ") + ".", 1.1)
    soundfile.write(SAMPLE_PATH, np.pad(0.6 * soxr.resample(samples, rate, RATE), MARGIN), RATE, "PCM_16")
