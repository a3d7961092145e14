import json

import numpy as np
import pytest

from clearline.acoustic.loading import load_model
from clearline.audio.files import read_audio, write_audio
from clearline.options import Options
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline.units import Audio
from clearline_channel.noise import add_shots
from clearline_lab.papers.ding import mean_error_reduction
from clearline_lab.papers.likelihoods import equal_error_rate
from clearline_lab.papers.run import EXPERIMENTS
from clearline_lab.scoring import Rate


@pytest.fixture
def beeps(tmp_path):
    """A noise quite unlike the gunfire that the bundled noise model was fitted to."""
    noise = np.sin(2.2 * np.arange(8000)) + np.random.default_rng(0).normal(0, 0.02, 8000)
    write_audio(tmp_path / "beeps.wav", (0.5 * noise).astype(np.float32))
    return tmp_path / "beeps.wav"


@pytest.fixture
def manifest(tmp_path):
    row = json.dumps({"audio_filepath": str(SAMPLE_PATH), "text": SAMPLE_TEXT})
    (tmp_path / "corpus.jsonl").write_text(f"{row}\n{row}\n")
    return tmp_path / "corpus.jsonl"


def test_every_experiment_writes_its_table_and_charts(clearline, manifest, beeps, tmp_path):
    pytest.importorskip("matplotlib")
    out = tmp_path / "found"
    run = clearline("papers", manifest, "--limit", 1, "--shots", beeps, "--train", manifest, "--out", out)
    assert run.status == 0, run.err
    assert {page.stem for page in out.glob("*.md")} == set(EXPERIMENTS)
    assert len(list(out.glob("*.svg"))) == 10
    rows = {name: cells for name, *cells in map(str.split, filter(None, run.out.splitlines()))}
    assert "matched" in rows
    assert float(rows["declick"][2]) > 80 > float(rows["none"][2])


def test_papers_names_an_unknown_experiment(clearline, manifest, beeps, tmp_path):
    pytest.importorskip("matplotlib")
    run = clearline("papers", manifest, "--shots", beeps, "--out", tmp_path, "--only", "figure-9")
    assert run.status == 2
    assert "figure-9" in run.err


def test_mean_error_reduction_averages_each_lines_share():
    baseline, method = ([Rate(percent=p) for p in row] for row in ((80, 40, 100), (90, 85, 100)))
    assert mean_error_reduction(baseline, method) == pytest.approx((50 + 75) / 2)


def test_equal_error_rate_of_overlapping_ranges():
    assert equal_error_rate(np.arange(60, 160), np.arange(100)) == pytest.approx(20)


def test_a_fitted_noise_model_explains_that_noise_better(clearline, beeps, tmp_path):
    assert clearline("fit-noise", beeps, "--out", tmp_path / "fitted", "--sinr-db", 0).status == 0
    noisy = add_shots(np.random.default_rng(5), read_audio(SAMPLE_PATH), read_audio(beeps), 0.2, 0)
    audio = Audio(noisy, np.zeros(len(noisy), bool), last=True)
    bundled, fitted = (
        model.score([model.open(Options(compensation="pmc"))], [audio])[0].values.max(1).mean()
        for model in (load_model("classic"), load_model(tmp_path / "fitted"))
    )
    assert fitted > bundled + 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--model", "neural"], "classic"), (["--noise-rate", 20], "0.9"), (["--sinr-db", "nan"], "finite")],
)
def test_fit_noise_refuses_bad_options(clearline, beeps, tmp_path, flags, cause):
    run = clearline("fit-noise", beeps, "--out", tmp_path / "fitted", *flags)
    assert run.status == 2
    assert cause in run.err
    assert not (tmp_path / "fitted").exists()


def test_fit_noise_refuses_silence_and_spares_the_recording(clearline, beeps, tmp_path):
    write_audio(tmp_path / "silence.wav", np.zeros(4000, np.float32))
    assert "silent" in clearline("fit-noise", tmp_path / "silence.wav", "--out", tmp_path / "fitted").err
    assert clearline("fit-noise", beeps, "--out", beeps).status == 2
    assert len(read_audio(beeps)) == 8000
