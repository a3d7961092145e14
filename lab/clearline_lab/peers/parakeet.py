"""Parakeet CTC as transformers runs it, in bfloat16 where the processor has it, held to a grammar."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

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
        transformers.logging.disable_progress_bar()
        self._processor = transformers.AutoProcessor.from_pretrained(name)
        dtype = "bfloat16" if self._torch.cpu.get_capabilities().get("avx512_bf16") else "float32"
        self._model = transformers.AutoModelForCTC.from_pretrained(name, dtype=dtype)
        self._pieces, self._blank = self._processor.tokenizer.get_vocab(), self._model.config.pad_token_id
        self._spelt = cache(lambda text: Spelt(compile_grammar(text).automaton, self._pieces, self._blank))

    def __call__(
        self, recordings: Sequence[Floats], grammar: str | tuple[str, ...] = DIGIT_LOOP
    ) -> Iterator[list[str]]:
        """Neighbours of one length go through together, which is much faster and needs no padding."""
        for _, alike in groupby(recordings, len):
            for scores in self.scores(list(alike)):
                # A piece that is only a space spells nothing.
                scores[:, self._blank] = scores[:, [self._blank, self._pieces[WORD_START]]].max(axis=1)
                yield self._spelt(grammar).best(scores)

    def scores(self, recordings: Sequence[Floats]) -> Floats:
        wide = [resample(samples, RATE, 16000) for samples in recordings]
        inputs = self._processor(wide, sampling_rate=16000, return_tensors="pt")
        with self._torch.inference_mode():
            logits = self._model(**inputs.to(self._model.dtype)).logits
        scores: Floats = logits.float().log_softmax(-1).numpy()
        return scores
