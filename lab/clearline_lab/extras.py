"""Optional dependencies."""

from importlib import import_module
from typing import Any

from clearline.errors import ClearlineError


def require(module: str, extra: str) -> Any:
    """Import a module, or say which of the project's extras provides it."""
    try:
        return import_module(module)
    except ImportError:
        message = (
            f'this needs {module.partition(".")[0]}: in the Clearline checkout, pip install ".[{extra}]"'
        )
        raise ClearlineError("missing-extra", message) from None
