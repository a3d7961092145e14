"""Recognising a capture: each stream is a call, on the capture's clock."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from clearline.acoustic.loading import load_model
from clearline.call.jitter import DEPTH_SECONDS
from clearline.call.session import Session, advance_sessions
from clearline.call.timeline import LONGEST_GAP_SECONDS
from clearline.capture.formats import payload_types
from clearline.capture.records import bad_capture
from clearline.capture.streams import Stream, open_capture
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.results import CapturedStream, CaptureTranscript, Final, text_of
from clearline.units import RATE

_MOST_AT_ONCE = 16
_TURN_SAMPLES = 3 * RATE
_TICK_SECONDS = DEPTH_SECONDS


def transcribe_capture(path: Path, options: Options) -> CaptureTranscript:
    """A stream that cannot be played says why, and costs the others nothing. If none can, that is raised."""
    acoustic = load_model(options.model)
    with open_capture(path) as (file, streams):
        listed = [_describe(track, stream) for track, stream in enumerate(streams)]

        def calls() -> Iterator[tuple[int, Session, Iterator[bool]]]:
            for entry, stream in zip(listed, streams, strict=True):
                try:
                    types = payload_types(stream, file)
                except ClearlineError as error:
                    entry.problem = f"track {entry.track}, {entry.source} to {entry.destination}: {error}"
                    continue
                entry.payloads = sorted(set(types.values()))
                yield (
                    entry.track,
                    (session := Session(options, acoustic, types)),
                    _play(stream, file, session),
                )

        finals = list(_recognise(calls()))
        if all(entry.problem for entry in listed):
            raise bad_capture(listed[0].problem or "")
    finals = [final for final in finals if final.status != "no-input" or options.no_input_ms] or finals[:1]
    finals.sort(key=lambda final: (listed[final.track].start + final.time, final.track))
    return CaptureTranscript(file=str(path), text=text_of(finals), finals=finals, streams=listed)


def _describe(track: int, stream: Stream) -> CapturedStream:
    first = stream.legs[0]
    return CapturedStream(
        track=track,
        source=str(first.source),
        destination=str(first.destination),
        ssrc=first.ssrc,
        start=round(stream.start, 6),
        packets=sum(len(leg.times) for leg in stream.legs),
    )


def _recognise(waiting: Iterator[tuple[int, Session, Iterator[bool]]]) -> Iterator[Final]:
    playing = list(islice(waiting, _MOST_AT_ONCE))
    while playing:
        going_on = [call for call in playing if next(call[2], False)]
        heard = advance_sessions([session for _, session, _ in playing])
        for (track, session, _), events in zip(playing, heard, strict=True):
            if session.fault:
                raise session.fault
            yield from (e.model_copy(update={"track": track}) for e in events if isinstance(e, Final))
        playing = going_on + list(islice(waiting, _MOST_AT_ONCE - len(going_on)))


def _play(stream: Stream, file: BinaryIO, session: Session) -> Iterator[bool]:
    """Drive a session as a server would, pausing whenever it should be advanced."""
    now = ticked = 0.0
    latest = stream.start
    session.tick(now)
    for leg in stream.legs:
        for time, packet in leg.packets(file):
            # The capturing machine's clock may have been set, in either direction.
            wait, latest = min(max(time - latest, 0), LONGEST_GAP_SECONDS), time
            now += wait
            while now - ticked >= _TICK_SECONDS:
                if wait > _TICK_SECONDS:
                    yield True
                session.tick(ticked := ticked + _TICK_SECONDS)
            with suppress(ClearlineError):  # as on a live call, a bad packet is a lost one
                session.receive(packet, now)
            if session.pending >= _TURN_SAMPLES:
                yield True
    session.end()
