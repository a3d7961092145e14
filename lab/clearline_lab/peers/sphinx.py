"""PocketSphinx held to a grammar, streaming in 20 ms packets."""

from math import exp
from pathlib import Path
from typing import Any

import numpy as np

from clearline.audio.resampling import resample
from clearline.codecs.pcm import to_int16
from clearline.errors import ClearlineError
from clearline.grammar import GARBAGE, compile_grammar
from clearline.lexicon import pronounce
from clearline.units import RATE, Floats
from clearline_lab.extras import require
from clearline_lab.peers.numerals import DIGIT_LOOP

_PACKETS_A_SECOND = 50
_FRAMES_A_PACKET = 2
_LIBRARY_PRIOR = 500  # frames of evidence that PocketSphinx credits to a mean that it is given
# Cepstral means and penalties that suit AN4's training digits.
_TIDIGITS_MEAN = (40.8, -0.4, -0.5, -1.2, -1.6, -1.0, -0.7, -0.5, -0.4, -0.3, -0.3, -0.4, -0.3)
_GENERAL_MEAN = (38.1, 27.9, -33.1, 37.4, -20.9, 0.4, 9.7, -24.5, 20.1, -15.4, 0.2, 7.5, -13.8)


class PocketSphinx:
    """With the 8 kHz TIDIGITS model from PocketSphinx's sources if given, else the bundled en-us model."""

    def __init__(self, tidigits: Path | None = None) -> None:
        settings: dict[str, Any]
        if tidigits:
            self.name, self._rate, self._mean, self._prior = "PocketSphinx tidigits", RATE, _TIDIGITS_MEAN, 30
            settings = {"hmm": str(tidigits / "hmm"), "dict": str(tidigits / "lm/tidigits.dic"), "wip": 1e-2}
        else:
            self.name, self._rate, self._mean, self._prior = "PocketSphinx en-us", 16000, _GENERAL_MEAN, 100
            settings = {"wip": 1e-4, "silprob": 0.3}
        settings |= {"beam": 1e-80, "pbeam": 1e-80, "wbeam": 1e-60, "bestpath": False, "seed": 1}
        decoder = require("pocketsphinx", "peers").Decoder
        try:
            self._decoder = decoder(lm=None, samprate=self._rate, loglevel="FATAL", **settings)
        except RuntimeError:
            raise ClearlineError("bad-model", f"{tidigits} does not hold hmm/ and lm/tidigits.dic") from None
        self._decoder.add_jsgf_string("digits", DIGIT_LOOP)
        self._searches: dict[str | tuple[str, ...], str] = {DIGIT_LOOP: "digits"}

    def __call__(self, samples: Floats, grammar: str | tuple[str, ...] = DIGIT_LOOP) -> list[str]:
        self._decoder.activate_search(self._searches.get(grammar) or self._add(grammar))
        pcm = to_int16(resample(samples, RATE, self._rate))
        decoder, size, mean = self._decoder, self._rate // _PACKETS_A_SECOND, np.array(self._mean)
        decoder.reinit_feat()
        decoder.set_cmn(",".join(map(str, mean)))
        decoder.start_utt()
        for count, start in enumerate(range(0, len(pcm), size), 1):
            decoder.process_raw(pcm[start : start + size].tobytes())
            # Left alone, the cepstral mean adapts too slowly for a three-second answer.
            change = np.array(decoder.get_cmn(True).split(","), float) - mean
            evidence = min(self._prior + count * _FRAMES_A_PACKET, _LIBRARY_PRIOR)
            mean += change * (_LIBRARY_PRIOR + _FRAMES_A_PACKET) / evidence
            decoder.set_cmn(",".join(f"{value:.5f}" for value in mean))
        decoder.end_utt()
        return str(best.hypstr).split() if (best := decoder.hyp()) else []

    def _add(self, grammar: str | tuple[str, ...]) -> str:
        """The grammar's automaton as a search. Words that its dictionary lacks get our pronunciations."""
        decoder, automaton = self._decoder, compile_grammar(grammar).automaton.merged()
        unknown = [word for word in automaton.words if word != GARBAGE and not decoder.lookup_word(word)]
        for word, ways in zip(unknown, pronounce(unknown), strict=True):
            decoder.add_word(word, " ".join(ways[0]).replace("AX", "AH"), update=False)
        name, end = str(len(self._searches)), len(automaton.final)
        moves: list[tuple[object, ...]] = [
            (source, target, exp(-cost), word)
            for source, word, target, cost in automaton.arcs()
            if word != GARBAGE
        ]
        moves += [(node, end, exp(-cost)) for node, cost in enumerate(automaton.final) if cost < np.inf]
        decoder.add_fsg(name, decoder.create_fsg(name, 0, end, moves))
        return self._searches.setdefault(grammar, name)
