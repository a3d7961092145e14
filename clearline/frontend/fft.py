"""Power spectra of many 256-sample frames at once, one frame to each SIMD lane.

Fused with the framing around it, this takes a fraction of the time of a library FFT of such short frames.
"""

from functools import cache

import numpy as np

from clearline.jit import kernel
from clearline.units import Floats, Ints

LANES = 64


@cache
def fft_plan() -> tuple[Ints, Floats]:
    """The bit-reversed order of 128 points, and the cosine and sine of -2 pi k / 256."""
    order = np.array([int(f"{i:07b}"[::-1], 2) for i in range(128)], np.int32)
    angles = -2 * np.pi * np.arange(129) / 256
    return order, np.stack([np.cos(angles), np.sin(angles)]).astype(np.float32)


@kernel
def power_spectra(block: Floats, order: Ints, twiddles: Floats, work: Floats, out: Floats) -> None:
    """|FFT|^2 of each column of `block` [256, lanes] into `out` [129, lanes]; `work` is [2, 128, lanes]."""
    lanes, re, im = block.shape[1], work[0], work[1]
    # Even and odd samples are the real and imaginary parts of a 128-point transform Z.
    for i in range(0, 128, 2):
        a, b = 2 * order[i], 2 * order[i + 1]
        for part in range(2):
            p, q, low, high = block[a + part], block[b + part], work[part, i], work[part, i + 1]
            for n in range(lanes):
                low[n], high[n] = p[n] + q[n], p[n] - q[n]
    half = 2
    while half < 128:
        for j in range(half):
            c, s = twiddles[0, j * 128 // half], twiddles[1, j * 128 // half]
            for i in range(j, 128, 2 * half):
                ar, ai, br, bi = re[i], im[i], re[i + half], im[i + half]
                for n in range(lanes):
                    tr, ti, ur, ui = c * br[n] - s * bi[n], c * bi[n] + s * br[n], ar[n], ai[n]
                    ar[n], ai[n], br[n], bi[n] = ur + tr, ui + ti, ur - tr, ui - ti
        half *= 2
    # 2 X[k] = (Z[k] + Z*[128 - k]) - i w^k (Z[k] - Z*[128 - k])
    for k in range(129):
        c, s, power = twiddles[0, k], twiddles[1, k], out[k]
        ar, ai, br, bi = re[k % 128], im[k % 128], re[(128 - k) % 128], im[(128 - k) % 128]
        for n in range(lanes):
            odd_r, odd_i = ai[n] + bi[n], br[n] - ar[n]
            xr, xi = ar[n] + br[n] + c * odd_r - s * odd_i, ai[n] - bi[n] + c * odd_i + s * odd_r
            power[n] = np.float32(0.25) * (xr * xr + xi * xi)
