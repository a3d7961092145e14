"""The files that a command's arguments stand for, which its outputs must not overwrite."""

from collections.abc import Sequence
from pathlib import Path


def corpus_files(corpora: Sequence[Path]) -> list[Path]:
    from clearline_lab.corpus import read_corpus

    manifests = [path for path in corpora if not path.is_dir()]
    return [*manifests, *(utterance.path for utterance in read_corpus(corpora))]


def model_file(name: str) -> Path:
    from clearline.acoustic.loading import BUNDLED, bundled_path

    return bundled_path(name) if name in BUNDLED else Path(name)
