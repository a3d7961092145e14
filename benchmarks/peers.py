"""Clearline beside other recognisers on the same damaged audio: digit strings, and whole answers.

    python benchmarks/peers.py DIGITS... --answers MANIFEST... --noise FOLDER --traces FOLDER \\
        --cache FOLDER --run parakeet pocketsphinx-en-us

Prints Markdown tables. A peer's transcripts are cached, and the tables show all that are cached, so Clearline
can be measured again alone. docs/evaluation.md describes the set-up.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from clearline.acoustic.loading import load_model
from clearline.audio.files import read_audio
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.transcription import transcribe_audio
from clearline.units import Audio
from clearline_channel import LinkSettings
from clearline_lab.corpus import Utterance, read_corpus
from clearline_lab.evaluation.damage import concealing, damage
from clearline_lab.evaluation.hearing import Answer, Hearing
from clearline_lab.evaluation.judging import Case, judge
from clearline_lab.evaluation.plan import Method
from clearline_lab.peers.cache import Cache
from clearline_lab.peers.lines import ANSWER_LINES, bad_lines
from clearline_lab.peers.moonshine import Moonshine
from clearline_lab.peers.parakeet import Parakeet
from clearline_lab.peers.sphinx import PocketSphinx
from clearline_lab.peers.whisper import Whisper
from clearline_lab.progress import with_progress
from clearline_lab.scoring import count_errors
from clearline_lab.tables import Table

Peer = Callable[..., Iterable[list[str]]]  # from recordings, and perhaps a grammar, to the words of each


def one_by_one(hear: Callable[..., list[str]]) -> Peer:
    return lambda recordings, *grammar: (hear(samples, *grammar) for samples in recordings)


# Each is built from the folder of peer models.
PEERS: dict[str, Callable[[Path], Peer]] = {
    "parakeet": lambda models: Parakeet(),
    "pocketsphinx-tidigits": lambda models: one_by_one(PocketSphinx(models / "tidigits")),
    "pocketsphinx-en-us": lambda models: one_by_one(PocketSphinx()),
    "moonshine-tiny": lambda models: one_by_one(Moonshine("tiny")),
    "moonshine-base": lambda models: one_by_one(Moonshine("base")),
    "whisper-base": lambda models: one_by_one(Whisper(models / "whisper-base")),
    "whisper-small": lambda models: one_by_one(Whisper(models / "whisper-small")),
}
TAKE_GRAMMARS = ["parakeet", "pocketsphinx-en-us"]
NOT_RUN = "not run"

Cases = list[Case] | None  # None where a peer has not heard them all


class Comparison:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self.lines = bad_lines(arguments.noise, arguments.traces)
        arguments.cache.mkdir(parents=True, exist_ok=True)
        self._caches = {name: Cache(arguments.cache / f"{name}.jsonl") for name in PEERS}
        self._peer = cache(lambda name: PEERS[name](arguments.peer_models))

    def hear(
        self, said: Sequence[Utterance], line: str, models: Sequence[str], peers: Sequence[str]
    ) -> dict[str, Cases]:
        """By column. A peer cannot be told of loss, so it hears the same gaps concealed."""
        clean, link = [read_audio(utterance.path) for utterance in said], self.lines[line]

        @cache
        def through(link: LinkSettings) -> list[Audio]:
            return [damage(samples, link, number) for number, samples in enumerate(clean)]

        columns: dict[str, Cases] = {f"Clearline {m}": ours(m, said, through(link)) for m in models}
        return columns | {name: self._theirs(name, said, through(concealing(link))) for name in peers}

    def run(self, name: str, said: Sequence[Utterance], lines: Iterable[str]) -> None:
        """Fill the peer's cache."""
        known, only = self._caches[name], self._arguments.only or self.lines
        links = [concealing(self.lines[line]) for line in lines if line in only]
        for number, utterance in enumerate(with_progress(said, len(said), name)):
            clean, grammar = read_audio(utterance.path), utterance.grammar
            damaged = (damage(clean, link, number) for link in links)
            if new := [audio for audio in damaged if known.get(audio, grammar) is None]:
                heard = self._peer(name)([audio.samples for audio in new], *([grammar] if grammar else []))
                for audio, words in zip(new, heard, strict=True):
                    known.add(audio, grammar, words)

    def _theirs(self, name: str, said: Sequence[Utterance], damaged: Sequence[Audio]) -> Cases:
        method, cases = Method(name, Options()), []
        for utterance, audio in zip(said, damaged, strict=True):
            if (words := self._caches[name].get(audio, utterance.grammar)) is None:
                return None
            cases.append(judge(utterance, Hearing((Answer(" ".join(words), None),)), method))
        return cases


def ours(model: str, said: Sequence[Utterance], damaged: Sequence[Audio]) -> list[Case]:
    method, cases = Method(model, Options(model=model)), []
    pairs = zip(said, damaged, strict=True)
    for options, run in groupby(pairs, lambda pair: method.options_for(pair[0])):
        utterances, audio = zip(*run, strict=True)
        for utterance, finals in zip(utterances, transcribe_audio(audio, options), strict=True):
            cases.append(judge(utterance, Hearing.of_finals(finals, options), method))
    return cases


def spread(manifest: Path, count: int) -> list[Utterance]:
    corpus = read_corpus([manifest])
    return [corpus[i] for i in np.linspace(0, len(corpus) - 1, min(count, len(corpus))).astype(int)]


def word_error(cases: Sequence[Case]) -> float:
    """A string costs at most its own length, so that one runaway transcript cannot swamp a peer's score."""
    errors = sum(min(sum(count_errors(case.said, case.heard)), len(case.said)) for case in cases)
    return 100 * errors / sum(len(case.said) for case in cases)


def right_and_wrong(cases: Sequence[Case], threshold: float) -> str:
    counts = Counter(case.decide(threshold) for case in cases)
    return " / ".join(f"{100 * counts[kind] / len(cases):.1f}" for kind in ("right", "wrong"))


def joined(parts: Sequence[dict[str, Cases]]) -> dict[str, Cases]:
    return {
        name: [case for part in parts for case in part[name] or ()] if all(p[name] for p in parts) else None
        for name in parts[0]
    }


def markdown(caption: str, labels: list[str], rows: dict[tuple[str, ...], dict[str, str]]) -> str:
    """Without the columns of peers that were never run."""
    names = [name for name in next(iter(rows.values())) if any(row[name] != NOT_RUN for row in rows.values())]
    cells = [[*label, *(row[name] for name in names)] for label, row in rows.items()]
    return f"{caption}\n\n{Table([*labels, *names], cells, len(labels)).markdown()}"


def digit_table(comparison: Comparison, said: Sequence[Utterance], models: Sequence[str]) -> str:
    lines = with_progress(comparison.lines, len(comparison.lines), "Digits")
    heard = {line: comparison.hear(said, line, models, list(PEERS)) for line in lines}
    heard["mean"] = joined(list(heard.values()))
    rows: dict[tuple[str, ...], dict[str, str]] = {
        (line,): {name: f"{word_error(cases):.1f}" if cases else NOT_RUN for name, cases in columns.items()}
        for line, columns in heard.items()
    }
    words, speakers = sum(len(u.words) for u in said), len({u.speaker for u in said})
    return markdown(
        f"Word error, %, on {len(said)} strings ({words} digits, {speakers} speakers).", ["Line"], rows
    )


def answer_table(comparison: Comparison, sets: dict[str, list[Utterance]], models: Sequence[str]) -> str:
    models = [model for model in models if load_model(model).topology.phones]
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for kind, lines in ANSWER_LINES.items():
        heard = {
            f"{name} ({len(said)})": joined([comparison.hear(said, x, models, TAKE_GRAMMARS) for x in lines])
            for name, said in with_progress(sets.items(), len(sets), f"Answers, {kind}")
        }
        heard[f"all ({sum(map(len, sets.values()))})"] = joined(list(heard.values()))
        for name, columns in heard.items():
            row = rows[kind, name] = {}
            for column, cases in columns.items():
                row[column] = right_and_wrong(cases, cases[0].threshold) if cases else NOT_RUN
                if cases and column not in PEERS:
                    row[f"{column}, no threshold"] = right_and_wrong(cases, 0)
    caption = "Whole answers accepted rightly / wrongly, %. The peers have no threshold."
    return markdown(caption, ["Line", "Answers"], rows)


def compare(arguments: argparse.Namespace) -> str:
    strings = [u._replace(grammar="") for path in arguments.manifests for u in spread(path, arguments.each)]
    sets = {path.stem: spread(path, arguments.answers_each) for path in arguments.answers}
    if len(sets) < len(arguments.answers) or not all(u.grammar for said in sets.values() for u in said):
        raise ClearlineError(
            "bad-corpus", "each of --answers needs a name of its own, and a grammar in each row"
        )
    if not (strings or sets):
        raise ClearlineError("bad-option", "give manifests of digit strings, or --answers, or both")
    comparison = Comparison(arguments)
    for name in arguments.run:
        for said in sets.values() if name in TAKE_GRAMMARS else ():
            comparison.run(name, said, chain(*ANSWER_LINES.values()))
        comparison.run(name, strings, comparison.lines)
    tables = [digit_table(comparison, strings, arguments.models)] if strings else []
    tables += [answer_table(comparison, sets, arguments.models)] if sets else []
    return "\n\n".join(tables)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("manifests", type=Path, nargs="*", help="digit strings")
    parser.add_argument("--each", type=int, default=20, help="strings to take, evenly, from each manifest")
    parser.add_argument("--answers", type=Path, nargs="+", default=[], help="rows with a grammar and value")
    parser.add_argument("--answers-each", type=int, default=30, help="answers to take from each of those")
    parser.add_argument("--noise", type=Path, required=True, help="holds gunshot/, keyboard/ and babble/")
    parser.add_argument("--traces", type=Path, required=True, help="recorded packet loss")
    parser.add_argument("--cache", type=Path, required=True, help="where the peers' transcripts are kept")
    parser.add_argument(
        "--models", nargs="*", default=["english", "neural", "classic"], help="Clearline's models"
    )
    parser.add_argument("--run", nargs="+", default=[], choices=PEERS, help="peers to run where not cached")
    parser.add_argument("--only", nargs="+", choices=bad_lines(Path(), Path()), help="lines to run them on")
    parser.add_argument("--peer-models", type=Path, default=Path("peer-models"))
    try:
        print(compare(parser.parse_args()))
    except ClearlineError as error:
        sys.exit(error.message)


if __name__ == "__main__":
    main()
