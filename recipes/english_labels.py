"""Model-label a manifest with Parakeet, and keep the clips that it is sure of.

python recipes/english_labels.py UNLABELLED.jsonl OUT.jsonl
"""

import json
import re
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCTC, AutoProcessor

from clearline.audio.files import read_audio
from clearline.audio.resampling import resample
from clearline.units import RATE

NAME = "nvidia/parakeet-ctc-0.6b"
DOUBT = 0.25  # nats a word piece
BATCH = 32


@torch.inference_mode()
def main(source: Path, manifest: Path) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    processor = AutoProcessor.from_pretrained(NAME)
    model = AutoModelForCTC.from_pretrained(NAME, dtype=torch.bfloat16).to(device)
    rows = sorted(map(json.loads, source.read_text().splitlines()), key=lambda row: row["duration"])
    with manifest.open("w") as out:
        for batch in (rows[at : at + BATCH] for at in range(0, len(rows), BATCH)):
            audio = [
                resample(read_audio(source.parent / row["audio_filepath"]), RATE, 16000) for row in batch
            ]
            inputs = processor(audio, sampling_rate=16000, return_tensors="pt").to(device, model.dtype)
            best, pieces = model(**inputs).logits.float().log_softmax(-1).max(-1)
            for row, own, chosen, frames in zip(
                batch, best, pieces, inputs.attention_mask.sum(1), strict=True
            ):
                steps = -(-int(frames) // model.config.encoder_config.subsampling_factor)
                count = (chosen[:steps].unique_consecutive() != model.config.pad_token_id).sum()
                text = processor.decode(chosen[:steps])
                if -own[:steps].sum() < DOUBT * count and re.fullmatch(r"[a-z']+( [a-z']+)+", text):
                    print(json.dumps(row | {"text": text}), file=out)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
