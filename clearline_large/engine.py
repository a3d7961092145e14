"""Any CTC model that transformers can load, hearing batches of requests."""

import os
from collections.abc import Callable, Sequence

import numpy as np
import psutil
import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from clearline.answer.large.interface import Question, Reply, Request
from clearline.units import RATE, Audio, Doubles
from clearline_large.features import Features, features, is_log_mel
from clearline_large.guessing import reply
from clearline_large.precision import Precision, convert, fastest, layers_of
from clearline_large.tokens import Tokens

# Seconds of audio: that one second of a busy machine can be counted on to hear, and that make a full batch.
_CPU, _GPU = (8.0, 30.0), (200.0, 240.0)


class Engine:
    def __init__(self, name: str, spare_cores: int = 0, precision: Precision | None = None) -> None:
        cores = len(os.sched_getaffinity(0)) if psutil.LINUX else os.cpu_count() or 1
        torch.set_num_threads(max(1, min(psutil.cpu_count(logical=False) or cores, cores - spare_cores)))
        transformers.logging.set_verbosity_error()
        try:
            self._load(name, precision or fastest())
        except AttributeError:
            # Some networks, such as WavLM, reach for a layer's weights, which one in 8 bits does not show.
            if (precision or fastest()) != "int8":
                raise
            self._load(name, "float32")

    def _load(self, name: str, precision: Precision) -> None:
        self._network, report = transformers.AutoModelForCTC.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
        if any("head" in key for key in report["missing_keys"]):
            raise ValueError("it has no trained CTC head")
        processor = transformers.AutoProcessor.from_pretrained(name, trust_remote_code=False)
        self.extractor = processor.feature_extractor
        config = self._network.config
        self.tokens = Tokens.of(processor.tokenizer, config.vocab_size, config.pad_token_id)
        self.precision = precision
        convert(self._network.eval(), self.precision)
        self.speed, self.batch_seconds = _GPU if self.precision == "cuda" else _CPU
        if not is_log_mel(self.extractor):
            self.batch_seconds = 0  # padding changes what many waveform models hear
        noise = np.random.default_rng(0).normal(0, 0.01, RATE).astype(np.float32)
        audio = Audio(noise, np.arange(RATE) < RATE // 10)
        self.hear([Request(audio, 0, True, Question(None, [["zorblat"]], ""))])  # fail now, and load kernels

    def between_layers(self, call: Callable[[], None]) -> None:
        for layer in layers_of(self._network):
            layer.register_forward_pre_hook(lambda *_: call())

    def hear(self, requests: Sequence[Request]) -> list[Reply]:
        heard = [features(self.extractor, request.audio, request.repair) for request in requests]
        each = zip(self.probabilities(heard), heard, requests, strict=True)
        return [reply(self.tokens, found, own.lost, request.question) for found, own, request in each]

    @torch.inference_mode()
    def probabilities(self, heard: Sequence[Features]) -> list[Doubles]:
        """For each, [frames, tokens]."""
        network, lengths = self._network, torch.tensor([len(own.values) for own in heard])
        values = pad_sequence([torch.from_numpy(own.values) for own in heard], batch_first=True)
        inputs = {network.main_input_name: values.to(network.device, network.dtype)}
        if len(heard) > 1:
            inputs["attention_mask"] = (torch.arange(values.shape[1]) < lengths[:, None]).to(network.device)
        found = network(**inputs).logits.cpu().double().softmax(-1).numpy()
        if len(heard) == 1:
            return list(found)
        frames = network._get_subsampling_output_length(lengths).tolist()
        return [own[:count] for own, count in zip(found, frames, strict=True)]
