import json
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from websockets.sync.server import serve

from clearline.audio.files import read_audio, write_audio
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline_channel import LinkSettings
from clearline_lab.corpus import Utterance
from clearline_lab.evaluation.engines.engine import InProcess
from clearline_lab.evaluation.engines.function import Function
from clearline_lab.evaluation.engines.kinds import open_engine
from clearline_lab.evaluation.plan import plan_conditions, plan_methods
from clearline_lab.evaluation.run import evaluate
from clearline_lab.executors import Workers
from clearline_server.process import free_port

KINDS = ["clearline", "vosk", "openai", "deepgram"]


@pytest.fixture(autouse=True)
def no_waiting_or_keys(monkeypatch):
    monkeypatch.setattr("clearline_lab.evaluation.engines.retrying.WAITS", (0, 0))
    for kind in KINDS:
        monkeypatch.delenv(f"{kind.upper()}_API_KEY", raising=False)


@pytest.fixture
def clip(tmp_path):
    write_audio(path := tmp_path / "clip.wav", read_audio(SAMPLE_PATH)[4000:4400])
    return path


@pytest.fixture
def listen():
    """`listen(handler)` gives the address of a WebSocket server."""

    def start(handler, **keywords):
        server = stack.enter_context(serve(handler, "127.0.0.1", 0, **keywords))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"ws://127.0.0.1:{server.socket.getsockname()[1]}"

    with ExitStack() as stack:
        yield start


def run(engines, path=SAMPLE_PATH, text=SAMPLE_TEXT, recordings=1, loss=0):
    corpus = [Utterance(path, tuple(text.split()), str(n)) for n in range(recordings)]
    methods = plan_methods(Options(model="neural"), [], engines)
    return evaluate(corpus, plan_conditions(LinkSettings(loss=loss), [], []), methods, Workers(jobs=1))


def test_each_protocol_against_our_own_server(server):
    urls = {"clearline": "", "vosk": "/vosk?model=neural", "openai": "/v1?model=neural"}
    urls["deepgram"] = "?model=neural"
    evaluation = run([open_engine(f"{kind}={server.http}{path}") for kind, path in urls.items()])
    assert [(r.method, r.decisions) for r in evaluation.results] == [(kind, "R") for kind in urls]


def test_mrcp_is_given_the_grammar_and_the_query_s_headers(start_server):
    start_server("--sip-port", str(port := free_port()))
    engine = f"mrcp=sip:127.0.0.1:{port}?fast=true&Vendor-Specific-Parameters=clearline.model="
    evaluation = run([open_engine(f"{engine}neural")], loss=0.05)
    assert evaluation.results[0].decisions == "R" and evaluation.methods[0].thresholds
    with pytest.raises(ClearlineError, match=r"gave no answer: .*missing"):
        run([open_engine(f"{engine}missing")])


def test_mrcp_that_is_down_is_named(clip):
    with pytest.raises(ClearlineError, match="gave no answer: nothing takes SIP"):
        run([open_engine(f"mrcp=sip:127.0.0.1:{free_port()}")], clip)


def test_the_example_server():
    pytest.importorskip("pocketsphinx")
    example = Path(__file__).parents[2] / "examples/sphinx_server.py"
    with subprocess.Popen([sys.executable, example, "0"], stdout=subprocess.PIPE, text=True) as sphinx:
        try:
            (result,) = run([open_engine(f"vosk={sphinx.stdout.readline()}")]).results
        finally:
            sphinx.kill()
    assert not result.errors and result.word_error.percent < 50


def test_all_hear_the_same_loss_which_is_concealed_for_those_that_cannot_be_told():
    told, hidden = [], []

    class Listener(InProcess):
        def hear(self, audio, options, health):
            told.extend(audio)
            return [[]]

    evaluation = run([Listener(), Function(lambda samples: hidden.append(samples) or "")], loss=0.2)
    (flagged,), (concealed,) = told, hidden
    far = np.convolve(flagged.lost, np.ones(33))[: len(concealed)] == 0
    assert np.array_equal(concealed[far], flagged.samples[far])
    assert concealed[flagged.lost].any() and not flagged.samples[flagged.lost].any()
    marked = np.zeros(len(concealed), bool)
    for start, end in (evaluation.failures[1].marks.lost * 8000).round().astype(int):
        marked[start:end] = True
    assert np.array_equal(marked, flagged.lost)


@pytest.mark.parametrize("kind", KINDS)
def test_an_engine_that_is_down_is_named_with_the_cause(kind, clip):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        engine = f"{kind}=ws://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(ClearlineError, match=f"{engine} gave no answer: .*refused"):
            run([open_engine(engine)], clip, recordings=30)


def test_a_refused_key_is_not_tried_again_or_shown(listen, clip, monkeypatch):
    def refuse(connection, request):
        keys.append(request.headers["Authorization"])
        return connection.respond(401, f"bad {keys[-1]}")

    keys = []
    monkeypatch.setenv("DEEPGRAM_API_KEY", "sesame")
    with pytest.raises(ClearlineError, match=r"HTTP 401; check DEEPGRAM_API_KEY: bad Token \[key\]"):
        run([open_engine(f"deepgram={listen(None, process_request=refuse)}")], clip)
    assert keys == ["Token sesame"]


@pytest.mark.parametrize("kind", ["vosk", "deepgram"])
@pytest.mark.parametrize("reply", [None, "<html>", '{"error": "no model"}'])
def test_hanging_up_or_nonsense_is_not_silence(listen, clip, kind, reply):
    def answer(connection):
        connection.recv(), connection.recv()
        if reply:
            connection.send(reply)

    with pytest.raises(ClearlineError, match="its reply" if reply else "hung up"):
        run([open_engine(f"{kind}={listen(answer)}")], clip)


@pytest.mark.parametrize("kind", ["vosk", "deepgram"])
@pytest.mark.parametrize(
    ("reply", "cause"),
    [("four one", "not a JSON"), ('{"said": "four one"}', "'said'"), ('{"error": "no model"}', "no model")],
)
def test_a_reply_in_another_format_is_described_without_its_words(listen, clip, kind, reply, cause):
    def answer(connection):
        connection.recv(), connection.recv()
        connection.send(reply)

    with pytest.raises(ClearlineError, match=cause) as raised:
        run([open_engine(f"{kind}={listen(answer)}")], clip)
    assert "four" not in raised.value.message


def test_only_deepgram_s_final_results_count(listen, clip):
    def answer(connection):
        next(message for message in connection if isinstance(message, str))
        connection.send('{"type": "SpeechStarted", "channel": [0, 1]}')
        for text, is_final in [("9", False), ("4", True), ("", True), ("1.", True)]:
            channel = {"alternatives": [{"transcript": text, "confidence": 0.5 * bool(text)}]}
            connection.send(json.dumps({"type": "Results", "is_final": is_final, "channel": channel}))

    evaluation = run([open_engine(f"deepgram={listen(answer)}")], clip, "four one")
    assert evaluation.results[0].decisions == "R"
    assert evaluation.methods[0].answer_calibration[0].confidence == 0.25


def test_errors_are_tried_again_and_then_left_out_of_every_rate(clip):
    def flaky(samples):
        if next(tries) in (0, 2, 3, 4):
            raise RuntimeError("out of memory")
        return "1"

    tries = count()
    evaluation = run([Function(flaky)], clip, "one", recordings=3)
    (result,), (method,) = evaluation.results, evaluation.methods
    assert (result.decisions, result.accepted_right.percent, result.deletions) == ("R!R", 100, 0)
    assert (method.retries, method.errors) == (3, {"RuntimeError: out of memory": 1})
    assert "out of memory" in evaluation.warnings[0]


def test_an_engine_that_starts_to_hang_is_given_up_and_the_others_go_on(clip, monkeypatch):
    def hangs(samples):
        if next(tries):
            released.wait()
        engine.timeout = 0.01
        return "1"

    monkeypatch.setattr("clearline_lab.evaluation.engines.retrying.WAITS", ())
    tries, released = count(), threading.Event()
    engine = Function(hangs)
    evaluation = run([engine, Function(lambda samples: "one")], clip, "one", recordings=30)
    released.set()
    assert [result.decisions for result in evaluation.results] == ["R" + "!" * 29, "R" * 30]
    assert list(evaluation.methods[0].errors.values()) == [4, 25]
    assert "given up as down: no answer within 0.01 s" in evaluation.warnings[0]
