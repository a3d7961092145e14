"""Finding and opening acoustic models."""

from functools import lru_cache
from importlib import import_module
from pathlib import Path

import numpy as np

from clearline.acoustic.interface import AcousticModel
from clearline.acoustic.modelfile import ModelFile
from clearline.errors import ClearlineError

BUNDLED = ("english", "neural", "classic")
_FOLDER = Path(__file__).parent.parent / "models"


def bundled_path(name: str) -> Path:
    return _FOLDER / f"{name}.safetensors"


def load_model(name: str | Path) -> AcousticModel:
    """A bundled model by name, or a model file. A server must not pass it a client's text."""
    path = bundled_path(str(name)) if name in BUNDLED else Path(name)
    if not path.is_file():
        raise ClearlineError("bad-model", f"model {str(name)!r} is not {', '.join(BUNDLED)} or a model file")
    return _load(path.resolve(), path.stat().st_mtime_ns)


def open_model(file: ModelFile) -> AcousticModel:
    if file.kind not in BUNDLED:
        raise ValueError(f"it holds an unknown kind of model, {file.kind!r}")
    model: AcousticModel = import_module(f"clearline.acoustic.{file.kind}").from_file(file)
    return model


@lru_cache(maxsize=8)
def _load(path: Path, _modified: int) -> AcousticModel:
    file = ModelFile.read(path)
    try:
        if not all(np.isfinite(tensor).all() for tensor in file.tensors.values()):
            raise ValueError("it holds numbers that are not finite")
        return open_model(file)
    except (LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).splitlines()[0]
        raise ClearlineError("bad-model", f"{path} cannot be used: {cause}") from None
