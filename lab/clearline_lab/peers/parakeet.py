"""Parakeet CTC as transformers runs it, in bfloat16, held to a grammar."""

from functools import cache

import numpy as np

from clearline.audio.resampling import resample
from clearline.grammar import compile_grammar
from clearline.units import RATE, Floats
from clearline_lab.extras import require
from clearline_lab.peers.ctc import WORD_START, Spelt
from clearline_lab.peers.numerals import DIGIT_LOOP


class Parakeet:
    def __init__(self, name: str = "nvidia/parakeet-ctc-0.6b") -> None:
        self._torch, transformers = require("torch", "peers,train"), require("transformers", "peers")
        self._torch.set_num_threads(1)
        self._processor = transformers.AutoProcessor.from_pretrained(name)
        self._model = transformers.AutoModelForCTC.from_pretrained(name, dtype=self._torch.bfloat16)
        self._pieces, self._blank = self._processor.tokenizer.get_vocab(), self._model.config.pad_token_id
        self._spelt = cache(lambda text: Spelt(compile_grammar(text).automaton, self._pieces, self._blank))

    def __call__(self, samples: Floats, grammar: str | tuple[str, ...] = DIGIT_LOOP) -> list[str]:
        scores = self.scores(samples)
        # A piece that is only a space spells nothing.
        scores[:, self._blank] = np.maximum(scores[:, self._blank], scores[:, self._pieces[WORD_START]])
        return self._spelt(grammar).best(scores)

    def scores(self, samples: Floats) -> Floats:
        inputs = self._processor(resample(samples, RATE, 16000), sampling_rate=16000, return_tensors="pt")
        with self._torch.inference_mode():
            logits = self._model(**inputs.to(self._model.dtype)).logits[0]
        scores: Floats = logits.float().log_softmax(-1).numpy()
        return scores
