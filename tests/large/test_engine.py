"""The large model's own process, piece by piece."""

import json
import pickle
import socket
import string

import numpy as np
import pytest

from clearline.answer.large.interface import Question, Request
from clearline.units import Audio
from clearline_large.tokens import Tokens
from clearline_large.waiting import Waiting
from tests.server.support import SPEECH, silence


def whole(samples):
    return Audio(samples, np.zeros(len(samples), bool), True)


@pytest.fixture(scope="module")
def engines(tiny_model):
    import torch

    from clearline_large.engine import Engine

    threads = torch.get_num_threads()
    yield Engine(tiny_model, 999), Engine(tiny_model, 999, "float32")
    torch.set_num_threads(threads)


def test_fast_arithmetic_and_batching_change_little(engines):
    from clearline_large.features import features

    fast, plain = engines
    heard = [features(plain.extractor, whole(part), True) for part in (SPEECH, SPEECH[:9000])]
    for own, batched, quick in zip(heard, plain.probabilities(heard), fast.probabilities(heard), strict=True):
        (alone,) = plain.probabilities([own])
        assert alone.max(axis=1).mean() > 0.1  # or any two would be alike
        assert np.allclose(batched, alone, atol=1e-3)
        assert abs(quick - alone).sum(axis=1).mean() < 0.15


@pytest.mark.parametrize(
    "audio",
    [whole(SPEECH[:0]), whole(SPEECH[8000:8003]), whole(silence(1)), Audio(silence(1), np.ones(8000, bool))],
)
def test_next_to_nothing_gets_a_reply(engines, audio):
    (reply,) = engines[0].hear([Request(audio, 1, True, Question(None, [["yes"]], ""))])
    assert all(0 <= word.start < word.end and 0 < word.confidence <= 1 for word in reply.words)


@pytest.mark.usefixtures("engines")
@pytest.mark.parametrize("kind", ["Wav2Vec2", "WavLM"])
def test_models_that_hear_the_waveform_load_too(kind, tmp_path):
    import transformers

    from clearline_large.engine import Engine

    pieces = ["<pad>", "<unk>", "|", *string.ascii_uppercase]
    (tmp_path / "vocab.json").write_text(json.dumps({piece: number for number, piece in enumerate(pieces)}))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(str(tmp_path / "vocab.json"))
    transformers.Wav2Vec2Processor(transformers.Wav2Vec2FeatureExtractor(), tokenizer).save_pretrained(
        tmp_path
    )
    sizes = {"hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = getattr(transformers, f"{kind}Config")(vocab_size=len(pieces), conv_dim=[8] * 7, **sizes)
    transformers.AutoModelForCTC.from_config(config).save_pretrained(tmp_path)
    (reply,) = Engine(str(tmp_path), 999).hear([Request(whole(SPEECH), 1)])
    assert reply.words and all(word.word.islower() for word in reply.words)


class Layers:
    """An engine with three layers, which does `meanwhile` in its first."""

    speed, batch_seconds = 8, 30

    def __init__(self, meanwhile):
        self.meanwhile, self.done = [meanwhile], []

    def between_layers(self, call):
        self.pause = call

    def hear(self, requests):
        for _ in range(3):
            self.pause()
            self.done.append(requests[0].patience)
            while self.meanwhile:
                self.meanwhile.pop()()
        return ["reply"] * len(requests)


@pytest.mark.usefixtures("engines")
@pytest.mark.parametrize(("hangs_up", "done"), [(False, [240, 1, 1, 1, 240, 240]), (True, [240, 1, 1, 1])])
def test_a_batch_gives_way_to_a_caller_and_stops_when_nobody_waits(hangs_up, done, caplog):
    from clearline_large.worker import Worker

    (upload, its_link), (caller, link) = socket.socketpair(), socket.socketpair()

    def meanwhile():
        worker._waiting.offer(Request(whole(SPEECH), 1), link)
        if hangs_up:
            upload.close()

    with upload, caller:
        worker = Worker(engine := Layers(meanwhile))
        worker._answer([(Request(whole(SPEECH), 240), its_link)])
        assert engine.done == done and pickle.loads(caller.recv(100)) == "reply" and not caplog.records


def test_repair_brings_features_nearer_to_the_clean_ones(engines):
    from clearline_large.features import features

    lost = np.arange(len(SPEECH)) // 160 % 7 < 2
    noisy = SPEECH + np.random.default_rng(0).normal(0, 0.001, len(SPEECH)).astype(np.float32)
    clean = features(engines[0].extractor, whole(noisy), True).values
    plain, repaired = (
        np.square(features(engines[0].extractor, Audio(noisy * ~lost, lost), repair).values - clean)[
            :, :60
        ].mean()
        for repair in (False, True)
    )
    assert repaired < plain / 3


@pytest.mark.parametrize("pieces", [["", " n", "o", " go"], ["", "n", "o", " "]])
def test_the_best_path_becomes_timed_words(pieces):
    path = [0, 0, 1, 1, 2, 0, 2, 0, 0, 0, 0, 0, 3, 2, 0, 0]
    lost = np.arange(16 * 640) < 4 * 640
    words = Tokens(pieces, 0, list).best_words(0.1 + 0.6 * np.eye(4)[path], lost)
    assert [word.word for word in words] == ["noo", pieces[3].strip() + "o"]
    assert (words[0].start, words[0].end, words[0].confidence) == pytest.approx((0.08, 0.72, 0.7))
    assert words[0].damage > 0.3 and words[1].damage == 0


def test_the_least_patient_go_first_and_the_hopeless_are_refused():
    waiting = Waiting(speed=8, batch_seconds=30)
    offers = [(10, 240), (2, 240), (9, 240), (5, 1), (2, 1), (2, 1), (20, 240)]
    taken = [waiting.offer(Request(whole(silence(s)), patience), i) for i, (s, patience) in enumerate(offers)]
    assert taken == [True, True, True, True, True, False, True]
    assert waiting.take(below=1) == []
    assert [[sender for _, sender in waiting.take()] for _ in range(5)] == [[3], [4], [0, 2], [1], [6]]
