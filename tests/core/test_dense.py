"""Integer dense layers against floating point."""

import os
import platform
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features

from clearline.acoustic.dense import Dense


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


@pytest.mark.parametrize("seed", range(20))
def test_8_bits_keep_a_files_weights_and_round_each_input_by_half_a_step(seed):
    rng = np.random.default_rng(seed)
    rows, inputs, outputs = rng.integers(0, 220), rng.integers(1, 1600), rng.integers(1, 100)
    whole = rng.integers(-64, 65, (outputs, inputs))
    whole[:, :6], whole[:, 0] = 0, 127
    weight, bias = (
        (whole * rng.uniform(1e-3, 1, (outputs, 1))).astype("f4"),
        rng.standard_normal(outputs, "f4"),
    )
    # Rows that are already 127 steps wide lose nothing, wherever their zero lies.
    steps = rng.integers(0, 128, (rows, inputs + 2))
    steps[:, :2] = 0, 127
    x = ((steps - rng.integers(0, 128, (rows, 1))) * 10 ** rng.uniform(-3, 3, (rows, 1))).astype("f4")
    weight = np.pad(weight, ((0, 0), (2, 0)))
    layer, step = Dense(weight, bias, False, 8), np.ptp(x, axis=1, keepdims=True) / 127
    nudged = x + step * np.pad(rng.uniform(-0.4, 0.4, (rows, inputs)), ((0, 0), (2, 0))).astype("f4")
    nudged = np.clip(nudged, x[:, :1], x[:, 1:2])
    found, largest = layer(nudged), np.outer(np.linalg.norm(x, axis=1), np.linalg.norm(weight, axis=1))
    assert (np.abs(found - (x.astype(float) @ weight.T + bias)) <= 1e-5 * largest + 1e-6).all()
    cut = rng.integers(rows + 1)
    np.testing.assert_array_equal(np.concatenate([layer(nudged[:cut]), layer(nudged[cut:])]), found)


def test_8_bit_weights_that_could_overflow_take_a_coarser_step():
    signs = np.array(list(product((-1, 0, 1), repeat=8)), np.float32)
    x = np.array(list(product((0, 1), repeat=8)), np.float32)
    np.testing.assert_allclose(Dense(signs, signs[:, 0] * 0, False, 8)(x), x @ signs.T, atol=0.03)


PROGRAM = """
import sys, numpy as np
from clearline.acoustic.dense import Dense
w = np.random.default_rng(0).standard_normal((50, 333), "f4")
w[:2] = [[1], [-1]]  # the largest products
np.save(sys.argv[1], [Dense(w, w[:, 0], False, bits)(w) for bits in (8, 16)])
"""


@pytest.mark.parametrize(("name", "features"), [("generic", ""), ("x86-64-v3", "+avx2,+fma")])
def test_other_processors_give_the_same(tmp_path, monkeypatch, name, features):
    if features and (platform.machine() != "x86_64" or "+avx2" not in get_host_cpu_features()):
        pytest.skip("needs AVX2")
    env = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", PROGRAM, tmp_path / "theirs"], env=os.environ | env, check=True)
    monkeypatch.setattr(sys, "argv", ["", tmp_path / "ours"])
    exec(PROGRAM, {})
    ours, theirs = np.load(tmp_path / "ours.npy"), np.load(tmp_path / "theirs.npy")
    np.testing.assert_allclose(theirs[0], ours[0], rtol=1e-6, atol=1e-5)
    np.testing.assert_allclose(theirs[1], ours[1], atol=0.01)
