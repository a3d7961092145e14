"""From corpora on disk to a calibrated model file, for each kind of model."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean

from clearline.acoustic.interface import FILLERS
from clearline.acoustic.loading import load_model
from clearline.acoustic.modelfile import ModelFile
from clearline.audio.files import read_audio
from clearline.errors import ClearlineError
from clearline.text import spoken_words
from clearline.units import Floats
from clearline_lab.classic.recipe import ClassicRecipe
from clearline_lab.corpus import Recording, Utterance, is_held_out, load_noises, read_corpus
from clearline_lab.english.recipe import EnglishRecipe
from clearline_lab.english.transcripts import as_said
from clearline_lab.extras import require
from clearline_lab.neural.recipe import NeuralRecipe

Progress = Callable[[str, float], None]


def train(
    paths: Sequence[Path],
    out: Path,
    recipe: ClassicRecipe | NeuralRecipe | EnglishRecipe,
    words: str = "",
    noise: Path | None = None,
    shares: Sequence[float] | None = None,
    hold_out: bool = True,
    progress: Progress = lambda doing, done: None,
) -> bool:
    """Write the model to `out`, and say whether there were enough held-out speakers to calibrate it."""
    corpora = [read_corpus([path]) for path in paths]
    if isinstance(recipe, EnglishRecipe):
        corpora = [list(map(as_said, corpus)) for corpus in corpora]
    everything = [utterance for corpus in corpora for utterance in corpus]
    vocabulary = _vocabulary(words, everything)
    if isinstance(recipe, NeuralRecipe) and recipe.start_from:
        vocabulary = _words_of(recipe.start_from, vocabulary, bool(words))
    held = [utterance for utterance in everything if hold_out and is_held_out(utterance.speaker)]
    rest = [[u for u in corpus if not is_held_out(u.speaker)] for corpus in corpora]
    # A corpus of a few speakers has none to spare.
    if len({utterance.speaker for utterance in held}) >= 10 and all(rest):
        corpora = rest
    else:
        held = []
    noises = load_noises(noise) if noise else {}
    checkpoint = out.with_name(out.name + ".checkpoint")
    if isinstance(recipe, ClassicRecipe):
        from clearline_lab.classic.train import train_classic

        file = train_classic([u for corpus in corpora for u in corpus], vocabulary, recipe, noises, progress)
    else:
        file = _network(corpora, shares, vocabulary, recipe, noises, checkpoint, progress)
    file.write(out)
    checkpoint.unlink(missing_ok=True)
    from clearline_lab.calibration import calibrate
    from clearline_lab.english.judging import fit_judge

    progress("Calibrating confidence", 1.0)
    return (fit_judge if file.kind == "english" else calibrate)(out, held, noises)


def _vocabulary(words: str, utterances: Sequence[Utterance]) -> list[str]:
    said = {word for utterance in utterances for word in utterance.words} - set(FILLERS)
    vocabulary = list(dict.fromkeys(spoken_words(words))) or sorted(said)
    if not vocabulary:
        raise ClearlineError("bad-corpus", "the corpus holds no words")
    if missing := [word for word in vocabulary if word not in said]:
        raise ClearlineError("bad-corpus", f"no utterance holds the word {missing[0]!r}")
    return vocabulary


def _words_of(model: Path, vocabulary: Sequence[str], chosen: bool) -> list[str]:
    """An earlier model's words, in its order. Unless they were chosen, the corpus may hold others too."""
    if ModelFile.read(model).kind != "neural":
        raise ClearlineError("bad-model", f"{model} is not a neural model")
    known = list(load_model(model.absolute()).topology.vocabulary)
    if missing := [word for word in known if word not in vocabulary]:
        where = "--words" if chosen else "the corpus"
        raise ClearlineError(
            "bad-model", f"{model} knows {missing[0]!r}, and {where} must hold the same words"
        )
    if chosen and (new := [word for word in vocabulary if word not in known]):
        raise ClearlineError("bad-model", f"{model} lacks {new[0]!r}, and --words must hold the same words")
    return known


def _network(
    corpora: Sequence[Sequence[Utterance]],
    shares: Sequence[float] | None,
    vocabulary: Sequence[str],
    recipe: NeuralRecipe | EnglishRecipe,
    noises: Mapping[str, Sequence[Floats]],
    checkpoint: Path,
    progress: Progress,
) -> ModelFile:
    require("torch", "train")
    from clearline_lab.english.train import train_english
    from clearline_lab.neural.train import train_neural

    shares = shares or [len(corpus) for corpus in corpora]
    if len(shares) != len(corpora) or not all(0 < share < 1e9 for share in shares):
        raise ClearlineError("bad-option", f"give a positive --share for each of the {len(corpora)} corpora")
    progress("Reading speech", 0.0)
    recent: deque[float] = deque(maxlen=min(200, 1 + recipe.steps // 10))

    def stepped(step: int, loss: float) -> None:
        recent.append(loss)
        unit = "word" if isinstance(recipe, NeuralRecipe) else "phone"
        progress(f"Training, loss {fmean(recent):.3f} a {unit}", step / recipe.steps)

    if isinstance(recipe, EnglishRecipe):
        return train_english(list(zip(corpora, shares, strict=True)), recipe, noises, checkpoint, stepped)
    speech = [[Recording(read_audio(u.path), u.words, u.speaker) for u in corpus] for corpus in corpora]
    return train_neural(
        list(zip(speech, shares, strict=True)), vocabulary, recipe, noises, checkpoint, stepped
    )
