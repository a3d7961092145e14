"""Compiled kernels that keep their type annotations."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")
# Everything in `fastmath` but the promise of no infinities, which scores of -inf would break.
_REORDERING = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, cache on disk, and run without the GIL."""
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_REORDERING)
    return cast(Callable[P, R], compiler(function))
