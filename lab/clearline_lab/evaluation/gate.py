"""Passing or failing a build: a floor on answers accepted rightly, and no falling behind a saved run."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pydantic import BaseModel

from clearline.errors import ClearlineError
from clearline_channel import LinkSettings
from clearline_lab.evaluation.plan import Condition
from clearline_lab.evaluation.summary import LETTERS, Evaluation, Result

_FALSE_ALARMS = 0.05  # for a whole run, shared among its comparisons
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class Check(NamedTuple):
    result: Result
    faults: list[str]


class _Saved(BaseModel):
    condition: str
    method: str
    decisions: str


class _SavedLine(BaseModel):
    name: str
    link: LinkSettings


class Baseline(BaseModel):
    """What a comparison needs of an earlier run's JSON."""

    digests: list[str]
    conditions: list[_SavedLine]
    results: list[_Saved]

    @classmethod
    def read(cls, path: Path) -> Baseline:
        try:
            return cls.model_validate(json.loads(path.read_bytes()))
        except ValueError, RecursionError:
            message = f"{path} is not a saved run: save one with this version's `evaluate --json`"
            raise ClearlineError("bad-option", message) from None

    def decisions(self, condition: str, method: str, is_only_method: bool) -> str | None:
        """Runs with one method each are compared whatever it is called, as after a change of model."""
        saved = {result.method: result.decisions for result in self.results if result.condition == condition}
        return next(iter(saved.values())) if is_only_method and len(saved) == 1 else saved.get(method)

    def require(self, conditions: Sequence[Condition], methods: Sequence[str]) -> None:
        """A gate that compared nothing, or an easier line of the same name, would pass for ever."""
        saved = {line.name: _damage(line.link) for line in self.conditions}
        for name, link, _ in conditions:
            for method in methods:
                if self.decisions(name, method, len(methods) == 1) is None:
                    message = f"the baseline has no result for {method!r} on {name!r}: save it again"
                    raise ClearlineError("bad-option", message)
            for setting, before in saved.get(name, {}).items():
                if before != (now := _damage(link)[setting]):
                    message = f"the baseline's {name!r} had {setting}={before}, not {now}: save it again"
                    raise ClearlineError("bad-option", message)


def _damage(link: LinkSettings) -> dict[str, object]:
    """Another seed is a fair comparison, and files lie in other folders on other machines."""
    settings = link.model_dump(exclude={"seed", "preset"})
    return {name: value.name if isinstance(value, Path) else value for name, value in settings.items()}


def check(evaluation: Evaluation, least: float | None, baseline: Baseline | None) -> list[Check]:
    def faults(result: Result) -> Iterator[str]:
        if least is not None and result.answered and result.accepted_right.percent < least - 1e-9:
            right = result.decisions.count(LETTERS["right"])
            yield (
                f"{result.accepted_right.percent:.1f} % of answers ({right} of {result.answered}) were "
                f"accepted rightly, and {least:g} % is required"
            )
        if baseline and result.answered:
            yield from _regression(evaluation, result, baseline)

    return [Check(result, list(faults(result))) for result in evaluation.results]


def _regression(evaluation: Evaluation, result: Result, baseline: Baseline) -> Iterator[str]:
    """McNemar's exact test, one-sided, on the recordings that both runs scored."""
    from scipy.special import bdtr

    saved = baseline.decisions(result.condition, result.method, len(evaluation.methods) == 1) or ""
    before, now = _rights(baseline.digests, saved), _rights(evaluation.digests, result.decisions)
    changes = Counter((before[key], now[key]) for key in before.keys() & now.keys())
    lost, gained = changes[True, False], changes[False, True]
    if not changes:
        yield "the baseline has none of these recordings"
    elif lost > gained and (p := bdtr(gained, lost + gained, 0.5)) < _FALSE_ALARMS / len(evaluation.results):
        yield (
            f"the baseline is significantly better: of {changes.total()} recordings, {lost} are no longer "
            f"accepted rightly and {gained} newly are (p = {p:.2g})"
        )


def _rights(digests: Sequence[str], decisions: str) -> dict[tuple[str, int], bool]:
    """Recordings are known by their content, so they may be moved, renamed or added to."""
    copies: Counter[str] = Counter()
    rights = {}
    for digest, letter in zip(digests, decisions, strict=False):
        copies[digest] += 1
        if letter != LETTERS["error"]:
            rights[digest, copies[digest]] = letter == LETTERS["right"]
    return rights


def junit_xml(evaluation: Evaluation, checks: Sequence[Check]) -> bytes:
    """A test for each condition and method. It holds no transcripts."""
    suite = SubElement(root := Element("testsuites"), "testsuite", name="clearline evaluate")

    def add(group: str, name: str, output: str, error: str, failure: str = "") -> None:
        case = SubElement(suite, "testcase", classname=group, name=name)
        if failure or error:
            message = "; ".join(filter(None, (failure, error)))
            SubElement(case, "failure" if failure else "error", message=message).text = message
        SubElement(case, "system-out").text = output

    trouble = {method.name: method.trouble for method in evaluation.methods}
    for r, faults in checks:
        output = f"Per cent right {r.accepted_right}, wrong {r.accepted_wrong}, rejected {r.rejected}"
        add(r.method, r.condition, output, trouble[r.method] if r.errors else "", "; ".join(faults))
    if skipped := evaluation.skipped:
        add("corpus", "every recording is read", "\n".join(skipped), f"{len(skipped)} left out: {skipped[0]}")
    for name, path in {"tests": "testcase", "failures": "*/failure", "errors": "*/error"}.items():
        suite.set(name, str(len(suite.findall(path))))
    indent(root)
    return _NOT_XML.sub("?", tostring(root, "unicode")).encode()
