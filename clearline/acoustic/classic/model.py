"""State scores for a batch of streams."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from clearline.acoustic.classic.features import METHODS, FeatureStream, Method, Observations, observe
from clearline.acoustic.classic.mixtures import Mixtures
from clearline.acoustic.classic.parameters import Parameters
from clearline.acoustic.classic.pmc import combine
from clearline.acoustic.interface import Scores, Topology, curves
from clearline.frontend.cepstra import cosine_transform
from clearline.options import Options
from clearline.units import Audio, Floats, Mask

_DISCOUNT = np.array([0.3, 1.0], np.float32)  # of the statics' and the deltas' say, at S(t) = 1


class ClassicModel:
    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters
        self.mixtures = Mixtures(parameters.gaussians)
        self._front_end = parameters.front_end
        settings = parameters.settings
        self.topology = Topology(
            words=settings.words,
            word_states=settings.word_states,
            silence_states=settings.silence_states,
            step=settings.mel.hop,
            stay=np.log(parameters.stay),
            leave=np.log1p(-parameters.stay),
            word_penalty=settings.word_penalty,
            beam=settings.beam,
            scale=settings.scale,
            calibration=curves(dict(settings)),
        )

    def open(self, options: Options) -> FeatureStream:
        method = METHODS[options.compensation]
        if options.detector != "likelihood" or not (method.reconstruct or method.floor == "adaptive"):
            return FeatureStream(self._front_end, method, options.detector)
        stream = FeatureStream(self._front_end, method, options.detector, self.soft_decision)
        stream.active = np.ones(self.topology.states, np.bool_)
        return stream

    def score(self, streams: Sequence[FeatureStream], audio: Sequence[Audio]) -> list[Scores]:
        observed = observe(self._front_end, streams, audio)
        scores = {}
        for method in {stream.method for stream in streams}:
            group = [index for index, stream in enumerate(streams) if stream.method == method]
            joined = Observations(*map(np.concatenate, zip(*(observed[i] for i in group), strict=True)))
            ends = np.cumsum([len(observed[i].damage) for i in group])
            for i, values in zip(group, np.split(self._values(method, joined), ends[:-1]), strict=True):
                scores[i] = Scores(values, observed[i].damage, observed[i].lost)
        return [scores[index] for index in range(len(streams))]

    def _values(self, method: Method, observed: Observations) -> Floats:
        floors = trust = None
        if method.floor:
            damage = observed.damage if method.floor == "adaptive" else np.ones_like(observed.damage)
            floors = self.parameters.settings.floors.at(damage)
        if method.discount:
            trust = 1 - _DISCOUNT * np.column_stack((observed.damage, observed.delta_damage))
        return (self._combined if method.combine else self.mixtures).scores(observed.features, floors, trust)

    def soft_decision(self, statics: Floats, active: Mask | None) -> Floats:
        """S(t) from D(t)."""
        return self.parameters.settings.soft_decision.damage(self.mixtures.best_sensitive(statics, active))

    @cached_property
    def _combined(self) -> Mixtures:
        settings = self.parameters.settings
        transform = cosine_transform(settings.mel.bands, settings.cepstra.count)
        return Mixtures(combine(self.parameters.gaussians, self.parameters.noise, transform))
