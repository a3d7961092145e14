"""The recordings that were not accepted rightly: what was said, what was heard, and where the damage fell."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from pydantic import JsonValue

from clearline.units import RATE
from clearline_channel import LinkSettings
from clearline_lab.evaluation.damage import Marks
from clearline_lab.evaluation.judging import Case

_WORST_FIRST = ("wrong", "error", "rejected")
_COLUMNS = "file,condition,method,outcome,said,heard,wanted,value,confidence,damage,error,seconds"


class Failure(NamedTuple):
    condition: str
    method: str
    case: Case
    link: LinkSettings  # as this method's engine heard it
    number: int
    samples: int
    marks: Marks

    @property
    def said(self) -> str:
        return self.case.utterance.transcript or _json(self.case.wanted)

    @property
    def heard(self) -> str:
        error = self.case.hearing.error
        return f"[{error}]" if error else self.case.hearing.text or "[nothing]"

    @property
    def wanted(self) -> str:
        return _json(self.case.wanted)

    @property
    def value(self) -> str:
        return " ".join(_json(answer.value) for answer in self.case.accepted(self.case.threshold))

    @property
    def confidence(self) -> str:
        return "" if self.case.hearing.confidence is None else f"{self.case.hearing.confidence:.2f}"

    def damage(self, most: int | None = None) -> str:
        """Where it fell. Of many places, the `most` longest."""
        parts = []
        for kind, spans in zip(Marks._fields, self.marks, strict=True):
            longest = sorted(sorted(spans.tolist(), key=lambda span: round(span[0] - span[1], 3))[:most])
            more = f" and {len(spans) - len(longest)} more" if len(spans) > len(longest) else ""
            if longest:
                parts.append(
                    f"{kind} {', '.join(f'{start:.2f}-{end:.2f}' for start, end in longest)} s{more}"
                )
        return "; ".join(parts)


def worst(failures: Sequence[Failure], count: int) -> list[Failure]:
    """Wrong answers first, the surest first, with each method taking its turn."""

    def rank(failure: Failure) -> tuple[int, float]:
        return _WORST_FIRST.index(failure.case.decision), -(failure.case.hearing.confidence or 0)

    by_method = defaultdict(list)
    for failure in sorted(failures, key=rank):
        by_method[failure.method].append(failure)
    return sorted(islice(filter(None, chain(*zip_longest(*by_method.values()))), count), key=rank)


def failures_csv(failures: Sequence[Failure]) -> bytes:
    writer = csv.writer(out := io.StringIO())
    writer.writerow(_COLUMNS.split(","))
    for f in failures:
        utterance, hearing = f.case.utterance, f.case.hearing
        row = [
            str(utterance.path),
            f.condition,
            f.method,
            f.case.decision,
            utterance.transcript,
            hearing.text,
        ]
        row += [f.wanted, f.value, f.confidence, f.damage(), hearing.error or "", f"{f.samples / RATE:.2f}"]
        writer.writerow(map(_as_text, row))
    return out.getvalue().encode(errors="replace")


def _as_text(cell: str) -> str:
    """A spreadsheet would run what starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _json(value: JsonValue) -> str:
    return "" if value is None else json.dumps(value, ensure_ascii=False)
