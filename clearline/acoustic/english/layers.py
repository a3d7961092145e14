"""The phone network's kernels. Those that look along time take one stream, and keep its past in rings."""

import numpy as np

from clearline.acoustic.english.shape import HEAD, PAST
from clearline.jit import kernel
from clearline.units import Floats

# Abramowitz and Stegun's 7.1.28 for erf(x / sqrt 2), highest power first. It vectorises; libm's does not.
_ERF = tuple(
    np.float32(a / 2 ** (power / 2))
    for power, a in zip(
        range(6, 0, -1),
        (0.0000430638, 0.0002765672, 0.0001520143, 0.0092705272, 0.0422820123, 0.0705230784),
        strict=True,
    )
)


@kernel
def gelu(x: Floats) -> None:
    flat, (f, e, d, c, b, a) = x.reshape(-1), _ERF
    for i in range(len(flat)):
        size = abs(flat[i])
        z = min(size, np.float32(8))
        p = np.float32(1) + z * (a + z * (b + z * (c + z * (d + z * (e + z * f)))))
        p *= p
        p *= p
        p *= p
        flat[i] = max(flat[i], np.float32(0)) - np.float32(0.5) * size / (p * p)


@kernel
def attend(x: Floats, projected: Floats, age: int, distance: Floats, ring: Floats, heard: Floats) -> None:
    """Attention for the step `ahead` before each row, into `heard`. `x` is delayed in place to match.

    A row of `projected` is a query, a key and a value, and `age` is the first row's step in the stream.
    `ring` keeps each recent step's key and value, then the queries and rows of x that are waiting.
    """
    width, span = x.shape[1], distance.shape[1]
    ahead, weights = span - 1 - PAST, np.empty((len(distance), span), np.float32)
    for t in range(len(x)):
        newest = age + t
        kept, waiting = ring[newest % span], ring[span + newest % (ahead + 1)]
        ready = ring[span + (newest - ahead) % (ahead + 1)]
        own, row, out = projected[t], x[t], heard[t]
        for i in range(2 * width):
            kept[i] = own[np.uint64(width + i)]
        for i in range(width):
            waiting[i], waiting[np.uint64(width + i)] = own[i], row[i]
        for i in range(width):
            row[i], out[i] = ready[np.uint64(width + i)], 0
        oldest = max(0, span - 1 - newest)
        if newest < ahead:
            continue
        for k in range(oldest, span):
            slot = (newest + 1 + k) % span
            for head in range(len(distance)):
                total, at = np.float32(0), np.uint64(head * HEAD)
                for i in range(HEAD):
                    total += ready[at + np.uint64(i)] * ring[slot, at + np.uint64(i)]
                weights[head, k] = total * np.float32(HEAD**-0.5) + distance[head, k]
        for head in range(len(distance)):
            most, total = np.float32(-np.inf), np.float32(0)
            for k in range(oldest, span):
                most = max(most, weights[head, k])
            for k in range(oldest, span):
                weights[head, k] = np.exp(max(weights[head, k] - most, np.float32(-30)))
                total += weights[head, k]
            for k in range(oldest, span):
                weights[head, k] /= total
        for k in range(oldest, span):
            slot = (newest + 1 + k) % span
            for head in range(len(distance)):
                weight, at = weights[head, k], np.uint64(head * HEAD)
                for i in range(HEAD):
                    out[at + np.uint64(i)] += weight * ring[slot, np.uint64(width) + at + np.uint64(i)]


@kernel
def mix(y: Floats, age: int, taps: Floats, scale: Floats, shift: Floats, ring: Floats) -> None:
    """Scale and shift each normalised row, then add its convolution over time, in place."""
    for t in range(max(0, -age), len(y)):
        row, newest = y[t], ring[(age + t) % len(taps)]
        for i in range(len(row)):
            newest[i] = row[i] * scale[i] + shift[i]
        for i in range(len(row)):
            row[i] = newest[i]
        for by in range(len(taps)):
            past, tap = ring[(age + t - by) % len(taps)], taps[by]
            for i in range(len(row)):
                row[i] += tap[i] * past[i]


@kernel
def patches(x: Floats, stride: int, past: Floats, out: Floats) -> None:
    """Each row of `out` is three neighbouring rows of x, which `past` comes before."""
    width = x.shape[1]
    for t in range(len(out)):
        for k in range(3):
            at = t * stride + k - len(past)
            source, target = x[at] if at >= 0 else past[at], out[t, k * width :]
            for i in range(width):
                target[i] = source[i]
    if len(x):
        past[:] = x[-len(past) :]
