"""Model files: safetensors, with a format version, the model's kind and its settings as metadata."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from clearline.errors import ClearlineError
from clearline.outputs import write_file

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ModelFile:
    kind: str
    settings: dict[str, Any]
    tensors: dict[str, NDArray[Any]]

    def write(self, path: Path) -> None:
        header = {"format_version": FORMAT_VERSION, "kind": self.kind, "settings": self.settings}
        # One key, as safetensors orders several at random and the same seed must give the same bytes.
        metadata = {"clearline": json.dumps(header)}
        write_file(path, save({name: array.copy() for name, array in self.tensors.items()}, metadata))

    @classmethod
    def read(cls, path: Path) -> ModelFile:
        try:
            with safe_open(path, "numpy") as file:
                header = json.loads((file.metadata() or {})["clearline"])
                if header["format_version"] > FORMAT_VERSION:
                    message = f"{path} has model format {header['format_version']}: upgrade Clearline"
                    raise ClearlineError("bad-model", message)
                names = file.keys()
                return cls(
                    header["kind"], header["settings"], {name: file.get_tensor(name) for name in names}
                )
        except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ClearlineError("bad-model", f"{path} is not a Clearline model: {error}") from None
