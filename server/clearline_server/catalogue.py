"""The models that the operator loaded. A client chooses among their names, and never names a file."""

from collections.abc import Mapping
from typing import NamedTuple

from clearline.acoustic.interface import AcousticModel
from clearline.acoustic.loading import BUNDLED, load_model
from clearline.errors import ClearlineError
from clearline.options import Options, validated
from clearline_server.settings import Settings


class Choice(NamedTuple):
    options: Options
    acoustic: AcousticModel


class Catalogue:
    def __init__(self, settings: Settings) -> None:
        sources = {name: name for name in BUNDLED} | dict(entry.split("=", 1) for entry in settings.load)
        self.models = {name: load_model(source) for name, source in sources.items()}

    def choose(self, values: Mapping[str, object]) -> Choice:
        """Check a client's options."""
        options = validated(Options, values)
        if options.model not in self.models:
            message = f"unknown model {options.model[:40]!r}; the models are {', '.join(self.models)}"
            raise ClearlineError("bad-option", message)
        return Choice(options, self.models[options.model])
