import av
import numpy as np
import pytest

from clearline.audio.files import read_audio
from clearline.codecs import CODECS, round_trip
from clearline.codecs.framing import Framer
from clearline.errors import ClearlineError
from clearline.rtp.packet import RtpPacket
from clearline.rtp.payloads import PAYLOAD_TYPES, read_media
from clearline.sample import SAMPLE_PATH

SPEECH = read_audio(SAMPLE_PATH)[4000:12003]
SENT = [name for name in CODECS if name != "g729"]


@pytest.mark.parametrize(("name", "reference"), [("pcmu", "pcm_mulaw"), ("pcma", "pcm_alaw")])
def test_g711_agrees_with_ffmpeg_on_every_code(name, reference):
    decoder = av.CodecContext.create(reference, "r")
    decoder.sample_rate, decoder.layout = 8000, "mono"
    expected = decoder.decode(av.Packet(bytes(range(256))))[0].to_ndarray()[0] / 32768
    codec = CODECS[name]
    np.testing.assert_array_equal(codec.decode(bytes(range(256))), expected)
    np.testing.assert_array_equal(codec.decode(codec.encode(expected)), expected)


def test_silence_and_overload_encode_as_they_should():
    assert CODECS["pcmu"].encode(np.array([0, 9, -9], np.float32)) == b"\xff\x80\x00"
    assert CODECS["pcma"].encode(np.zeros(1, np.float32)) == b"\xd5"
    assert CODECS["l16"].encoder(1)(np.array([0.5], np.float32)) == b"\x40\x00"


@pytest.mark.parametrize("name", SENT)
def test_a_round_trip_keeps_length_and_alignment(name):
    heard = round_trip(SPEECH, name)
    assert heard.shape == SPEECH.shape and heard.dtype == np.float32
    assert np.corrcoef(heard, SPEECH)[0, 1] > (0.7 if name in ("opus", "gsm") else 0.99)
    assert len(round_trip(SPEECH[:0], name)) == 0


@pytest.mark.parametrize(
    ("name", "size"), [(n, s) for n in SENT for s in (80, 160, 480) if (n, s) != ("gsm", 80)]
)
def test_each_packet_decodes_to_its_duration_however_they_are_grouped(name, size):
    codec = CODECS[name]
    payloads = Framer(codec, size).push(SPEECH[:2400])
    assert {codec.ticks(payload) for payload in payloads} == {size * codec.clock // 8000}
    decoder = codec.decoder()
    singly = [decoder.decode([payload]) for payload in payloads]
    assert {len(piece) for piece in singly} == {size}
    np.testing.assert_allclose(np.concatenate(singly), codec.decoder().decode(payloads), atol=1e-6)


def test_wideband_audio_above_the_telephone_band_does_not_alias():
    tone = 16000 * np.sin(2 * np.pi * 5000 / 16000 * np.arange(3200))
    assert np.abs(CODECS["l16/16000"].decoder().decode([tone.astype(">i2").tobytes()])[100:]).max() < 0.001


def test_opus_conceals_a_gap_and_goes_on():
    vowel = (0.3 * np.sin(2 * np.pi * 200 / 8000 * np.arange(3200))).astype(np.float32)
    payloads = Framer(CODECS["opus"], 160).push(vowel)
    decoder = CODECS["opus"].decoder()
    decoder.decode(payloads[:10])
    concealed = decoder.skip(160)
    assert len(concealed) == 160 and concealed.std() > 0.1
    assert decoder.decode(payloads[11:])[-500:].std() > 0.15
    assert not decoder.skip(80_000)[2000:].any()


def test_a_corrupt_opus_packet_keeps_its_duration():
    codec = CODECS["opus"]
    assert len(codec.decoder().decode([b"\x0a\xff"])) == 320
    with pytest.raises(ClearlineError, match="not Opus"):
        codec.ticks(b"\x0b\x3f")
    with pytest.raises(ClearlineError, match="10, 20, 40 or 60"):
        codec.encoder(240)


def test_g729_payloads_sound_as_the_same_frames_do_in_a_file():
    frames = np.random.default_rng(0).bytes(400)
    payloads = [frames[at : at + 20] + bytes(at % 3 // 2 * 2) for at in range(0, 400, 20)]
    decoder = CODECS["g729"].decoder()
    heard = np.concatenate([decoder.decode([payload]) for payload in payloads])
    assert heard.any()
    np.testing.assert_allclose(heard, read_audio(frames, "call.g729"), atol=1e-6)
    concealed = decoder.skip(8001)
    assert len(concealed) == 8001 and concealed[:80].any() and not concealed[1600:].any()


@pytest.mark.parametrize(("name", "frame"), [("gsm", 33), ("g729", 10)])
def test_any_payload_is_refused_or_decodes_to_its_duration(name, frame):
    codec, rng = CODECS[name], np.random.default_rng(1)
    decoder = codec.decoder()
    for size in range(1, 140):
        payload = rng.bytes(size)
        if size % frame and not codec.announces_silence(payload):
            with pytest.raises(ClearlineError, match="not G"):
                codec.ticks(payload)
        elif codec.ticks(payload):
            assert len(decoder.decode([payload])) == codec.ticks(payload)


@pytest.mark.parametrize(("size", "ticks", "silence"), [(20, 160, False), (12, 80, True), (2, 0, True)])
def test_g729s_silence_frame_is_comfort_noise(size, ticks, silence):
    media = read_media(RtpPacket(18, 0, 0, 7, b"\x55" * size), PAYLOAD_TYPES)
    assert (media.ticks, media.comfort_noise) == (ticks, silence)
