"""Average neural models that were trained on from one model, and calibrate the result.

python recipes/average.py CORPUS OUT MODEL...
"""

import sys
from dataclasses import replace
from pathlib import Path

from clearline.acoustic.modelfile import ModelFile
from clearline_lab.calibration import calibrate
from clearline_lab.corpus import is_held_out, load_noises, read_corpus

corpus, out, *paths = map(Path, sys.argv[1:])
models = [ModelFile.read(path) for path in paths]
tensors = {name: sum(model.tensors[name] for model in models) / len(models) for name in models[0].tensors}
settings = models[0].settings | {"recipe": [model.settings["recipe"] for model in models]}
replace(models[0], settings=settings, tensors=tensors).write(out)
utterances = read_corpus(sorted(corpus.glob("speech/train-*.jsonl")))
if not calibrate(out, [u for u in utterances if is_held_out(u.speaker)], load_noises(corpus / "noise/train")):
    sys.exit("too few held-out speakers to calibrate")
