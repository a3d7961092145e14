"""One cache, bounded in bytes, for grammars and all that is built from them. Any thread may use it."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, cast

from cachetools import LRUCache, cached

from clearline.collector import no_collection

CACHE_BYTES = 128 << 20
_cache: LRUCache[Hashable, tuple[Any, int]] = LRUCache(CACHE_BYTES, lambda entry: min(entry[1], CACHE_BYTES))
_condition = threading.Condition()


def remembered[T](key: Hashable, build: Callable[[], tuple[T, int]]) -> T:
    """`build` gives a thing and about its size in bytes. Threads that want one key wait for one build."""
    return cast(T, _entry(key, build)[0])


def recalled(key: Hashable) -> Any:
    """What is remembered, or None. It never waits for a build."""
    with _condition:
        return _cache.get(key, (None,))[0]


@cached(_cache, key=lambda key, _: key, condition=_condition)
def _entry(_: Hashable, build: Callable[[], tuple[Any, int]]) -> tuple[Any, int]:
    with no_collection():
        return build()
