"""Building a classic model from a corpus."""

from collections.abc import Callable, Sequence

import numpy as np

from clearline.acoustic.classic.features import observe_whole
from clearline.acoustic.classic.parameters import FrontEnd, Parameters, Settings
from clearline.acoustic.interface import FILLERS, NOISE, OTHER_SPEECH
from clearline.acoustic.modelfile import ModelFile
from clearline.audio.files import read_audio
from clearline.errors import ClearlineError
from clearline.frontend.cepstra import speech_shapes
from clearline.units import RATE
from clearline_lab.classic.detector import train_detector, whole_frames
from clearline_lab.classic.hmms import SCALE, Example, WordHmms
from clearline_lab.classic.noise_model import fit_noise
from clearline_lab.classic.recipe import ClassicRecipe
from clearline_lab.classic.strings import Noises, alignable, recordings_of, relabel, training_strings
from clearline_lab.classic.thresholds import derive_floors, derive_soft_decision
from clearline_lab.corpus import Recording, Utterance

Progress = Callable[[str, float], None]  # what is being done, and the share of the whole that is finished
_BEAM, _WORD_PENALTY = 130.0, 35.0
_SAMPLED_FRAMES = 20_000
_SHOT_RATE, _SHOT_SINR_DB = 0.2, -10.0


def _quietly(stage: str, done: float) -> None:
    pass


def train_classic(
    utterances: Sequence[Utterance],
    vocabulary: Sequence[str],
    settings: ClassicRecipe,
    noises: Noises,
    progress: Progress = _quietly,
) -> ModelFile:
    """Other words train the filler. `noises`, by kind, may be empty."""
    rng = np.random.default_rng(settings.seed)
    progress("Reading speech", 0.0)
    recordings = read_recordings(utterances, vocabulary)
    strings = [string for _ in range(settings.copies) for string in training_strings(rng, recordings, noises)]
    speech = [string.samples for string in strings if string.words and NOISE not in string.words]
    speech = speech or [recording.samples for recording in recordings]
    progress("Training the noise detector", 0.1)
    mel = settings.mel_settings
    shapes = [speech_shapes(whole_frames(mel, speech[i])) for i in rng.permutation(len(speech))[:1000]]
    classifier = train_detector(rng, mel, speech, noises, settings.detector_minutes)
    front_end = FrontEnd(mel, settings.cepstra_settings, np.concatenate(shapes).mean(0), classifier)
    shots = (recordings_of(noises, ["gunshot"]) or [rng.standard_normal(RATE, np.float32)])[0]
    noise = fit_noise(rng, front_end, shots, speech, _SHOT_RATE, _SHOT_SINR_DB)
    words, hmms = train_hmms(rng, front_end, strings, vocabulary, settings, progress)
    chosen = rng.integers(len(hmms.features), size=_SAMPLED_FRAMES)
    features, states = hmms.features[chosen], np.concatenate(hmms.paths)[chosen]
    stored = Settings(
        words=words,
        word_states=settings.states,
        silence_states=settings.silence_states,
        mel=mel,
        cepstra=front_end.cepstra,
        floors=derive_floors(hmms.gaussians, features, states),
        soft_decision=derive_soft_decision(hmms.gaussians, features),
        word_penalty=_WORD_PENALTY,
        beam=_BEAM,
        scale=SCALE,
    )
    progress("Done", 1.0)
    return Parameters(stored, front_end.usual_shape, classifier, hmms.gaussians, hmms.stay, noise).to_file()


def read_recordings(utterances: Sequence[Utterance], vocabulary: Sequence[str]) -> list[Recording]:
    labels = [relabel(utterance.words, vocabulary) for utterance in utterances]
    _require_every_word(vocabulary, labels, "never says")
    recordings = (
        Recording(read_audio(u.path), words, u.speaker) for u, words in zip(utterances, labels, strict=True)
    )
    heard = [recording for recording in recordings if recording.samples.any()]
    _require_every_word(vocabulary, [recording.words for recording in heard], "has only silent recordings of")
    return heard


def train_hmms(
    rng: np.random.Generator,
    front_end: FrontEnd,
    strings: Sequence[Recording],
    vocabulary: Sequence[str],
    settings: ClassicRecipe,
    progress: Progress = _quietly,
) -> tuple[tuple[str, ...], WordHmms]:
    """The words, with the fillers that the strings hold, and their HMMs."""
    progress("Computing features", 0.3)
    strings = alignable(strings, settings.states, front_end.mel.hop)
    labels = [string.words for string in strings]
    said = _require_every_word(
        vocabulary, labels, f"has no recording long enough for {settings.states} states of"
    )
    words = tuple(dict.fromkeys([*vocabulary, *(filler for filler in FILLERS if filler in said)]))
    examples = [Example.of(observe_whole(front_end, s.samples).features, s.words, words) for s in strings]
    hmms = WordHmms(examples, len(words), settings.states, settings.silence_states)
    most = max(settings.gaussians, settings.silence_gaussians)
    sizes = [1, 1, 1, 1, *(size for size in (2, 4, 8, 16, 32) if size < most), most]
    for done, size in enumerate(sizes):
        progress("Aligning and growing mixtures", 0.35 + 0.3 * done / len(sizes))
        if done and size < 8:
            hmms.realign()
        hmms.grow(rng, min(size, settings.gaussians), min(size, settings.silence_gaussians))
        for _ in range(1 if size == 1 else 4):
            hmms.estimate()
    hmms.realign()
    for _ in range(2):
        hmms.estimate()
    mostly_other = [string.words.count(OTHER_SPEECH) > 0.4 * len(string.words) for string in strings]
    for done in range(settings.mmi_passes):
        progress("Discriminative training", 0.65 + 0.35 * done / settings.mmi_passes)
        # Other speech is slow to score and holds sounds like the words, so a fifth of it is enough.
        hmms.discriminate(i for i, other in enumerate(mostly_other) if not other or rng.random() < 0.2)
    return words, hmms


def _require_every_word(vocabulary: Sequence[str], labels: Sequence[Sequence[str]], fault: str) -> set[str]:
    said = {word for words in labels for word in words}
    if not vocabulary:
        raise ClearlineError("bad-corpus", "the vocabulary is empty")
    if missing := [word for word in vocabulary if word not in said]:
        raise ClearlineError("bad-corpus", f"the corpus {fault} {', '.join(map(repr, missing))}")
    return said
