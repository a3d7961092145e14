"""Integer dense layers against floating point."""

import os
import subprocess
import sys

import numpy as np
import pytest

from clearline.acoustic.neural.dense import Dense


@pytest.mark.parametrize("seed", range(30))
def test_any_shape_and_scale_is_within_rounding_and_independent_of_the_batch(seed):
    rng = np.random.default_rng(seed)
    rows, inputs, outputs = rng.integers(0, 120), rng.integers(1, 400), rng.integers(1, 100)
    x = (rng.standard_normal((rows, inputs)) * 10 ** rng.uniform(-4, 4, (rows, 1))).astype(np.float32)
    weight = (rng.standard_normal((outputs, inputs)) * 10 ** rng.uniform(-3, 1, (outputs, 1))).astype("f4")
    bias, rectified = rng.standard_normal(outputs, np.float32), bool(seed % 2)
    layer = Dense(weight, bias, rectified)
    found, expected = layer(x), np.maximum(x.astype(float) @ weight.T + bias, 0 if rectified else -np.inf)
    largest = np.outer(np.linalg.norm(x, axis=1), np.linalg.norm(weight, axis=1))
    assert found.shape == expected.shape
    assert (np.abs(found - expected) <= 1e-4 * largest + 1e-6).all()
    cut = rng.integers(rows + 1)
    np.testing.assert_array_equal(np.concatenate([layer(x[:cut]), layer(x[cut:])]), found)


def test_the_largest_sums_do_not_overflow_and_zeros_give_the_bias():
    weight = np.stack([np.ones(2048), np.eye(2048)[0], np.zeros(2048)]).astype(np.float32)
    x, bias = np.concatenate([weight, -weight]), np.arange(3, dtype=np.float32)
    np.testing.assert_allclose(Dense(weight, bias, False)(x), x @ weight.T + bias, rtol=1e-3, atol=1e-3)


def test_a_processor_without_wide_vectors_gives_the_same(tmp_path):
    program = (
        "import numpy as np; from clearline.acoustic.neural.dense import Dense;"
        "w = np.random.default_rng(0).standard_normal((50, 33), 'f4');"
        "print(abs(Dense(w, w[:, 0], False)(w) - w @ w.T - w[:, 0]).max())"
    )
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert float(subprocess.check_output([sys.executable, "-c", program], env=env)) < 0.005
