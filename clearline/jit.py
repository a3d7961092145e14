"""Compiled kernels that keep their type annotations."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core import caching, codegen, compiler_lock, registry

from clearline.collector import no_collection

# Everything in `fastmath` but the promise of no infinities, which scores of -inf would break.
_REORDERING = {"reassoc", "contract", "arcp", "nsz", "afn"}
_SETTINGS = {"nogil": True, "error_model": "numpy", "fastmath": _REORDERING}


def kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, cache on disk where that is possible, and run without the GIL."""
    return cast(Callable[P, R], _Kernel(function))


class _Kernel(registry.CPUDispatcher):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        options = _SETTINGS | {"no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options | {"nopython": True})
        self._cache = _Cache(function)
        # Other kernels build this one in, without the way in from Python that is much of a small one's code.
        self._part = numba.njit(**options, no_cpython_wrapper=True)(function)

    @property
    def _numba_type_(self) -> Any:
        return self._part._numba_type_

    def compile(self, signature: Any) -> Any:
        generator = self.targetctx.codegen()
        with compiler_lock.global_compiler_lock, no_collection():
            usual, generator._library_class = generator._library_class, _Library
            try:
                return super().compile(signature)
            finally:
                generator._library_class = usual


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """numba optimises and assembles each function that a kernel calls, and again within each of its callers.

    Only a kernel with a way in from Python is ever run, so the work is done just once, there.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:  # setting the passes up takes longer than running them
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        if not self._environments_of_a_part():
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if not (names := self._environments_of_a_part()):
            super()._finalize_final_module()
            return
        # numba stores a pointer in each, so they alone must exist.
        stub = "".join(f'@"{name}" = common global ptr null\n' for name in names)
        self._codegen._add_module(llvm.parse_assembly(stub))
        self._finalized = True

    def _environments_of_a_part(self) -> list[str]:
        if any(function.name.startswith("_ZN7cpython") for function in self._final_module.functions):
            return []
        return [one.name for one in self._final_module.global_variables if "NumbaEnv" in one.name]


def _read_only(locator: type) -> type:
    return type(locator.__name__, (locator,), {"ensure_cache_path": lambda self: None})


class _Places(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """With nowhere to write, the kernels that were cached at installation are still read."""

    _locator_classes = (
        *caching.CompileResultCacheImpl._locator_classes,
        _read_only(caching.UserProvidedCacheLocator),
        _read_only(caching.InTreeCacheLocator),
    )


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """numba watches a kernel's own file alone, yet builds in other files' kernels and constants."""

    _impl_class = _Places

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, str]:
        package = self._py_func.__module__.partition(".")[0]
        recipe = "\n".join(_describe((_SETTINGS, self._py_func), package, set()))
        return super()._index_key(sig, codegen), sha256(recipe.encode()).hexdigest()

    def _guard_against_spurious_io_errors(self) -> suppress:
        return suppress(OSError)  # a read-only or full disk costs only time


def _describe(value: Any, package: str, seen: set[int]) -> Iterator[str]:
    """All that compiling would take from a value, in the same words in every process."""
    if callable(value):
        value = inspect.unwrap(value)
    parts: list[Any] = []
    if isinstance(value, FunctionType):
        if id(value) not in seen and value.__module__.partition(".")[0] == package:
            seen.add(id(value))
            parts = [value.__code__, value.__defaults__, *_globals_used(value, package)]
    elif isinstance(value, CodeType):
        parts = [value.co_code, value.co_names, value.co_consts]
    elif isinstance(value, tuple | dict):
        parts = list(value.items() if isinstance(value, dict) else value)
    elif isinstance(value, set | frozenset):
        parts = sorted(map(repr, value))
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, type):
        yield f"{value.__name__} {getattr(value, '_fields', '')}"
    elif isinstance(value, int | float | complex | str | bytes | np.generic):
        yield repr(value)
    for part in parts:
        yield from _describe(part, package, seen)


def _globals_used(function: FunctionType, package: str) -> list[Any]:
    names = sorted(set(_names(function.__code__)))
    used = [function.__globals__.get(name) for name in names]
    modules = [m for m in used if isinstance(m, ModuleType) and m.__name__.partition(".")[0] == package]
    return used + [getattr(module, name, None) for module in modules for name in names]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
