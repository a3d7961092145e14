"""Audio files for tests, made in memory."""

import io

import av
import numpy as np
import soundfile

from clearline.audio.files import read_audio
from clearline.audio.resampling import resample
from clearline.sample import SAMPLE_PATH

WHOLE = read_audio(SAMPLE_PATH)
SPEECH = WHOLE[4000:20000]
# The sample's halves as two parties' answers, the second in a deeper voice.
FIRST, SECOND = WHOLE[: len(WHOLE) // 2], resample(WHOLE[len(WHOLE) // 2 :], 8000, 9000)


def saved(samples, rate=8000, format="WAV", subtype=None, endian=None):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, endian, format)
    return file.getvalue()


class Pipe(io.BytesIO):
    """A muxer cannot go back to fill in the length."""

    def seekable(self):
        return False


def muxed(container, codec, rate, samples=SPEECH, file=None, bit_rate=0):
    file = file or io.BytesIO()
    channels = np.array([resample(channel, 8000, rate) for channel in np.atleast_2d(samples.T)], np.float32)
    layout = ("mono", "stereo")[len(channels) - 1]
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate=rate, layout=layout)
        stream.codec_context.bit_rate = bit_rate or stream.codec_context.bit_rate or 0
        frame = av.AudioFrame.from_ndarray(channels, "fltp", layout)
        frame.sample_rate = rate
        output.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def delayed(samples, delay):
    return np.pad(samples, (delay, 0))[: len(samples)]


def conversation(start=None):
    """The right channel speaks first, and the left from `start`, by default as soon as it stops."""
    start = len(FIRST) if start is None else start
    both = np.zeros((max(len(FIRST), start + len(SECOND)) + 4000, 2), np.float32)
    both[: len(FIRST), 1], both[start : start + len(SECOND), 0] = FIRST, SECOND
    return 0.5 * both
