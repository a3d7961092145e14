"""Finding and opening acoustic models."""

from functools import cache
from importlib import import_module
from pathlib import Path

from clearline.acoustic.interface import AcousticModel
from clearline.acoustic.modelfile import ModelFile
from clearline.errors import ClearlineError

BUNDLED = ("neural", "classic")
_FOLDER = Path(__file__).parent.parent / "models"


def bundled_path(name: str) -> Path:
    return _FOLDER / f"{name}.safetensors"


def load_model(name: str | Path) -> AcousticModel:
    """A bundled model by name, or a model file. A server must not pass it a client's text."""
    path = bundled_path(str(name)) if name in BUNDLED else Path(name)
    if not path.is_file():
        raise ClearlineError("bad-model", f"model {str(name)!r} is not {', '.join(BUNDLED)} or a model file")
    return _load(path.resolve(), path.stat().st_mtime_ns)


@cache
def _load(path: Path, _modified: int) -> AcousticModel:
    file = ModelFile.read(path)
    if file.kind not in BUNDLED:
        raise ClearlineError("bad-model", f"{path} holds an unknown kind of model, {file.kind!r}")
    try:
        model: AcousticModel = import_module(f"clearline.acoustic.{file.kind}").from_file(file)
    except (KeyError, TypeError, ValueError) as error:
        raise ClearlineError("bad-model", f"{path} is damaged: {str(error).splitlines()[0]}") from None
    return model
