from dataclasses import replace
from itertools import pairwise
from typing import get_args

import numpy as np
import pytest

from clearline import ClearlineError, Options, Recognizer
from clearline.acoustic.loading import bundled_path, load_model
from clearline.acoustic.modelfile import ModelFile
from clearline.audio.files import read_audio
from clearline.options import Compensation, Detector
from clearline.results import Final
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline.transcription import transcribe_audio
from clearline.units import Audio
from clearline_channel import Channel
from clearline_lab.scoring import count_errors

METHODS = [Options(model="classic", compensation=name) for name in get_args(Compensation)]
METHODS += [Options(model="classic", detector=name) for name in ("likelihood", "hmm")]


@pytest.fixture(scope="module")
def model():
    return load_model("classic")


@pytest.fixture(scope="module")
def speech():
    return read_audio(SAMPLE_PATH)


@pytest.fixture(scope="module")
def damaged(speech):
    audio = Channel(noise="bursts", noise_rate=0.1, loss=0.1, burst=2, seed=1).degrade(speech)
    audio.samples[:8000:53] += 0.5 * ~audio.lost[:8000:53]
    return audio


def whole(samples):
    return Audio(samples.astype(np.float32), np.zeros(len(samples), bool), last=True)


def scores(model, audio, **options):
    return model.score([model.open(Options(**options))], [audio])[0]


def texts(audio, **options):
    return [
        " ".join(f.text for f in finals)
        for finals in transcribe_audio(audio, Options(model="classic", **options))
    ]


def test_chunking_and_batching_leave_every_methods_scores_alone(model, damaged):
    rng, length = np.random.default_rng(0), len(damaged.samples)
    cuts = [
        list(pairwise([0, 0, 1, *sorted(rng.integers(1, length, 30)), length, length + 1])) for _ in METHODS
    ]
    streams = [model.open(options) for options in METHODS]
    steps = [
        model.score(streams, [Audio(damaged.samples[a:b], damaged.lost[a:b], b > length) for a, b in step])
        for step in zip(*cuts, strict=True)
    ]
    for options, pieces in zip(METHODS, zip(*steps, strict=True), strict=True):
        alone = scores(model, damaged, compensation=options.compensation, detector=options.detector)
        assert len(alone.values) == -(-length // model.topology.step)
        for expected, parts in zip(alone, zip(*pieces, strict=True), strict=True):
            np.testing.assert_allclose(np.concatenate(parts), expected, rtol=1e-5, atol=1e-3)


def test_the_likelihood_detector_follows_the_search_whatever_the_chunks(damaged):
    options = Options(model="classic", compensation="frc-afop", detector="likelihood")
    recognizer, events = Recognizer(options), []
    for start in range(0, len(damaged.samples), 333):
        events += recognizer.push(damaged.samples[start : start + 333], damaged.lost[start : start + 333])
    chunked = [
        word for event in events + recognizer.finish() if isinstance(event, Final) for word in event.words
    ]
    at_once = [word for final in transcribe_audio([damaged], options)[0] for word in final.words]
    assert len(chunked) > 2
    assert [(w.word, w.start, w.end) for w in chunked] == [(w.word, w.start, w.end) for w in at_once]


def test_fewer_active_states_can_only_raise_the_soft_decision(model, speech):
    stream = model.open(Options(detector="likelihood"))
    stream.active[: len(model.topology.stay)] = False
    silence_only = model.score([stream], [whole(speech)])[0].damage
    everything = scores(model, whole(speech), detector="likelihood").damage
    assert (silence_only >= everything - 1e-3).all()
    assert silence_only.mean() > everything.mean() + 0.02


@pytest.mark.parametrize("options", METHODS, ids=lambda options: f"{options.compensation}-{options.detector}")
def test_every_method_hears_clean_speech_and_nothing_in_silence(speech, options):
    quiet = [np.zeros(0), np.zeros(1), np.zeros(8000), np.random.default_rng(0).normal(0, 0.01, 8000)]
    heard = texts(
        [whole(x) for x in (speech, *quiet)], compensation=options.compensation, detector=options.detector
    )
    assert heard == [SAMPLE_TEXT, "", "", "", ""]


def test_level_offset_and_digital_silence_do_not_matter(speech):
    loudest = speech / np.abs(speech).max()
    variants = loudest, 0.05 * loudest, 0.5 * loudest + 0.4, np.pad(speech, (40_000, 4000))
    assert texts([whole(x) for x in variants]) == [SAMPLE_TEXT] * 4


@pytest.mark.parametrize("detector", get_args(Detector))
def test_the_loss_mask_sets_the_soft_decision(model, speech, detector):
    lost = (np.arange(len(speech)) >= 8000) & (np.arange(len(speech)) < 8800)
    found = scores(model, Audio(speech * ~lost, lost, True), detector=detector)
    assert (found.damage[100:108] == 1).all()
    assert found.lost[100:108] == pytest.approx(1)


def test_none_hears_zeros_for_lost_samples(model, damaged):
    flagged, unflagged = (
        scores(model, audio, compensation="none") for audio in (damaged, whole(damaged.samples))
    )
    assert np.array_equal(flagged.values, unflagged.values)


@pytest.mark.parametrize(("detector", "found"), [("noise", 0.95), ("hmm", 0.6)])
def test_detectors_find_bursts_and_pass_speech(model, speech, detector, found):
    noisy = Channel(noise="bursts", noise_rate=0.2, seed=2).degrade(speech)
    changed = np.pad(noisy.samples != speech, (0, 200))
    share = np.array([changed[start : start + 200].mean() for start in range(0, len(speech), 80)])
    flagged = scores(model, noisy, compensation="afop", detector=detector).damage > 0.5
    assert flagged[share > 0.7].mean() > found
    assert flagged[share == 0].mean() < 0.05


@pytest.mark.parametrize(
    ("compensation", "link"),
    [
        ("auto", {"noise": "bursts", "noise_rate": 0.4}),
        ("auto", {"preset": "crackle"}),
        ("frc-afop", {"loss": 0.3, "burst": 2}),
        ("declick", {"preset": "crackle"}),
        ("pmc", {"preset": "gunfire"}),
    ],
)
def test_compensation_removes_most_errors(speech, compensation, link):
    audio = [Channel(seed=seed, **link).degrade(speech) for seed in range(8)]
    plain, repaired = (
        sum(sum(count_errors(SAMPLE_TEXT.split(), text.split())) for text in texts(audio, compensation=name))
        for name in ("none", compensation)
    )
    assert repaired < plain / 2


@pytest.mark.parametrize("name", ["means", "stay", "usual_shape", "detector.1", "noise.mean"])
def test_a_model_with_a_misshapen_tensor_is_refused(tmp_path, name):
    file = ModelFile.read(bundled_path("classic"))
    replace(file, tensors=file.tensors | {name: file.tensors[name][1:]}).write(tmp_path / "cut")
    with pytest.raises(ClearlineError, match="cut cannot be used"):
        load_model(tmp_path / "cut")
