from ctypes.util import find_library

import numpy as np
import pytest

from clearline.audio.files import read_audio
from clearline.errors import ClearlineError
from clearline.sample import SAMPLE_PATH
from clearline_channel import Channel, amr

SPEECH = read_audio(SAMPLE_PATH)[:16000]
needs_opencore = pytest.mark.skipif(not find_library("opencore-amrnb"), reason="needs libopencore-amrnb0")
MOBILE = ["gsm", *(pytest.param(name, marks=needs_opencore) for name in amr.AMR_CODECS)]


def envelope(samples):
    return np.sqrt(np.square(samples).reshape(-1, 160).mean(axis=1))


@pytest.mark.parametrize("codec", MOBILE)
def test_a_mobile_codec_changes_speech_but_keeps_its_shape_however_it_is_cut(codec):
    heard = Channel(codec=codec).degrade(SPEECH).samples
    assert np.abs(heard - SPEECH).max() > 0.01
    assert np.corrcoef(envelope(heard), envelope(SPEECH))[0, 1] > 0.95
    live = Channel(codec=codec, packet_ms=60)
    pieces = [live.push(SPEECH[:777]), live.push(SPEECH[777:], last=True)]
    np.testing.assert_array_equal(np.concatenate([piece.samples for piece in pieces]), heard)
    assert len(Channel(codec=codec, bit_errors=0.2, loss=0.2).degrade(SPEECH).samples) == len(SPEECH)


@needs_opencore
@pytest.mark.parametrize("codec", amr.AMR_CODECS.values(), ids=list(amr.AMR_CODECS))
def test_ffmpegs_own_decoder_agrees_on_our_amr_frames(tmp_path, codec):
    frames = list(map(codec.encoder(160), SPEECH.reshape(-1, 160)))
    data = b"#!AMR\n" + b"".join(amr.frame_header(codec.mode) + frame for frame in frames)
    (path := tmp_path / "speech.amr").write_bytes(data)
    assert np.corrcoef(read_audio(path), codec.decoder().decode(frames))[0, 1] > 0.9


@needs_opencore
def test_amr_conceals_loss_itself(tmp_path):
    vowel = np.tile(np.linspace(-0.2, 0.2, 50, dtype=np.float32), 96)
    (trace := tmp_path / "trace.txt").write_text("0 " * 20 + "1 " * 10)
    level = envelope(Channel(codec="amr-nb", trace=trace, fill="conceal").degrade(vowel).samples)
    assert level[20] > 0.5 * level[19] > 10 * level[29]


def test_what_amr_cannot_do_is_named(monkeypatch):
    with pytest.raises(ClearlineError, match="20, 40 or 60"):
        Channel(codec="amr-nb", packet_ms=30)
    amr._library.cache_clear()
    monkeypatch.setattr(amr, "find_library", lambda name: None)
    with pytest.raises(ClearlineError, match="libopencore-amrnb0"):
        Channel(codec="amr-nb")
