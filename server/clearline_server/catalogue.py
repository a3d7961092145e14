"""The models that the operator loaded. A client chooses among their names, and never names a file."""

from collections.abc import Mapping
from typing import NamedTuple

from clearline.acoustic.interface import AcousticModel
from clearline.acoustic.loading import BUNDLED, load_model
from clearline.errors import ClearlineError
from clearline.options import Options, options_among, validated
from clearline_server.settings import Settings

# Clients that know of no grammars expect any words, a sentence at a time.
_FREE_SPEECH = {"grammar": "dictation", "incomplete_ms": 800, "max_speech_ms": 20_000}


class Choice(NamedTuple):
    options: Options
    acoustic: AcousticModel


class Catalogue:
    def __init__(self, settings: Settings) -> None:
        sources = {name: name for name in BUNDLED} | dict(entry.split("=", 1) for entry in settings.load)
        self.models = {name: load_model(source) for name, source in sources.items()}
        self._dictates = bool(settings.large_model)

    def ours(self, values: Mapping[str, object]) -> dict[str, object]:
        """Our options among another service's parameters, whose `model` may well be one of its own."""
        options = options_among(values)
        if options.get("model") not in self.models:
            options.pop("model", None)
        return options

    def or_dictation(self, values: Mapping[str, object]) -> Mapping[str, object]:
        """With no grammar, and a large model, these options ask for dictation."""
        return {**_FREE_SPEECH, **values} if self._dictates and "grammar" not in values else values

    def choose(self, values: Mapping[str, object]) -> Choice:
        """Check a client's options."""
        options = validated(Options, values)
        if options.model not in self.models:
            message = f"unknown model {options.model[:40]!r}; the models are {', '.join(self.models)}"
            raise ClearlineError("bad-option", message)
        return Choice(options, self.models[options.model])
