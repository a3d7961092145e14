"""Both bundled models, from samples to finals."""

import numpy as np
import pytest

import clearline
from clearline import ClearlineError, Recognizer
from clearline.acoustic.loading import bundled_path, load_model
from clearline.acoustic.modelfile import ModelFile
from clearline.audio.files import read_audio
from clearline.codecs import round_trip
from clearline.recognizer import advance
from clearline.results import Final
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT

SAMPLE = read_audio(SAMPLE_PATH)
every_model = pytest.mark.parametrize("model", ["english", "neural", "classic"])


def timed_words(events):
    return [(w.word, w.start, w.end) for event in events if isinstance(event, Final) for w in event.words]


@every_model
@pytest.mark.parametrize(
    "change",
    [
        lambda x: x,
        lambda x: x / np.abs(x).max(),
        lambda x: x / 20,
        lambda x: x / 2 + 0.3,
        lambda x: np.pad(x, 40_000),
        lambda x: (x * 32767).astype(np.int16),
    ],
    ids=["plain", "full-scale", "-26dB", "offset", "digital-silence", "int16"],
)
def test_level_offset_and_silence_do_not_matter(model, change):
    assert clearline.transcribe(change(SAMPLE), model=model).text == SAMPLE_TEXT


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compensation": "frc-afop"},
        {"model": "classic"},
        {"model": "classic", "compensation": "afop", "detector": "likelihood"},
    ],
    ids=str,
)
def test_chunking_and_batching_never_change_words_or_times(options):
    rng = np.random.default_rng(0)
    lost = np.repeat(rng.random(len(SAMPLE) // 160 + 1) < 0.2, 160)[: len(SAMPLE)]
    samples = (SAMPLE + (rng.random(len(SAMPLE)) < 0.01) * rng.normal(0, 0.3, len(SAMPLE))).astype(
        np.float32
    ) * ~lost
    alone = Recognizer(**options)
    expected = timed_words(alone.push(samples, lost) + alone.finish())
    recognizers = [
        Recognizer(**options),
        Recognizer(**options),
        Recognizer(model="classic", compensation="none"),
    ]
    cuts = [[0, *np.sort(rng.integers(len(samples), size=40)), len(samples)] for _ in recognizers]
    events = [[], [], []]
    for turn in range(41):
        for recognizer, own in zip(recognizers, cuts, strict=True):
            recognizer.feed(samples[own[turn] : own[turn + 1]], lost[own[turn] : own[turn + 1]])
            if turn == 40:
                recognizer.end()
        events = [old + new for old, new in zip(events, advance(recognizers), strict=True)]
    assert len(expected) >= 6
    assert timed_words(events[0]) == timed_words(events[1]) == expected


@pytest.mark.parametrize("compensation", ["auto", "frc-afop"])
@pytest.mark.parametrize("seed", range(4))
def test_chunking_never_moves_the_neural_models_scores(seed, compensation):
    model, rng = load_model("neural"), np.random.default_rng(seed)
    samples = (SAMPLE + rng.normal(0, 0.01 * seed, len(SAMPLE))).astype(np.float32)
    lost = np.repeat(rng.random(len(SAMPLE)) < 0.05 * seed, 160)[: len(SAMPLE)]

    def scores(cuts):
        stream = model.open(clearline.Options(compensation=compensation))
        pieces = map(
            clearline.units.Audio, np.split(samples * ~lost, cuts), np.split(lost, cuts), strict=True
        )
        return np.concatenate([model.score([stream], [piece])[0].values for piece in pieces])

    np.testing.assert_allclose(scores(np.sort(rng.integers(len(samples), size=60))), scores([]), atol=1e-5)


def test_the_neural_model_looks_at_most_300_ms_ahead():
    model = load_model("neural")
    stream, scored = model.open(clearline.Options()), 0
    for heard in range(8, 16_000, 8):
        piece = clearline.units.Audio(SAMPLE[heard - 8 : heard], np.zeros(8, bool))
        scored += len(model.score([stream], [piece])[0].values)
        assert heard - (scored + 1) * model.topology.step <= 0.3 * 8000


@every_model
@pytest.mark.parametrize("idle", ["zeros", "a-law", "hiss"])
def test_a_minute_of_silence_gives_no_words_and_spoils_nothing(model, idle):
    minute = np.zeros(60 * 8000, np.float32)
    minute = {
        "zeros": minute,
        "a-law": round_trip(minute, "pcma"),
        "hiss": np.random.default_rng(0).normal(0, 0.003, len(minute)),
    }[idle]
    recognizer = Recognizer(model=model)
    assert recognizer.push(minute) == []
    assert [
        word for word, _, _ in timed_words(recognizer.push(SAMPLE) + recognizer.finish())
    ] == SAMPLE_TEXT.split()


@every_model
def test_no_audio_is_no_input(model):
    assert [final.status for final in Recognizer(model=model).finish()] == ["no-input"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Recognizer(grammer="card"), "unknown option 'grammer'"),
        (lambda: Recognizer(threshold=80), "threshold"),
        (lambda: Recognizer(model="huge"), "not english, neural, classic or a model file"),
        (lambda: Recognizer(model=str(SAMPLE_PATH)), "not a Clearline model"),
        (lambda: Recognizer(compensation="pmc"), "model=classic"),
        (lambda: Recognizer().push(np.zeros(5), np.zeros(4, bool)), "one flag for each sample"),
        (lambda: clearline.transcribe(np.full(800, np.nan)), "NaN|finite"),
        (lambda: clearline.transcribe(SAMPLE, rate=8), "sample rate"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(ClearlineError, match=cause):
        call()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.tensors.pop("output.bias"), "lacks 'output.bias'"),
        (lambda file: file.tensors["first.bias"].fill(np.nan), "not finite"),
        (lambda file: file.tensors.update({"blocks.2.mix.bias": np.zeros(3, np.float32)}), "do not fit"),
        (lambda file: file.settings["words"].pop(), "do not match"),
        (lambda file: file.settings["mel"].update(window=900), "window"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, spoil, cause):
    file = ModelFile.read(bundled_path("neural"))
    spoil(file)
    file.write(tmp_path / "damaged")
    with pytest.raises(ClearlineError, match=cause):
        load_model(tmp_path / "damaged")


def test_a_newer_model_format_asks_for_an_upgrade(tmp_path):
    newer = bundled_path("neural").read_bytes().replace(b'format_version\\": 1', b'format_version\\": 9')
    (tmp_path / "newer").write_bytes(newer)
    with pytest.raises(ClearlineError, match="format 9: upgrade"):
        load_model(tmp_path / "newer")
