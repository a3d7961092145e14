"""Opening a classic model in order to study or change it."""

from clearline.acoustic.classic.model import ClassicModel
from clearline.acoustic.loading import load_model
from clearline.errors import ClearlineError


def load_classic(name: str) -> ClassicModel:
    model = load_model(name)
    if not isinstance(model, ClassicModel):
        raise ClearlineError("bad-model", f"this needs a classic (Gaussian) model, and {name} is not one")
    return model
