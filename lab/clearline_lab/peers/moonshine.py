"""Moonshine in ONNX Runtime: greedy, able to write only digit words."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from clearline.audio.resampling import resample
from clearline.units import RATE, Floats
from clearline_lab.extras import require
from clearline_lab.peers.numerals import digit_tokens, digit_words, most_tokens

_PAST = "past_key_values"


class Moonshine:
    def __init__(self, size: str) -> None:
        runtime = require("onnxruntime", "peers")
        fetch = partial(
            require("huggingface_hub", "peers").hf_hub_download, f"onnx-community/moonshine-{size}-ONNX"
        )
        one_thread = runtime.SessionOptions()
        one_thread.intra_op_num_threads = one_thread.inter_op_num_threads = 1
        self._encoder = runtime.InferenceSession(fetch("onnx/encoder_model.onnx"), one_thread)
        self._decoder = runtime.InferenceSession(fetch("onnx/decoder_model_merged.onnx"), one_thread)
        self._tokenizer = require("tokenizers", "peers").Tokenizer.from_file(fetch("tokenizer.json"))
        config = json.loads(Path(fetch("config.json")).read_text())
        self._start, self._end = config["decoder_start_token_id"], config["eos_token_id"]
        self._allowed = [self._end, *digit_tokens(self._tokenizer.get_vocab(), numerals=False)]
        # If it may end or punctuate at once, it often gives up on real speech.
        self._openers = [token for token in self._allowed if digit_words(self._tokenizer.decode([token]))]

    def __call__(self, samples: Floats) -> list[str]:
        (encoded,) = self._encoder.run(None, {"input_values": resample(samples, RATE, 16000)[None]})
        past = {
            port.name: np.zeros((1, port.shape[1], 0, port.shape[3]), np.float32)
            for port in self._decoder.get_inputs()
            if port.name.startswith(_PAST)
        }
        outputs = ["logits", *(name.replace(_PAST, "present") for name in past)]
        tokens = [self._start]
        while tokens[-1] != self._end and len(tokens) <= most_tokens(samples):
            started = len(tokens) > 1
            inputs = {
                "input_ids": [tokens[-1:]],
                "encoder_hidden_states": encoded,
                "use_cache_branch": [started],
            }
            logits, *present = self._decoder.run(outputs, {**inputs, **past})
            choices = self._allowed if started else self._openers
            tokens.append(choices[logits[0, -1, choices].argmax()])
            # The encoder's keys and values are computed on the first step only.
            past |= {k: v for k, v in zip(past, present, strict=True) if not started or ".decoder." in k}
        return digit_words(self._tokenizer.decode(tokens))
