"""Whether a corpus's transcripts are answers that a method could ever accept."""

from collections.abc import Iterator, Sequence

from clearline.acoustic.loading import load_model
from clearline_lab.corpus import Utterance
from clearline_lab.evaluation.engines.engine import InProcess
from clearline_lab.evaluation.judging import fits
from clearline_lab.evaluation.plan import Method
from clearline_lab.scoring import canonical


def misfit_warnings(said: Sequence[Utterance], methods: Sequence[Method]) -> Iterator[str]:
    """Only warnings, since other speech is a fair test of rejection. Models elsewhere may know any word."""
    words = {word for utterance in said for word in canonical(utterance.words)}
    for name, options, engine in methods:
        topology = load_model(options.model).topology if isinstance(engine, InProcess) else None
        if (
            topology
            and not topology.phones
            and (unknown := sorted(words - {*canonical(topology.vocabulary)}))
        ):
            listed = ", ".join(unknown[:5]) + (", ..." if len(unknown) > 5 else "")
            yield f"{name}: the model lacks words in the transcripts, which count as errors: {listed}"
    for grammar in dict.fromkeys(method.options.grammar for method in methods):
        transcribed = (u for u in said if u.words or u.value is None)
        if misfits := [u for u in transcribed if not fits(u, u.grammar or grammar)]:
            yield (
                f"{len(misfits)} of {len(said)} transcripts do not fit their grammar or value, such as "
                f"{misfits[0].path.name}'s under {str(misfits[0].grammar or grammar)[:40]!r}"
            )
