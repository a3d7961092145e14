import io
import random

import numpy as np
import pytest
import soundfile

from clearline.audio.files import read_audio
from clearline.errors import ClearlineError
from clearline_server.pcm_stream import PcmStream
from tests.server.support import SPEECH, WAV


def wav(rate, channels, **keywords):
    samples = np.tile(SPEECH[4000:8000, None], channels)
    soundfile.write(file := io.BytesIO(), samples, rate, **{"format": "WAV"} | keywords)
    return file.getvalue()


def play(data, rng):
    stream, pieces, at = PcmStream(8000), [], 0
    while at < len(data):
        size = rng.choice([0, 1, 2, 3, 7, 319, 3200])
        pieces += stream.push(data[at : at + size])
        at += size
    return np.concatenate([*pieces, stream.flush()])


@pytest.mark.parametrize("seed", range(20))
def test_a_wav_file_cut_anywhere_gives_the_files_samples(seed):
    rng = random.Random(seed)
    data = wav(rng.choice([8000, 16000, 44100]), rng.choice([1, 2]), format=rng.choice(["WAV", "WAVEX"]))
    np.testing.assert_allclose(play(data, rng), read_audio(data), atol=1e-4)


@pytest.mark.parametrize("subtype", ["ULAW", "FLOAT", "PCM_24"])
def test_other_encodings_are_refused_rather_than_heard_as_noise(subtype):
    with pytest.raises(ClearlineError, match="16-bit"):
        play(wav(8000, 1, subtype=subtype), random.Random(0))


def test_a_damaged_header_gives_samples_or_a_clear_error():
    rng, refused = random.Random(0), 0
    for _ in range(300):
        data = bytearray(WAV[:400])
        for _ in range(3):
            data[rng.randrange(44)] = rng.choice([0, 1, 255, rng.randrange(256)])
        try:
            assert np.isfinite(play(bytes(data), rng)).all()
        except ClearlineError:
            refused += 1
    assert 0 < refused < 300


def test_after_a_flush_the_stream_may_go_on_mid_sample_or_start_a_new_file():
    stream, wide = PcmStream(8000), wav(16000, 1)
    pieces = [*stream.push(WAV[:1001]), stream.flush(), *stream.push(WAV[1001:] + b"\0"), stream.flush()]
    np.testing.assert_array_equal(np.concatenate(pieces), SPEECH)
    np.testing.assert_allclose(
        np.concatenate([*stream.push(wide), stream.flush()]), read_audio(wide), atol=1e-4
    )
