"""Whether a corpus's transcripts are answers that a method could ever accept."""

from collections.abc import Iterator, Sequence

from clearline.acoustic.loading import load_model
from clearline.grammar import compile_grammar
from clearline_lab.corpus import Utterance
from clearline_lab.evaluation.plan import Method
from clearline_lab.scoring import canonical


def misfit_warnings(said: Sequence[Utterance], methods: Sequence[Method], local: bool) -> Iterator[str]:
    """Only warnings, since other speech is a fair test of rejection. Models elsewhere may know any word."""
    words = {word for utterance in said for word in utterance.words}
    for name, options in methods:
        topology = load_model(options.model).topology if local else None
        vocabulary = topology.vocabulary if topology and not topology.phones else tuple(sorted(words))
        if unknown := sorted({*canonical(words)} - {*canonical(vocabulary)}):
            listed = ", ".join(unknown[:5]) + (", ..." if len(unknown) > 5 else "")
            yield f"{name}: the model lacks words in the transcripts, which count as errors: {listed}"
        grammar = compile_grammar(options.grammar, vocabulary)
        misfits = sum(not any(map(grammar.meaning, (u.words, canonical(u.words)))) for u in said)
        if misfits:
            yield (
                f"{name}: {misfits} of {len(said)} transcripts do not fit the grammar "
                f"{str(options.grammar)[:40]!r}, so they cannot be rightly accepted"
            )
