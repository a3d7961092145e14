"""The report's table of failures, with a strip that shows the damage and, on request, a player."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape

import numpy as np

from clearline.audio.files import encode_audio, read_tracks
from clearline.errors import ClearlineError
from clearline.units import RATE
from clearline_lab.evaluation.damage import Marks, damaged_parties
from clearline_lab.evaluation.failures import Failure

_HEADER = ("Recording", "Outcome", "Said", "Heard", "Damage")


def failures_html(failures: Sequence[Failure], embed_audio: bool) -> str:
    header = "".join(f"<th>{name}</th>" for name in _HEADER)
    rows = "\n".join(_row(failure, embed_audio) for failure in failures)
    return f'<table class="failures"><thead><tr>{header}</tr></thead><tbody>\n{rows}\n</tbody></table>'


def _row(failure: Failure, embed_audio: bool) -> str:
    path, decision = failure.case.utterance.path, failure.case.decision
    cells = [
        _noted(f"{path.parent.name}/{path.name}".lstrip("/"), f"{failure.condition} · {failure.method}"),
        f'<b class="{decision}">{decision}</b><small>{failure.confidence}</small>',
        _noted(failure.said, failure.wanted if failure.case.said else ""),
        _noted(failure.heard, failure.value),
        _strip(failure) + _noted("", failure.damage(3)) + (_player(failure) if embed_audio else ""),
    ]
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"


def _noted(text: str, note: str) -> str:
    return f"{escape(text)}<small>{escape(note)}</small>"


def _strip(failure: Failure) -> str:
    paths = (
        f'<path class="{kind}" d="{"".join(f"M{a:.2f} 0H{b:.2f}V1H{a:.2f}Z" for a, b in spans)}"/>'
        for kind, spans in zip(Marks._fields, failure.marks, strict=True)
    )
    box = f'viewBox="0 0 {max(failure.samples / RATE, 0.01):.2f} 1" preserveAspectRatio="none"'
    return f'<svg class="strip" aria-hidden="true" {box}>{"".join(paths)}</svg>'


def _player(failure: Failure) -> str:
    try:
        parties = damaged_parties(read_tracks(failure.case.utterance.path), failure.link, failure.number)
    except ClearlineError as error:  # it has gone since the run
        return _noted("", error.message)
    wav = encode_audio(np.sum([audio.samples for audio in parties], axis=0))
    return f'<audio controls preload="none" src="data:audio/wav;base64,{b64encode(wav).decode()}"></audio>'
