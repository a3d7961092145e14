"""A large CTC model in a process of its own. Only that process imports PyTorch and transformers."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike, fspath

from clearline.answer.large.interface import using
from clearline_large.pool import Pool, PoolClient


@contextmanager
def large_model(name: str | PathLike[str]) -> Iterator[None]:
    """Load a model from the hub or a folder. All recognition in the block has it behind it."""
    with Pool(fspath(name)) as pool, using(PoolClient(pool.address)):
        yield
