import io
import struct
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from clearline.audio.files import encode_audio, read_audio, write_audio
from clearline.audio.resampling import Resampler, resample
from clearline.audio.samples import as_samples
from clearline.errors import ClearlineError
from tests.core.recordings import SPEECH, Pipe, muxed, saved


def likeness(heard, said):
    """The best correlation at any lag, since lossy encoders add a delay."""
    size = len(heard) + len(said)
    products = np.fft.irfft(np.fft.rfft(heard, size) * np.fft.rfft(said, size).conj())
    return products.max() / np.linalg.norm(heard) / np.linalg.norm(said)


def refusal(data, name="", **keywords):
    with pytest.raises(ClearlineError) as caught:
        read_audio(data, name, **keywords)
    assert "\n" not in caught.value.message
    return caught.value


@pytest.mark.parametrize(
    "kind",
    [
        *[("WAV", s) for s in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")],
        *[("WAV", s) for s in ("IMA_ADPCM", "MS_ADPCM", "GSM610")],
        ("WAV", "PCM_16", "BIG"),
        *[(container,) for container in ("RF64", "W64", "FLAC", "AIFF", "AU", "NIST", "CAF", "OGG")],
    ],
    ids="-".join,
)
def test_encodings_are_read_whatever_the_name(kind):
    assert likeness(read_audio(saved(SPEECH, 8000, *kind), "call.txt"), SPEECH) > 0.95


@pytest.mark.parametrize(
    "kind",
    [("mp3", "libmp3lame", 22050), ("webm", "libopus", 48000), ("mp4", "aac", 44100), ("adts", "aac", 16000)],
)
def test_compressed_files_are_read(kind):
    assert likeness(read_audio(muxed(*kind)), SPEECH) > 0.95


@pytest.mark.parametrize("kind", [("wav", "pcm_s16le"), ("flac", "flac"), ("au", "pcm_s16be")])
def test_files_written_to_a_pipe_are_read_in_full(kind):
    np.testing.assert_allclose(read_audio(muxed(*kind, 8000, file=Pipe())), SPEECH, atol=1e-4)


def test_a_wav_whose_length_was_never_filled_in_is_read():
    data = saved(SPEECH)
    np.testing.assert_allclose(
        read_audio(data[:4] + bytes(4) + data[8:40] + bytes(4) + data[44:]), SPEECH, atol=1e-4
    )


@pytest.mark.parametrize("rate", [11025, 16000, 44100, 48000])
@pytest.mark.parametrize("channels", [1, 2, 6])
def test_rate_and_channels_do_not_matter(rate, channels):
    heard = read_audio(saved(np.tile(resample(SPEECH, 8000, rate)[:, None], channels), rate))
    assert len(heard) == len(SPEECH) and heard.dtype == np.float32
    assert np.std(heard - SPEECH) < 0.03 * np.std(SPEECH)


@pytest.mark.parametrize(
    "suffix", [".wav", ".FLAC", ".au", ".aiff", ".sph", ".ulaw", ".alaw", ".sln", ".sln16"]
)
def test_what_is_written_can_be_read(tmp_path, suffix):
    write_audio(path := tmp_path / f"call{suffix}", SPEECH)
    assert np.std(read_audio(path) - SPEECH) < 0.03 * np.std(SPEECH)


def test_loud_audio_is_turned_down_rather_than_clipped():
    assert likeness(read_audio(encode_audio(20 * SPEECH)), SPEECH) > 0.9999


@pytest.mark.parametrize(
    "data", [saved(SPEECH), muxed("mp3", "libmp3lame", 8000), muxed("mp4", "aac", 16000)], ids=len
)
def test_a_header_outranks_a_headerless_name(data):
    assert likeness(read_audio(data, "call.ulaw"), SPEECH) > 0.95


@pytest.mark.parametrize("suffix", [".ulaw", ".alaw", ".sln"])
@pytest.mark.parametrize("silence", [0, 4000])
def test_headerless_audio_without_its_name_is_refused_not_heard_as_noise(suffix, silence):
    error = refusal(encode_audio(np.pad(SPEECH, silence), suffix), "call.raw")
    assert error.code == "unreadable-audio" and error.message.startswith("call.raw: ")


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile 'inner.wav'\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{path}\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_opens_nothing(tmp_path, monkeypatch, playlist):
    write_audio(tmp_path / "inner.wav", SPEECH)
    monkeypatch.chdir(tmp_path)
    (outer := tmp_path / "outer.m3u8").write_text(playlist.format(path=tmp_path / "inner.wav"))
    assert refusal(outer).code == "unreadable-audio"


@pytest.mark.parametrize(
    "data", [saved(np.zeros(800_000), format="FLAC"), muxed("ogg", "libopus", 8000)], ids=len
)
def test_decoded_duration_is_bounded(data):
    assert refusal(data, max_seconds=1).code == "audio-too-long"


@pytest.mark.parametrize(("suffix", "codec"), [("gsm", "GSM610"), ("VOX", "VOX_ADPCM")])
def test_headerless_telephone_codecs_are_read(suffix, codec):
    assert likeness(read_audio(saved(SPEECH, 8000, "RAW", codec), f"call.{suffix}"), SPEECH) > 0.9


def test_headerless_g722_is_read():
    assert likeness(read_audio(muxed("g722", "g722", 16000), "call.g722"), SPEECH) > 0.9


def test_headerless_g729_gives_10_ms_for_each_frame():
    # No free encoder is at hand, but any ten bytes are a frame.
    heard = read_audio(np.random.default_rng(0).bytes(1000), "call.g729")
    assert len(heard) == 8000 and heard.any()


def test_audio_of_exactly_the_limit_is_read():
    assert len(read_audio(saved(SPEECH), max_seconds=2)) == 16000


@pytest.mark.parametrize("rate", [0, 1, 3999, 2_000_000])
def test_a_nonsense_rate_is_refused(rate):
    data = saved(SPEECH)
    error = refusal(data[:24] + struct.pack("<I", rate) + data[28:])
    assert f"{rate:g} Hz" in error.message or rate == 0


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_impossible_samples_are_refused(value):
    assert "NaN" in refusal(saved(np.append(SPEECH, value), subtype="FLOAT")).message


def test_missing_empty_and_unwritable_files_are_named(tmp_path):
    assert "absent.wav" in refusal(tmp_path / "absent.wav").message
    assert "empty" in refusal(b"").message
    with pytest.raises(ClearlineError, match=r"\.wav, \.flac"):
        write_audio(tmp_path / "out.doc", SPEECH)


@pytest.mark.parametrize(
    "data", [saved(SPEECH), saved(SPEECH, format="FLAC"), muxed("mp3", "libmp3lame", 8000)], ids=len
)
def test_a_recording_that_was_cut_off_gives_its_start(data):
    heard = read_audio(data[: len(data) * 3 // 4 + 1])
    assert likeness(heard[:7000], SPEECH[:7000]) > 0.9


def test_damage_in_the_middle_is_refused_rather_than_skipped():
    data = bytearray(saved(SPEECH, format="FLAC"))
    data[len(data) // 3 : len(data) // 3 + 100] = bytes(100)
    assert "damaged" in refusal(bytes(data)).message


SMALL_FILES = [saved(SPEECH[:400], format=f) for f in ("WAV", "AIFF", "AU", "NIST", "FLAC")] + [
    muxed(*kind, SPEECH[:800]) for kind in (("webm", "libopus", 8000), ("mp4", "aac", 8000))
]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from(SMALL_FILES), st.lists(st.tuples(st.integers(0, 300), st.integers(0, 255)), max_size=4)
)
def test_corrupt_headers_give_audio_or_an_error(data, changes):
    corrupt = bytearray(data)
    for at, value in changes:
        corrupt[at] = value
    with suppress(ClearlineError):
        assert np.isfinite(read_audio(bytes(corrupt), max_seconds=10)).all()


def test_streamed_resampling_does_not_depend_on_the_cuts():
    wide = resample(SPEECH, 8000, 44100)
    resampler = Resampler(44100)
    cuts = np.sort(np.random.default_rng(0).integers(len(wide), size=40))
    pieces = [resampler.push(piece) for piece in np.split(wide, cuts)]
    np.testing.assert_allclose(
        np.concatenate([*pieces, resampler.finish()]), resample(wide, 44100), atol=1e-6
    )


def test_arrays_from_users_are_checked():
    assert as_samples(np.array([16384], np.int16)) == [0.5]
    for bad in (np.zeros((9, 2)), np.zeros(9, np.int32), [np.nan], b"RIFF"):
        with pytest.raises(ClearlineError):
            as_samples(bad)


def test_other_projects_files_are_read(shared):
    heard = {path: read_audio(path) for path in (shared / "formats").glob("*/*")}
    for pattern in ("speech_recognition/*", "cpython/*", "wavefile/[8R][bI]*"):
        first, *others = (samples for path, samples in sorted(heard.items()) if path.match(pattern))
        assert others and all(likeness(other, first) > 0.98 for other in others)


@pytest.mark.parametrize("kind", [("WAV", "IMA_ADPCM"), ("AIFF", "IMA_ADPCM")])
def test_a_title_in_a_windows_code_page_does_no_harm(kind):
    with soundfile.SoundFile(file := io.BytesIO(), "w", 8000, 1, kind[1], format=kind[0]) as sound:
        sound.title = "Cafe call"
        sound.write(SPEECH)
    assert b"Cafe" in file.getvalue()
    assert likeness(read_audio(file.getvalue().replace(b"Cafe", b"Caf\xe9")), SPEECH) > 0.9
