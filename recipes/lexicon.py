"""Pack the bundled dictionary: python recipes/lexicon.py cmudict.dict"""

import sys
from pathlib import Path

from safetensors.numpy import save

from clearline.lexicon.dictionary import DICTIONARY_PATH, dictionary_tensors
from clearline_lab.lexicon.entries import read_entries

if __name__ == "__main__":
    DICTIONARY_PATH.write_bytes(save(dictionary_tensors(read_entries(Path(sys.argv[1])))))
