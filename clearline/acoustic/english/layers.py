"""The phone network's kernels.

Those that look along time take a table of streams, whose rows of x lie end to end. Each line holds a stream's
first row, the row after its last, its first row's step in the stream, and the address of its memory. `at`
says how many bytes into that memory the kernel's own part starts.
"""

import numpy as np
from numba import carray
from numpy.typing import NDArray

from clearline.acoustic.english.shape import HEAD, PAST, TAPS
from clearline.acoustic.neural.network import NORM_EPSILON
from clearline.jit import kernel
from clearline.units import Floats
from clearline.vectors import LANES, floats_at, largest, load, maximum, minimum, spread, store, total

Streams = NDArray[np.int64]
UNSEEN = -1e30  # the log odds of a step that attention may not see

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
    f, e, d, c, b, a = _ERF
    for row in range(x.shape[0]):
        for i in range(0, x.shape[1], LANES):
            some = load(x, (row, i))
            size = maximum(some, 0 - some)
            z = minimum(size, 8)
            p = 1 + z * (a + z * (b + z * (c + z * (d + z * (e + z * f)))))
            p *= p
            p *= p
            p *= p
            store(x, (row, i), maximum(some, 0) - 0.5 * size / (p * p))


@kernel
def add_and_normalise(x: Floats, change: Floats, scale: Floats) -> None:
    """Add `change` to x, and replace it by x's rows at zero mean and unit variance, times `scale`."""
    width = x.shape[1]
    for row in range(x.shape[0]):
        sums = squares = spread(0)
        for i in range(0, width, LANES):
            some = load(x, (row, i)) + load(change, (row, i))
            store(x, (row, i), some)
            sums += some
        mean = total(sums) / width
        for i in range(0, width, LANES):
            some = load(x, (row, i)) - mean
            squares += some * some
        gain = 1 / np.sqrt(total(squares) / width + NORM_EPSILON)
        for i in range(0, width, LANES):
            store(change, (row, i), (load(x, (row, i)) - mean) * gain * load(scale, (i,)))


@kernel
def attend(
    x: Floats,
    projected: Floats,
    streams: Streams,
    at: int,
    delay: int,
    ahead: int,
    distance: Floats,
    heard: Floats,
) -> None:
    """Attention for the step `ahead` before each row, into `heard`. `x` is delayed in place to match.

    A row of `projected` is a query, a key and a value, and comes `delay` steps late. Each head's ring keeps
    the recent steps' keys and values, then the queries and parts of x that are waiting.
    """
    heads, width, span = distance.shape[0], x.shape[1], PAST + 1 + ahead
    odds = np.empty((1, distance.shape[1]), np.float32)
    for stream in range(streams.shape[0]):
        first, end, age = streams[stream, 0], streams[stream, 1], streams[stream, 2] - delay
        ring = carray(floats_at(streams[stream, 3] + at), (heads, span + ahead + 1, 2 * HEAD))
        for head in range(heads):
            own = head * HEAD
            for t in range(first, end):
                newest = age + t - first
                kept, waiting, ready = (
                    newest % span,
                    span + newest % (ahead + 1),
                    span + (newest + 1) % (ahead + 1),
                )
                for i in range(0, HEAD, LANES):
                    store(ring, (head, kept, i), load(projected, (t, width + own + i)))
                    store(ring, (head, kept, HEAD + i), load(projected, (t, 2 * width + own + i)))
                    store(ring, (head, waiting, i), load(projected, (t, own + i)) * HEAD**-0.5)
                    store(ring, (head, waiting, HEAD + i), load(x, (t, own + i)))
                    store(x, (t, own + i), load(ring, (head, ready, HEAD + i)))
                for k in range(0, odds.shape[1], LANES):
                    store(odds, (0, k), spread(UNSEEN))
                # A head is four vectors, which stay in registers.
                a, b = load(ring, (head, ready, 0)), load(ring, (head, ready, LANES))
                c, d = load(ring, (head, ready, 2 * LANES)), load(ring, (head, ready, 3 * LANES))
                oldest = max(0, span - 1 - newest) if newest >= ahead else span
                for k in range(oldest, span):
                    slot = kept + 1 + k - (span if kept + 1 + k >= span else 0)
                    some = a * load(ring, (head, slot, 0)) + b * load(ring, (head, slot, LANES))
                    some += c * load(ring, (head, slot, 2 * LANES)) + d * load(ring, (head, slot, 3 * LANES))
                    odds[0, k] = total(some)
                most, sums = spread(UNSEEN), spread(0)
                for k in range(0, odds.shape[1], LANES):
                    most = maximum(most, load(odds, (0, k)) + load(distance, (head, k)))
                for k in range(0, odds.shape[1], LANES):
                    # exp(z) is exp(z / 32) ** 32, and a short series gives that.
                    z = maximum(load(odds, (0, k)) + load(distance, (head, k)) - largest(most), -24) * (
                        1 / 32
                    )
                    some = 1 + z * (
                        1 + z * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z * (1 / 120 + z * (1 / 720)))))
                    )
                    for _ in range(5):
                        some *= some
                    store(odds, (0, k), some)
                    sums += some
                a = b = c = d = spread(0)
                for k in range(oldest, span):
                    slot, weight = kept + 1 + k - (span if kept + 1 + k >= span else 0), odds[0, k]
                    a += weight * load(ring, (head, slot, HEAD))
                    b += weight * load(ring, (head, slot, HEAD + LANES))
                    c += weight * load(ring, (head, slot, HEAD + 2 * LANES))
                    d += weight * load(ring, (head, slot, HEAD + 3 * LANES))
                share = 1 / total(sums)
                store(heard, (t, own), a * share)
                store(heard, (t, own + LANES), b * share)
                store(heard, (t, own + 2 * LANES), c * share)
                store(heard, (t, own + 3 * LANES), d * share)


@kernel
def mix(y: Floats, streams: Streams, at: int, delay: int, taps: Floats, shift: Floats) -> None:
    """Shift each row, then add its convolution over time, in place. The rows come `delay` steps late."""
    for stream in range(streams.shape[0]):
        past = carray(floats_at(streams[stream, 3] + at), (TAPS - 1, y.shape[1]))  # newest first
        for t in range(streams[stream, 0] + max(0, delay - streams[stream, 2]), streams[stream, 1]):
            for i in range(0, y.shape[1], LANES):
                newer = load(y, (t, i)) + load(shift, (i,))
                mixed = newer + newer * load(taps, (0, i))
                for by in range(1, TAPS):
                    older = load(past, (by - 1, i))
                    store(past, (by - 1, i), newer)
                    mixed += older * load(taps, (by, i))
                    newer = older
                store(y, (t, i), mixed)


@kernel
def patches(x: Floats, streams: Streams, at: int, rows_a_step: int, stride: int, out: Floats) -> None:
    """Each row of `out` is three neighbouring rows of x, which has `rows_a_step`."""
    width, kept = x.shape[1], 3 - stride
    for stream in range(streams.shape[0]):
        first, end = rows_a_step * streams[stream, 0], rows_a_step * streams[stream, 1]
        past = carray(floats_at(streams[stream, 3] + at), (kept, width))
        for t in range(first // stride, end // stride):
            for k in range(3):
                row = t * stride + k - kept
                for i in range(0, width, LANES):
                    some = load(x, (row, i)) if row >= first else load(past, (row - first + kept, i))
                    store(out, (t, k * width + i), some)
        for k in range(kept):
            for i in range(0, width, LANES):
                store(past, (k, i), load(x, (end - kept + k, i)))
