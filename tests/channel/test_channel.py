import numpy as np
import pytest

from clearline.audio.files import read_audio, write_audio
from clearline.errors import ClearlineError
from clearline.sample import SAMPLE_PATH
from clearline_channel import PRESETS, Channel, LinkSettings
from clearline_cli.main import main

SPEECH = read_audio(SAMPLE_PATH)[:20_050]
STEADY = (0.05 * np.sin(np.arange(320_000) / 5)).astype(np.float32)
EVERYTHING = {
    "preset": "congested",
    "noise": "pulses",
    "bit_errors": 0.001,
    "codec": "g722",
    "fill": "conceal",
}


@pytest.mark.parametrize("keywords", [EVERYTHING, *({"preset": name} for name in PRESETS if name != "clean")])
def test_the_same_seed_gives_the_same_bytes_and_another_does_not(keywords):
    first, again, other = (
        Channel(seed=seed, **keywords).degrade(SPEECH).samples.tobytes() for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_clean_line_changes_nothing_and_no_line_changes_its_input():
    samples = SPEECH.copy()
    np.testing.assert_array_equal(Channel().degrade(samples).samples, SPEECH)
    Channel(loss=0.5).degrade(samples)
    np.testing.assert_array_equal(samples, SPEECH)
    assert len(Channel(**EVERYTHING).degrade(SPEECH[:0]).samples) == 0


def test_each_recording_draws_its_own_losses_whatever_the_noise():
    channel = Channel(loss=0.3)
    first, second = channel.degrade(SPEECH).lost, channel.degrade(SPEECH).lost
    assert (first != second).any()
    np.testing.assert_array_equal(second, Channel(loss=0.3, noise="shots", connection=1).degrade(SPEECH).lost)


def test_what_a_lost_packet_becomes():
    flag, zero, conceal, cut = (
        Channel(loss=0.3, fill=f).degrade(SPEECH) for f in ("flag", "zero", "conceal", "cut")
    )
    np.testing.assert_array_equal(flag.samples, SPEECH * ~flag.lost)
    np.testing.assert_array_equal(zero.samples, flag.samples)
    np.testing.assert_array_equal(cut.samples, SPEECH[~flag.lost])
    assert conceal.samples[flag.lost].std() > 0.3 * SPEECH.std()
    assert flag.lost.any() and not (zero.lost.any() or conceal.lost.any() or cut.lost.any())


def test_opus_conceals_by_itself():
    lost = Channel(loss=0.1).degrade(STEADY[:16_000]).lost
    assert Channel(loss=0.1, codec="opus", fill="conceal").degrade(STEADY[:16_000]).samples[lost].std() > 0.01


def test_the_report_says_what_happened():
    channel = Channel(gemodel="5% 25%", noise="impulses", sinr_db=7)
    lost = channel.degrade(STEADY).lost[::160]
    report = channel.report
    assert (report.packets, report.lost_packets) == (2000, np.flatnonzero(lost).tolist())
    assert report.loss == lost.mean() == pytest.approx(1 / 6, rel=0.2)
    assert report.mean_burst == lost.sum() / (np.diff(lost.astype(int), prepend=0) == 1).sum()
    assert f"{lost.sum()} lost" in str(report) and "noise 7.0 dB" in str(report)


def test_jitter_loses_packets_only_when_it_outruns_the_buffer():
    assert not Channel(jitter_ms=150, reorder=0.1, duplicate=0.1, stall_ms=1000).degrade(STEADY).lost.any()
    assert 0.1 < Channel(jitter_ms=400).degrade(STEADY).lost.mean() < 0.4


@pytest.mark.parametrize(
    "keywords", [EVERYTHING, {"loss": 0.2, "noise": "bursts"}, {"loss": 0.2, "fill": "cut"}]
)
def test_a_live_stream_does_not_depend_on_the_cuts(keywords):
    whole, channel = Channel(**keywords).push(SPEECH, last=True), Channel(**keywords)
    *pieces, final = np.split(SPEECH, np.sort(np.random.default_rng(0).integers(len(SPEECH), size=50)))
    parts = [*map(channel.push, pieces), channel.push(final, last=True)]
    np.testing.assert_allclose(np.concatenate([part.samples for part in parts]), whole.samples, atol=1e-5)
    np.testing.assert_array_equal(np.concatenate([part.lost for part in parts]), whole.lost)


@pytest.mark.parametrize("kind", ["shots", "impulses", "poisson", "pulses"])
def test_live_noise_has_its_ratio(kind):
    added = Channel(noise=kind, sinr_db=5).push(STEADY).samples - STEADY
    assert 20 * np.log10(STEADY.std() / added.std()) == pytest.approx(5, abs=0.3)


def test_a_users_recording_is_the_noise(tmp_path):
    write_audio(hum := tmp_path / "hum.wav", np.full(3000, 0.25, np.float32))
    added = Channel(background=hum, snr_db=20).degrade(STEADY).samples - STEADY
    np.testing.assert_allclose(added, STEADY.std() / 10, rtol=1e-3)
    assert (Channel(noise="shots", noise_file=hum).degrade(STEADY).samples >= STEADY).all()
    write_audio(hum, np.zeros(99, np.float32))
    with pytest.raises(ClearlineError, match=r"hum\.wav: .*silent"):
        Channel(background=hum)


def test_options_change_a_preset():
    assert Channel(LinkSettings(preset="mobile"), loss=0.4).settings.loss_model[1] == 1 / 3
    assert LinkSettings(preset="mobile", gemodel="10%").loss_model == (0.1, 0.9, 1, 0)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"loss": 20}, "loss: must be from 0 to 1"),
        ({"loss": "nan"}, "loss"),
        ({"burst": 0.5}, "burst: must be from 1 to"),
        ({"loss": 0.8, "burst": 2}, "burst must be at least 4"),
        ({"packet_ms": 5}, "from 10 to 60"),
        ({"gemodel": "0.1 0.3"}, "percentages"),
        ({"gemodel": "200%"}, "percentages"),
        ({"gemodel": "5%", "loss": 0.1}, "only one of"),
        ({"codec": "opus", "packet_ms": 30}, "10, 20, 40 or 60"),
        ({"noise_file": "a.wav"}, "noise=shots"),
        ({"trace": "absent.txt"}, "absent.txt"),
        ({"preset": "moon"}, "wifi"),
        ({"los": 0.1}, "unknown option 'los'"),
    ],
)
def test_impossible_settings_are_refused(keywords, cause):
    with pytest.raises(ClearlineError, match=cause):
        Channel(**keywords)


def degrade(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(["degrade", *map(str, arguments)])
    return ended.value.code


def test_a_saved_mask_replays_the_same_loss(tmp_path, capsys):
    first, second, mask = (tmp_path / name for name in ("first.wav", "second.wav", "mask.txt"))
    assert degrade(SAMPLE_PATH, first, "--loss", 0.2, "--burst", 3, "--seed", 1, "--mask", mask) == 0
    assert degrade(SAMPLE_PATH, second, "--trace", mask) == 0
    assert first.read_bytes() == second.read_bytes()
    assert f"{mask.read_text().count('1')} lost" in capsys.readouterr().out


def test_degrade_does_not_overwrite_its_input(tmp_path, capsys):
    write_audio(source := tmp_path / "call.wav", SPEECH)
    assert degrade(source, source, "--loss", 1) == 2
    assert read_audio(source).any() and "overwritten" in capsys.readouterr().err


@pytest.mark.parametrize(("given", "needed"), [({"sinr_db": -10}, "--noise"), ({"burst": 3}, "--loss")])
def test_an_option_that_would_do_nothing_is_refused(given, needed):
    with pytest.raises(ClearlineError, match=f"does nothing without {needed}"):
        LinkSettings(**given).refuse_idle_options()
    LinkSettings(preset="gunfire", loss=0.1, **given).refuse_idle_options()
