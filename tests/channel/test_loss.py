import numpy as np
import pytest

from clearline.errors import ClearlineError
from clearline_channel.concealment import Concealer
from clearline_channel.loss import (
    GilbertElliott,
    conceal_lost,
    cut_lost,
    gilbert_mask,
    sample_mask,
    zero_lost,
)
from clearline_channel.sources import format_trace, load_trace

VOWEL = np.sin(2 * np.pi * np.arange(3000) / 70).astype(np.float32)


def mean_burst(lost):
    return lost.sum() / (np.diff(lost.astype(int), prepend=0) == 1).sum()


@pytest.mark.parametrize(("loss", "burst"), [(0.05, 1), (0.2, 3), (0.5, 10), (0.3, None)])
def test_realised_rate_and_burst_length(loss, burst):
    lost = gilbert_mask(np.random.default_rng(0), 200_000, loss, burst)
    assert lost.mean() == pytest.approx(loss, rel=0.04)
    assert mean_burst(lost) == pytest.approx(burst or 1 / (1 - loss), rel=0.04)


def test_the_first_packet_is_as_likely_to_be_lost_as_any():
    rng = np.random.default_rng(0)
    assert np.mean([gilbert_mask(rng, 1, 0.3, 20) for _ in range(3000)]) == pytest.approx(0.3, abs=0.03)


def test_no_loss_and_total_loss():
    rng = np.random.default_rng(0)
    assert not gilbert_mask(rng, 999, 0, 3).any() and gilbert_mask(rng, 999, 1, 3).all()
    assert len(gilbert_mask(rng, 0, 0.2, 3)) == 0


def test_each_state_has_its_own_loss():
    lost, _ = GilbertElliott(0.05, 0.2, 0.7, 0.01).draw(np.random.default_rng(0), 200_000, False)
    assert lost.mean() == pytest.approx(0.2 * 0.7 + 0.8 * 0.01, rel=0.04)


def test_zeroing_and_cutting():
    samples, lost = np.arange(1, 8, dtype=np.float32), np.array([False, True, False])
    assert zero_lost(samples, lost, 2).tolist() == [1, 2, 0, 0, 5, 6, 7]
    assert cut_lost(samples, lost, 2).tolist() == [1, 2, 5, 6, 7]


def test_concealment_continues_the_pitch_then_fades_and_never_sees_what_was_lost():
    lost = np.isin(np.arange(18), range(5, 10))
    heard = conceal_lost(VOWEL, lost, 160)
    np.testing.assert_allclose(heard[:880], VOWEL[:880], atol=1e-4)
    assert not heard[1280:1600].any()
    np.testing.assert_array_equal(heard[1632:], VOWEL[1632:])
    np.testing.assert_array_equal(heard, conceal_lost(zero_lost(VOWEL, lost, 160), lost, 160))


def test_concealment_does_not_depend_on_the_cuts():
    rng = np.random.default_rng(1)
    lost = sample_mask(gilbert_mask(rng, 18, 0.4, 2), 160, len(VOWEL))
    cuts, concealer = np.sort(rng.integers(len(VOWEL), size=90)), Concealer()
    pieces = [
        concealer.push(*piece) for piece in zip(np.split(VOWEL, cuts), np.split(lost, cuts), strict=True)
    ]
    np.testing.assert_array_equal(np.concatenate(pieces), Concealer().push(VOWEL, lost))


@pytest.mark.parametrize(
    "data",
    [
        format_trace(np.array([False, True, True, False])),
        b"\xef\xbb\xbf0\r\n1\r\n1\r\n0\r\n\r\n",
        b"0\r1\r1\r0",
        b"0110",
        b"0, 1, 1, 0\n",
        b'Call 1, Z\xfcrich;\n;\n"is_lost";\n"0";\n"1";\n;\n"1";\n"0";\n',
        b"# from a phone\n0.0\n1.000000e+00  # here\n1.00\n0\n",
        b"FALSE\nTRUE\nTRUE\nFALSE\n",
    ],
)
def test_traces_are_read_as_people_save_them(tmp_path, data):
    (path := tmp_path / "trace.csv").write_bytes(data)
    assert np.isnan(load_trace(path)).tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no packets"),
        (b"0\n1\n2\n", "line 3 holds '2'"),
        (b"0.5\n1\n", "line 1 holds '0.5'"),
        (b"lost\nNaN\n1\n", "line 2 holds 'nan'"),
        (b"0\n#DIV/0!\n1\n", "line 2 holds '#div/0!'"),
        (b"0\nlost\n", "line 2 holds 'lost'"),
        (b"packet,lost\n0,0\n1,1\n", "one column"),
        ("0\n1\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_doubtful_trace_is_refused_with_its_cause(tmp_path, data, cause):
    (path := tmp_path / "trace.csv").write_bytes(data)
    with pytest.raises(ClearlineError, match=f"trace.csv: .*{cause}"):
        load_trace(path)


def test_a_folder_of_traces_is_joined_and_changes_are_seen(tmp_path):
    for name, text in (("a.txt", "0"), ("b.txt", "1"), (".DS_Store", "\0")):
        (tmp_path / name).write_text(text)
    assert np.isnan(load_trace(tmp_path)).tolist() == [False, True]
    (tmp_path / "a.txt").write_text("1 1")
    assert np.isnan(load_trace(tmp_path)).tolist() == [True, True, True]
