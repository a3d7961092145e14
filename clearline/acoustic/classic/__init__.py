"""The `classic` model: whole-word Gaussian HMMs with both papers' compensation methods."""

from clearline.acoustic.classic.model import ClassicModel
from clearline.acoustic.classic.parameters import Parameters
from clearline.acoustic.modelfile import ModelFile


def from_file(file: ModelFile) -> ClassicModel:
    return ClassicModel(Parameters.from_file(file))
