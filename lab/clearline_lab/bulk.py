"""Transcribing many files, in batches that a local process or a cluster can take."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clearline.audio.files import read_audio, read_bytes
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.recognizer import Recognizer
from clearline.results import Failure, Problem, Transcript
from clearline.transcription import transcribe_audio
from clearline.units import RATE, Audio
from clearline_lab.executors import Workers

# About a second's work: less would not pay for starting a process.
BATCH_BYTES = 16_000_000
BATCH_FILES = 1000
# Compressed files can grow a hundredfold, so a batch is recognised whenever this much is decoded.
HELD_SAMPLES = 600 * RATE
Result = Transcript | Failure


class _File(NamedTuple):
    name: str
    data: bytes


def transcribe_files(paths: Iterable[Path], options: Options, workers: Workers) -> Iterator[Result]:
    """One result for each path, in order. Files are read here, so workers need no shared disk."""
    Recognizer(options)  # a bad model or grammar fails once, before any work
    for results in workers.map(partial(_transcribe_batch, options), _batches(paths)):
        yield from results


def _batches(paths: Iterable[Path]) -> Iterator[list[_File | Failure]]:
    batch: list[_File | Failure] = []
    size = 0
    for path in paths:
        name = os.fsencode(path).decode(errors="replace")
        try:
            batch.append(file := _File(name, read_bytes(path)))
            size += len(file.data)
        except ClearlineError as error:
            batch.append(_failure(name, error))
        if size >= BATCH_BYTES or len(batch) == BATCH_FILES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _transcribe_batch(options: Options, files: list[_File | Failure]) -> list[Result]:
    results: dict[int, Result] = {}
    held: dict[int, tuple[str, Audio]] = {}
    samples_held = 0
    for index, file in enumerate(files):
        if isinstance(file, Failure):
            results[index] = file
        else:
            try:
                samples = read_audio(file.data, file.name)
                held[index] = file.name, Audio(samples, np.zeros(len(samples), bool), last=True)
                samples_held += len(samples)
            except ClearlineError as error:
                results[index] = _failure(file.name, error)
        if held and (samples_held >= HELD_SAMPLES or index == len(files) - 1):
            names, audio = zip(*held.values(), strict=True)
            transcripts = map(Transcript.of, names, transcribe_audio(audio, options))
            results.update(zip(held, transcripts, strict=True))
            held, samples_held = {}, 0
    return [results[index] for index in range(len(files))]


def _failure(name: str, error: ClearlineError) -> Failure:
    message = os.fsencode(error.message).decode(errors="replace")
    return Failure(file=name, error=Problem(code=error.code, message=message))
