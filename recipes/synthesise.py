"""Synthesise run-together digit strings, hesitations and other speech for training.

    python recipes/synthesise.py OUT_FOLDER

Needs piper-tts, huggingface_hub, soundfile and Debian's flite. Writes OUT_FOLDER/synthesised.jsonl.
"""

import io
import json
import random
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from piper.config import PiperConfig

RATE = 8000
DIGITS = "zero one two three four five six seven eight nine oh oh".split()
HESITATIONS = ["um", "umm", "erm", "hmm"]
OTHER = (
    "hello what sorry please wait hold operator agent help again card number pin my is it the "
    "account balance thanks okay maybe cancel repeat moment just a can you hear me speak someone "
    "think where wallet phone call back later morning really never mind right sure well let see"
).split()
PIPER = {"en_US/ljspeech/medium/en_US-ljspeech-medium": 450, "en_US/john/medium/en_US-john-medium": 550}
FLITE = {"awb": 150, "rms": 150, "slt": 150, "kal16": 100}
Voice = Callable[[str, float], tuple[np.ndarray, int]]


def piper_voice(name: str) -> Voice:
    fetch = partial(hf_hub_download, "rhasspy/piper-voices")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    config = PiperConfig.from_dict(json.loads(Path(fetch(f"en/{name}.onnx.json")).read_text()))
    voice = PiperVoice(onnxruntime.InferenceSession(fetch(f"en/{name}.onnx"), options), config)

    def say(text: str, stretch: float) -> tuple[np.ndarray, int]:
        chunks = voice.synthesize(text, SynthesisConfig(length_scale=stretch))
        return np.concatenate([chunk.audio_float_array for chunk in chunks]), config.sample_rate

    return say


def flite_voice(name: str) -> Voice:
    def say(text: str, stretch: float) -> tuple[np.ndarray, int]:
        command = ["flite", "-voice", name, "--setf", f"duration_stretch={stretch}", "-t", text]
        wav = subprocess.run([*command, "-o", "/dev/stdout"], capture_output=True, check=True).stdout
        return soundfile.read(io.BytesIO(wav), dtype="float32")

    return say


def prompt(rng: random.Random) -> tuple[str, str]:
    """What to say, and its label."""
    kind = rng.random()
    if kind < 0.05:
        return rng.choice(HESITATIONS), "<noise>"
    if kind < 0.2:
        text = " ".join(rng.choices(OTHER, k=rng.randint(1, 4)))
        return text, text
    words = [rng.choice(DIGITS)]
    for _ in range(rng.randint(2, 6)):
        words.append(words[-1] if rng.random() < 0.15 else rng.choice(DIGITS))
    return " ".join(words), " ".join(words)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rng = random.Random(1)
    voices = [(Path(name).name, piper_voice(name), count) for name, count in PIPER.items()]
    voices += [(name, flite_voice(name), count) for name, count in FLITE.items()]
    with (folder / "synthesised.jsonl").open("w", buffering=1) as manifest:
        for speaker, say, count in voices:
            for index in range(count):
                spoken, label = prompt(rng)
                samples, rate = say(spoken + rng.choice(".,?"), rng.uniform(0.75, 1.25))
                file = f"{speaker}-{index}.flac"
                soundfile.write(folder / file, 0.7 * soxr.resample(samples, rate, RATE), RATE)
                row = {"audio_filepath": file, "text": label, "speaker": f"synthesised-{speaker}"}
                print(json.dumps(row), file=manifest)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
