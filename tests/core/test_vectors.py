"""Vectors check no bounds, so what would mislead them must be refused before they run."""

from dataclasses import replace

import numpy as np
import pytest
from numba import TypingError

from clearline.acoustic.english.layers import gelu
from clearline.acoustic.loading import bundled_path, open_model
from clearline.acoustic.modelfile import ModelFile

ROWS = np.zeros((32, 32), np.float32)


@pytest.mark.parametrize("x", [ROWS.T, ROWS[:, ::2], ROWS.astype(float), ROWS.astype(np.uint8)])
def test_an_array_of_another_order_or_type_is_refused(x):
    with pytest.raises(TypingError, match="in C order"):
        gelu(x)


def test_a_model_whose_word_scores_come_after_its_phones_is_refused():
    file = ModelFile.read(bundled_path("english"))
    first = {name: value for name, value in file.tensors.items() if name.startswith("words.blocks.0.")}
    more = {name.replace(".0.", f".{block}."): value for name, value in first.items() for block in range(9)}
    with pytest.raises(ValueError, match="further ahead"):
        open_model(replace(file, tensors=more | file.tensors))
