"""Pack the bundled dictionary, and train the bundled letter-to-sound model.

    python recipes/lexicon.py cmudict.dict

It prints the errors of a first model on held-out words, then trains on every word.
"""

import sys
from pathlib import Path

from safetensors.numpy import save

from clearline.lexicon.dictionary import DICTIONARY_PATH, dictionary_tensors
from clearline.lexicon.guessing import GUESSER_PATH, Guesser
from clearline_lab.lexicon.entries import read_entries
from clearline_lab.lexicon.train import error_rates, split, train_guesser

if __name__ == "__main__":
    entries = read_entries(Path(sys.argv[1]))
    seen, held_out = split(entries)
    for name, rate in error_rates(Guesser(train_guesser(seen)), held_out).items():
        print(f"{name}: {rate:.1f} % on {len(held_out):,} words")
    DICTIONARY_PATH.write_bytes(save(dictionary_tensors(entries)))
    GUESSER_PATH.write_bytes(save(train_guesser(entries)))
