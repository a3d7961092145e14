"""What evaluation and training cost. They need labels, so they always use copies of the bundled sample."""

import json
import math
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from clearline.audio.files import read_audio
from clearline.options import Options
from clearline.sample import SAMPLE_PATH, SAMPLE_TEXT
from clearline.units import RATE
from clearline_channel import LinkSettings
from clearline_lab.bench.measuring import Cost, Sizes, cost, family_clock
from clearline_lab.classic.recipe import ClassicRecipe
from clearline_lab.corpus import read_corpus
from clearline_lab.evaluation.plan import plan_conditions, plan_methods
from clearline_lab.evaluation.run import evaluate
from clearline_lab.executors import Workers
from clearline_lab.neural.recipe import NeuralRecipe
from clearline_lab.training import train


def lab_costs(sizes: Sizes) -> Iterator[Cost]:
    sample_seconds = len(read_audio(SAMPLE_PATH)) / RATE
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)

        def manifest(seconds: float) -> Path:
            rows = (
                {"audio_filepath": str(SAMPLE_PATH), "text": SAMPLE_TEXT, "speaker": str(number)}
                for number in range(round(seconds / sample_seconds))
            )
            (path := folder / "corpus.jsonl").write_text("\n".join(map(json.dumps, rows)))
            return path

        def evaluating(seconds: float) -> Callable[[], object]:
            conditions = plan_conditions(LinkSettings(loss=0.2, burst=3), [], [])
            corpus = read_corpus([manifest(seconds)])
            return partial(evaluate, corpus, conditions, plan_methods(Options(), []), Workers(jobs=1))

        def training_classic(seconds: float) -> Callable[[], object]:
            recipe = ClassicRecipe(detector_minutes=seconds / 60)
            return partial(train, [manifest(seconds)], folder / "model", recipe, hold_out=False)

        def training_neural(seconds: float) -> Callable[[], object]:
            recipe = NeuralRecipe(
                steps=round(seconds / sample_seconds), batch=1, string_seconds=sample_seconds
            )
            return partial(train, [manifest(seconds)], folder / "model", recipe, hold_out=False)

        short, long = (math.ceil(s / sample_seconds) * sample_seconds for s in (sizes.short, sizes.long))
        sizes = sizes._replace(short=short, long=long)
        yield cost("Evaluate, one condition", evaluating, sizes)
        yield cost("Train classic", training_classic, sizes)
        if find_spec("torch"):
            yield cost("Train neural, one pass in batches of one", training_neural, sizes, family_clock)
