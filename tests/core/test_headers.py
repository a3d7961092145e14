"""Files whose header and length disagree."""

import struct

import av
import numpy as np
import pytest

from clearline import ClearlineError, transcribe
from clearline.audio.files import read_audio, read_tracks
from tests.core.recordings import FIRST, SPEECH, WHOLE, Pipe, muxed, saved

KINDS = [
    *[("WAV", s) for s in ("PCM_16", "PCM_U8", "PCM_24", "ULAW", "ALAW", "IMA_ADPCM", "GSM610")],
    ("WAV", "PCM_16", "BIG"),
    *[(container,) for container in ("WAVEX", "RF64", "W64", "AIFF", "AU", "NIST", "CAF", "FLAC")],
]
COMPRESSED = [("mp3", "libmp3lame", 22050), ("webm", "libopus", 48000), ("ogg", "libopus", 48000)]
WAV = saved(SPEECH)
TRAILERS = {
    "list": b"LIST" + struct.pack("<I", 204) + b"INFO" + b"x" * 200,
    "unknown-and-odd": b"abcd" + struct.pack("<I", 201) + b"x" * 202 + b"efgh" + bytes(4),
    "id3v1": b"TAG" + b"x" * 125,
    "id3v2": b"ID3\x03\0\0\0\0\x01\0" + b"x" * 128,
    "cut-in-metadata": b"LIST" + struct.pack("<I", 999) + b"x" * 200,
    "padding": bytes(512),
}


def header_length(kind, data):
    marker, after = {"AIFF": (b"SSND", 16), "W64": (b"data", 24), "CAF": (b"data", 16)}.get(
        kind, (b"data", 8)
    )
    return {"AU": 24, "NIST": 1024, "FLAC": 42}.get(kind) or data.index(marker) + after


def assert_reads_as(data, expected):
    tracks = read_tracks(data)
    assert not tracks.is_cut
    np.testing.assert_array_equal(tracks.parties[0], read_audio(expected))


def is_noticed(data):
    try:
        return read_tracks(data).is_cut
    except ClearlineError:
        return True


@pytest.mark.parametrize("kind", KINDS, ids="-".join)
@pytest.mark.parametrize("known", [3200, 15000])
def test_a_size_that_is_out_of_date_loses_nothing(kind, known):
    whole = saved(SPEECH, 8000, *kind)
    head = header_length(kind[0], whole)
    assert_reads_as(saved(SPEECH[:known], 8000, *kind)[:head] + whole[head:], whole)


@pytest.mark.parametrize(
    "data",
    [*(saved(SPEECH, 8000, *kind) for kind in KINDS), *(muxed(*kind) for kind in COMPRESSED)],
    ids=["-".join(kind[:2]) for kind in KINDS + COMPRESSED],
)
def test_a_file_that_was_cut_short_is_noticed(data):
    assert not is_noticed(data)
    assert all(is_noticed(data[:end]) for end in np.linspace(len(data) // 2, len(data) - 200, 7, dtype=int))


def test_flac_that_was_cut_between_frames_is_noticed():
    data = saved(SPEECH, format="FLAC")
    assert read_tracks(data[: data.rindex(b"\xff\xf8")]).is_cut


def test_m4a_with_its_index_first_that_was_cut_is_noticed(tmp_path):
    with av.open(path := tmp_path / "a.m4a", "w", options={"movflags": "faststart"}) as output:
        stream = output.add_stream("aac", rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(SPEECH[None], "fltp", "mono")
        frame.sample_rate = 8000
        output.mux(stream.encode(frame) + stream.encode(None))
    assert not is_noticed(data := path.read_bytes())
    assert all(is_noticed(data[:-missing]) for missing in range(100, 700, 37))


@pytest.mark.parametrize("kind", [*COMPRESSED, ("flac", "flac", 8000), ("aiff", "pcm_s16be", 8000)], ids=str)
def test_a_file_written_to_a_pipe_is_whole(kind):
    tracks = read_tracks(muxed(*kind, file=Pipe()))
    assert not tracks.is_cut and tracks.seconds >= 2


@pytest.mark.parametrize("trailer", TRAILERS.values(), ids=TRAILERS)
def test_what_trails_the_audio_is_not_heard(trailer):
    assert_reads_as(WAV + trailer, WAV)


@pytest.mark.parametrize("size", [0, 6400, 0x7FFF0000, 0x7FFFFFFF, 0xFFFFFFFF])
@pytest.mark.parametrize("trailer", [b"", TRAILERS["list"]], ids=len)
def test_a_streamed_wav_is_whole(size, trailer):
    field = struct.pack("<I", size)
    assert_reads_as(WAV[:4] + field + WAV[8:40] + field + WAV[44:] + trailer, WAV)


def test_a_size_that_counts_the_header_is_no_cut():
    assert_reads_as(WAV[:40] + struct.pack("<I", len(WAV)) + WAV[44:], WAV)


def test_files_joined_end_to_end_are_refused():
    with pytest.raises(ClearlineError, match="joined"):
        read_tracks(WAV + WAV)


def test_only_the_answer_at_the_cut_is_rejected(tmp_path):
    before = np.concatenate([WHOLE, np.zeros(24000, np.float32)])
    data = saved(np.concatenate([before, WHOLE]))
    (path := tmp_path / "call.wav").write_bytes(data[: 44 + 2 * (len(before) + len(FIRST))])
    assert [(f.status, f.value) for f in transcribe(path).finals] == [
        ("match", "41592608"),
        ("no-match", None),
    ]
