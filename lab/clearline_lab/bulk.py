"""Transcribing many files, in batches that a local process or a cluster can take."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

from clearline.audio.tracks import Tracks, join_tracks, streams_of
from clearline.capture import is_capture
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.recognizer import Recognizer
from clearline.results import Failure, Problem, Transcript
from clearline.transcription import transcribe, transcribe_audio
from clearline_lab.executors import Workers
from clearline_lab.sources import Source, batches, valid_text

# A few seconds' work: less would not pay for starting a process.
BATCH_FILES = 1000
# Compressed files can grow a hundredfold, so a batch is recognised whenever this much is decoded.
HELD_SECONDS = 600
Result = Transcript | Failure


def transcribe_files(paths: Iterable[Path], options: Options, workers: Workers) -> Iterator[Result]:
    """One result for each path, in order."""
    Recognizer(options)  # a bad model or grammar fails once, before any work
    for are_captures, run in groupby(paths, is_capture):
        if are_captures:
            yield from (_transcribe_capture(options, path) for path in run)
        else:
            for results in workers.map(partial(_transcribe_batch, options), batches(run, BATCH_FILES)):
                yield from results


def _transcribe_capture(options: Options, path: Path) -> Result:
    """In this process: a capture may be too large to send to a worker."""
    name = valid_text(str(path))
    try:
        return transcribe(path, **options.model_dump()).model_copy(update={"file": name})
    except ClearlineError as error:
        return Failure(file=name, error=Problem(code=error.code, message=valid_text(error.message)))


def _transcribe_batch(options: Options, sources: list[Source]) -> list[Result]:
    results: dict[int, Result] = {}
    held: list[tuple[Source, Tracks]] = []
    seconds = 0.0
    for source in sources:
        try:
            held.append((source, tracks := source.tracks()))
            seconds += tracks.seconds * len(tracks.parties)
        except ClearlineError as error:
            problem = Problem(code=error.code, message=error.message)
            results[source.number] = Failure(file=source.name, error=problem)
        if seconds >= HELD_SECONDS or source is sources[-1]:
            recordings = [tracks for _, tracks in held]
            heard = join_tracks(recordings, transcribe_audio(streams_of(recordings), options))
            for (file, _), finals in zip(held, heard, strict=True):
                results[file.number] = Transcript.of(file.name, finals)
            held, seconds = [], 0.0
    return [results[source.number] for source in sources]
