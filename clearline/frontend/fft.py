"""Power spectra of many 256-sample frames at once, one frame to each SIMD lane.

Fused with the framing around it, this takes a fraction of the time of a library FFT of such short frames.
"""

from functools import cache

import numpy as np

from clearline.jit import kernel
from clearline.units import Floats, Ints
from clearline.vectors import load, store


@cache
def fft_plan() -> tuple[Ints, Floats]:
    """The bit-reversed order of 128 points, and the cosine and sine of -2 pi k / 256."""
    order = np.array([int(f"{i:07b}"[::-1], 2) for i in range(128)], np.int32)
    angles = -2 * np.pi * np.arange(129) / 256
    return order, np.stack([np.cos(angles), np.sin(angles)]).astype(np.float32)


@kernel
def power_spectra(block: Floats, order: Ints, twiddles: Floats, work: Floats, out: Floats) -> None:
    """|FFT|^2 of each column of `block` [256, LANES] into `out` [129, LANES]; `work` is [128, 2, LANES]."""
    # Even and odd samples are the real and imaginary parts of a 128-point transform Z.
    for i in range(0, 128, 2):
        for part in range(2):
            p, q = load(block, (2 * order[i] + part, 0)), load(block, (2 * order[i + 1] + part, 0))
            store(work, (i, part, 0), p + q)
            store(work, (i + 1, part, 0), p - q)
    half = 2
    while half < 128:
        for first in range(0, 128, 2 * half):
            for j in range(half):
                i, c, s = first + j, twiddles[0, j * (128 // half)], twiddles[1, j * (128 // half)]
                ar, ai = load(work, (i, 0, 0)), load(work, (i, 1, 0))
                br, bi = load(work, (i + half, 0, 0)), load(work, (i + half, 1, 0))
                tr, ti = c * br - s * bi, c * bi + s * br
                store(work, (i, 0, 0), ar + tr)
                store(work, (i, 1, 0), ai + ti)
                store(work, (i + half, 0, 0), ar - tr)
                store(work, (i + half, 1, 0), ai - ti)
        half *= 2
    # 2 X[k] = (Z[k] + Z*[128 - k]) - i w^k (Z[k] - Z*[128 - k])
    for k in range(129):
        c, s = twiddles[0, k], twiddles[1, k]
        ar, ai = load(work, (k & 127, 0, 0)), load(work, (k & 127, 1, 0))
        br, bi = load(work, (-k & 127, 0, 0)), load(work, (-k & 127, 1, 0))
        odd_r, odd_i = ai + bi, br - ar
        xr, xi = ar + br + c * odd_r - s * odd_i, ai - bi + c * odd_i + s * odd_r
        store(out, (k, 0), 0.25 * (xr * xr + xi * xi))
