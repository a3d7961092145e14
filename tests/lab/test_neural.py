"""Training the neural model, on made-up words: glides and warbles."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import clearline
from clearline.acoustic.interface import FILLERS
from clearline.acoustic.loading import bundled_path
from clearline.acoustic.modelfile import ModelFile
from clearline.acoustic.neural.inputs import InputStream
from clearline.acoustic.neural.network import Network
from clearline.audio.files import read_audio, write_audio
from clearline.errors import ClearlineError
from clearline.frontend.mel import MelStream, log_mel
from clearline.sample import SAMPLE_PATH
from clearline.units import Audio
from clearline_lab.corpus import Recording
from clearline_lab.neural.objective import Objective, Span, agreement
from clearline_lab.neural.recipe import MEL, NeuralRecipe
from clearline_lab.training import train

torch = pytest.importorskip("torch", reason="needs the train extra")
PITCHES = {"rise": (400, 1500), "fall": (3000, 1800), "hum": (250, 250)}
TINY = {"batch": 4, "string_seconds": 2.4, "width": 24, "blocks": 3}
# Trained by Clearline 0.1.0 on the synthesised `corpus` below.
RELEASED = Path(__file__).with_name("tones-0.1.0.safetensors")


def word(rng, name):
    length = int(rng.uniform(0.3, 0.45) * 8000)
    phase = np.cumsum(np.linspace(*PITCHES[name], length) * rng.uniform(0.95, 1.05)) * 2 * np.pi / 8000
    tone = np.pad(0.3 * np.sin(phase) * np.hanning(length) ** 0.3, 800)
    return (tone + rng.normal(0, 0.002, len(tone))).astype(np.float32)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("words"), np.random.default_rng(0)
    for name, speaker in itertools.product(PITCHES, range(6)):
        (folder / name).mkdir(exist_ok=True)
        write_audio(folder / name / f"s{speaker}_nohash_0.wav", word(rng, name))
    return folder


def float_layer(weight, bias, rectified):
    return lambda x: np.maximum(x @ weight.T + bias, 0 if rectified else -np.inf)


def at_once(network, planes):
    return network.forward(planes, np.array([len(planes) // 4], np.int32), [network.new_memory()])


def test_chunked_whole_and_pytorch_inference_agree():
    from clearline_lab.neural.network import TorchNetwork

    torch.manual_seed(0)
    trained = TorchNetwork(32, 16, 4, 10).eval()
    planes = torch.randn(2, 120, 32, 4)
    expected = trained(planes).detach().numpy()
    tensors = {name: tensor.numpy() for name, tensor in trained.state_dict().items()}
    network, unrounded = Network(tensors, 32), Network(tensors, 32, float_layer)
    rows = planes.numpy()
    np.testing.assert_allclose([at_once(unrounded, row) for row in rows], expected, atol=1e-4)
    whole = np.array([at_once(network, row) for row in rows])
    np.testing.assert_allclose(whole, expected, atol=1e-3)
    memories, at = [network.new_memory(), network.new_memory()], np.zeros(2, int)
    for steps in np.array([(1, 9), (0, 1), (0, 0), (17, 0), (12, 20)], np.int32):
        spans = [slice(start, start + count) for start, count in zip(at, steps, strict=True)]
        pieces = [rows[i, 4 * span.start : 4 * span.stop] for i, span in enumerate(spans)]
        found = network.forward(np.concatenate(pieces), steps, memories)
        np.testing.assert_array_equal(found, np.concatenate([whole[i, s] for i, s in enumerate(spans)]))
        at += steps


def test_rounding_hardly_moves_the_bundled_models_probabilities():
    from clearline_lab.neural.network import TorchNetwork

    tensors, samples = ModelFile.read(bundled_path("neural")).tensors, read_audio(SAMPLE_PATH)
    frames = log_mel([MelStream(MEL)], [Audio(samples, np.zeros(len(samples), bool), True)])[0]
    planes = InputStream(32).push(frames)[: len(frames.mel) // 4 * 4]
    expected = TorchNetwork.of(tensors, 32).eval()(torch.from_numpy(planes)[None])[0].exp().detach()
    np.testing.assert_allclose(np.exp(at_once(Network(tensors, 32), planes)), expected, atol=1e-3)


def test_the_objective_gives_each_word_sequence_its_probability():
    scores = np.log(np.random.default_rng(0).dirichlet(np.ones(7), 7)).astype(np.float32)
    objective, quiet = Objective(2), np.zeros(7, np.float32)
    sequences = [sequence for count in range(3) for sequence in itertools.product(range(2), repeat=count)]
    losses = [
        objective(scores, [Span(w, 0, 9999, False) for w in sequence], quiet)[0] for sequence in sequences
    ]
    assert np.exp(-np.array(losses)).sum() == pytest.approx(1)


def test_a_batch_holds_each_string_twice_down_different_lines():
    from clearline_lab.neural.batches import Batches

    rng, words = np.random.default_rng(0), (*PITCHES, *FILLERS)
    recordings = [Recording(word(rng, name), (name,), "one") for name in PITCHES]
    batch = Batches([(recordings, 1)], words, {}, NeuralRecipe(batch=41, string_seconds=3))[0]
    said = [[span.word for span in labels.spans] for _, labels in batch]
    assert len(batch) == 41
    assert said[:40:2] == said[1::2] != said[2::2]
    assert not any(np.array_equal(batch[row][0], batch[row + 1][0]) for row in range(40))


def test_agreement_is_satisfied_only_by_the_twins_probabilities():
    twin, other = torch.randn(2, 5, 7, generator=torch.Generator().manual_seed(0))

    def pull(logits):
        logits = logits.clone().requires_grad_()
        logits.log_softmax(-1).backward(torch.from_numpy(agreement(twin.log_softmax(-1).numpy())))
        return -logits.grad

    assert pull(twin).abs().max() < 1e-6
    assert torch.equal(pull(other).sign(), (twin.softmax(-1) - other.softmax(-1)).sign())


def test_a_tiny_model_learns_other_words(corpus, tmp_path):
    out, rng = tmp_path / "tones.safetensors", np.random.default_rng(1)
    train([corpus], out, NeuralRecipe(steps=200, learning_rate=0.01, **TINY))
    said = ["rise", "hum", "fall", "fall", "rise"]
    samples = np.concatenate([word(rng, name) for name in said])
    assert clearline.transcribe(samples, model=str(out), grammar="words").text.split() == said


@pytest.mark.parametrize("bfloat16", [False, True])
def test_a_model_from_the_first_release_works_and_trains_on(corpus, tmp_path, bfloat16):
    rng, said = np.random.default_rng(1), ["rise", "hum", "fall", "fall", "rise"]
    samples = np.concatenate([word(rng, name) for name in said])
    recipe = NeuralRecipe(steps=2, batch=2, learning_rate=1e-4, start_from=RELEASED, bfloat16=bfloat16)
    train([corpus], tmp_path / "more", recipe)
    for model in (RELEASED, tmp_path / "more"):
        assert clearline.transcribe(samples, model=str(model), grammar="words").text.split() == said
    with pytest.raises(ClearlineError, match="same words"):
        train([corpus], tmp_path / "fewer", recipe, words="rise fall")
    with pytest.raises(ClearlineError, match="has width 24"):
        train([corpus], tmp_path / "wider", recipe.model_copy(update={"width": 64}))


def test_training_on_keeps_the_words_order_and_the_calibration(corpus, tmp_path):
    file, curve = ModelFile.read(RELEASED), [-1.0, 0.5, 0.0, 0.0, 0.5, 0.0]
    settings = file.settings | {"words": ["rise", "fall", "hum", "<speech>", "<noise>"], "calibration": curve}
    ModelFile("neural", settings, file.tensors).write(tmp_path / "first")
    train([corpus], tmp_path / "more", NeuralRecipe(steps=1, batch=1, start_from=tmp_path / "first"))
    found = ModelFile.read(tmp_path / "more").settings
    assert (found["words"], found["calibration"]) == (settings["words"], curve)


def test_a_resumed_run_gives_the_same_bytes(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("clearline_lab.neural.checkpoint._EVERY", 3)
    monkeypatch.setattr("clearline_lab.neural.batches._ECHO_SECONDS", 10)
    recipe, steps = NeuralRecipe(steps=8, **TINY), []

    def interrupt(_, done):
        if done == 5 / 8:
            raise KeyboardInterrupt

    train([corpus], tmp_path / "straight", recipe)
    with pytest.raises(KeyboardInterrupt):
        train([corpus], tmp_path / "resumed", recipe, progress=interrupt)
    with pytest.raises(ClearlineError, match="another recipe"):
        train([corpus], tmp_path / "resumed", recipe.model_copy(update={"seed": 1}))
    train([corpus], tmp_path / "resumed", recipe, progress=lambda _, done: steps.append(done * 8))
    assert steps[1] == 4
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "straight").read_bytes()


def test_a_word_with_no_examples_is_named(corpus, tmp_path):
    with pytest.raises(ClearlineError, match="no utterance holds the word 'jump'"):
        train([corpus], tmp_path / "model", NeuralRecipe(), words="rise, jump")
