"""Everything that a classic model file holds."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict

from clearline.acoustic.classic.mixtures import Gaussians
from clearline.acoustic.classic.pmc import NoiseModel
from clearline.acoustic.modelfile import ModelFile
from clearline.compensation.classifier import FrameClassifier
from clearline.compensation.floors import Floors, SoftDecision
from clearline.frontend.cepstra import CepstraSettings
from clearline.frontend.mel import MelSettings
from clearline.units import Floats


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True)

    words: tuple[str, ...]
    word_states: int
    silence_states: int
    mel: MelSettings
    cepstra: CepstraSettings
    floors: Floors
    soft_decision: SoftDecision
    word_penalty: float
    beam: float
    scale: float
    calibration: tuple[float, ...] | None = None
    length_calibration: tuple[float, ...] = ()
    card_calibration: tuple[float, ...] = ()


@dataclass(frozen=True)
class FrontEnd:
    """What turns audio into features."""

    mel: MelSettings
    cepstra: CepstraSettings
    usual_shape: Floats
    classifier: FrameClassifier


@dataclass(frozen=True)
class Parameters:
    settings: Settings
    usual_shape: Floats
    classifier: FrameClassifier
    gaussians: Gaussians
    stay: Floats  # probability of each word state's self-loop
    noise: NoiseModel

    @property
    def front_end(self) -> FrontEnd:
        return FrontEnd(self.settings.mel, self.settings.cepstra, self.usual_shape, self.classifier)

    def to_file(self) -> ModelFile:
        tensors = {"usual_shape": self.usual_shape, "stay": self.stay, **self.gaussians._asdict()}
        tensors |= {f"noise.{name}": array for name, array in self.noise._asdict().items()}
        tensors |= self.classifier.tensors()
        return ModelFile("classic", self.settings.model_dump(mode="json", exclude_none=True), tensors)

    @classmethod
    def from_file(cls, file: ModelFile) -> Parameters:
        tensors = {name: np.ascontiguousarray(array, np.float32) for name, array in file.tensors.items()}
        parameters = cls(
            Settings.model_validate(file.settings),
            tensors["usual_shape"],
            FrameClassifier.from_tensors(tensors),
            Gaussians(*(tensors[name] for name in Gaussians._fields)),
            tensors["stay"],
            NoiseModel(*(tensors[f"noise.{name}"] for name in NoiseModel._fields)),
        )
        parameters._check_shapes()
        return parameters

    def _check_shapes(self) -> None:
        """Kernels do not check bounds."""
        settings, gaussians = self.settings, self.gaussians
        word_states = len(settings.words) * settings.word_states
        shape = (len(gaussians.means), word_states + settings.silence_states, 2 * settings.cepstra.count)
        found = [array.shape for array in (*gaussians, self.stay, self.usual_shape)]
        if found != [shape[:2], shape, shape, (word_states,), (settings.mel.bands,)]:
            raise ValueError("its tensors do not have the shapes that its settings give")
        count = settings.cepstra.count
        if [array.shape for array in self.noise] != [(3,), (count,), (count,), (2, count)]:
            raise ValueError("its noise model does not fit its features")
        if not self.classifier.fits(settings.mel.bands):
            raise ValueError("its noise detector does not fit its features")
        if not 0 < settings.mel.hop <= settings.mel.window <= 256:
            raise ValueError("its frames are not between one step and 32 ms long")
