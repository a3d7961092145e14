"""Whisper in faster-whisper: int8, greedy, English, able to write only digits."""

from pathlib import Path

from clearline.audio.resampling import resample
from clearline.errors import ClearlineError
from clearline.units import RATE, Floats
from clearline_lab.extras import require
from clearline_lab.peers.numerals import digit_tokens, digit_words, most_tokens


class Whisper:
    def __init__(self, converted: Path) -> None:
        """`converted` is a folder written by ct2-transformers-converter."""
        if not (converted / "model.bin").is_file():  # or the library would look for it on the network
            raise ClearlineError("bad-model", f"{converted} does not hold a converted Whisper model")
        model = require("faster_whisper", "peers").WhisperModel
        self._model = model(str(converted), device="cpu", compute_type="int8", cpu_threads=1)
        tokenizer = self._model.hf_tokenizer
        allowed = {
            *digit_tokens(tokenizer.get_vocab(), numerals=True),
            tokenizer.token_to_id("<|endoftext|>"),
        }
        self._suppressed = sorted(set(range(tokenizer.get_vocab_size())) - allowed)

    def __call__(self, samples: Floats) -> list[str]:
        segments, _ = self._model.transcribe(
            resample(samples, RATE, 16000),
            language="en",
            beam_size=1,
            temperature=0.0,
            without_timestamps=True,
            condition_on_previous_text=False,
            suppress_tokens=self._suppressed.copy(),
            max_new_tokens=min(most_tokens(samples), 400),
        )
        return digit_words(" ".join(segment.text for segment in segments))
