"""A final as a RECOGNITION-COMPLETE event, and back."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import JsonValue

from clearline.errors import ClearlineError
from clearline.mrcp.framing import quoted, unquoted
from clearline.mrcp.message import COMPLETE, Cause, MrcpMessage, read_ours, write_ours
from clearline.mrcp.nlsml import NLSML, Interpretation, read_interpretations, write_failure, write_matches
from clearline.options import validated
from clearline.results import Alternative, ChannelCounts, Final
from clearline.text import DIGIT_OF

RECOGNITION_COMPLETE = "RECOGNITION-COMPLETE"

_BOOLEAN = re.compile(r"\s*(builtin:(\w+/)?)?boolean\s*(\?.*)?", re.IGNORECASE | re.DOTALL)
_TRUTH = {"yes": "true", "no": "false"}  # the one builtin whose values are not already VoiceXML's
_STATUSES = {
    **dict.fromkeys(["000", "008"], "match"),
    **dict.fromkeys(["001", "003", "013", "014", "015"], "no-match"),
    "002": "no-input",
}


class Cited(NamedTuple):
    """An active grammar, and the URI by which the client knows it."""

    uri: str
    text: str


def completion(request: MrcpMessage, final: Final, grammars: Sequence[Cited]) -> MrcpMessage:
    is_capped = final.reason == "max-speech"
    if final.status == "match":
        cause = Cause.SUCCESS_MAXTIME if is_capped else Cause.SUCCESS
        readings: list[Final | Alternative] = [final, *final.alternatives]
        body = write_matches([_interpretation(one, grammars, final.mode) for one in readings])
    elif final.status == "no-match":
        cause = Cause.NO_MATCH_MAXTIME if is_capped else Cause.NO_MATCH
        body = write_failure("nomatch", final.mode)
    else:
        cause, body = Cause.NO_INPUT, write_failure("noinput", final.mode)
    ours = write_ours({"reason": final.reason, "time": final.time, **dict(final.channel)})
    headers = [("Completion-Cause", cause), ours, ("Content-Type", NLSML)]
    return request.event(RECOGNITION_COMPLETE, COMPLETE, headers, body)


def failure(cause: Cause, reason: str) -> list[tuple[str, str]]:
    """The headers that say why. UniMRCP cannot read a header that is longer than its buffer of 1 kB."""
    return [("Completion-Cause", cause), ("Completion-Reason", quoted(ascii(reason)[1:-1][:300]))]


def refusal(message: MrcpMessage) -> ClearlineError:
    """The error that a failed response or event stands for."""
    headers = message.headers
    said = (message.status or "", headers["Completion-Cause"], unquoted(headers["Completion-Reason"]))
    return ClearlineError("refused", f"the recogniser answered {' '.join(map(str, filter(None, said)))}")


def final_of(event: MrcpMessage, grammars: Sequence[Cited]) -> Final:
    """Only a Clearline server tells the reason, the time and the packet counts."""
    if not (status := _STATUSES.get(event.headers["Completion-Cause"][:3])):
        raise refusal(event)
    ours, found = read_ours(event.headers), read_interpretations(event.body) if event.body else []
    fields: dict[str, object] = {
        "status": status,
        "reason": ours.get("reason", "no-input" if status == "no-input" else "silence"),
        "time": ours.get("time", 0),
        "channel": {name: ours[name] for name in ChannelCounts.model_fields if name in ours},
        "mode": "dtmf" if found and found[0].mode == "dtmf" else "speech",
    }
    if status == "match" and found:
        best, *others = (dict(_reading(one, grammars)) for one in found)
        fields |= {**best, "alternatives": others}
    return validated(Final, fields)


def _interpretation(reading: Final | Alternative, grammars: Sequence[Cited], mode: str) -> Interpretation:
    cited = grammars[reading.grammar or 0]
    value = _translated(reading.value, cited, _TRUTH)
    keys = " ".join(DIGIT_OF.get(word, word) for word in reading.text.split())
    return Interpretation(
        cited.uri, value, keys if mode == "dtmf" else reading.text, reading.confidence, mode
    )


def _reading(one: Interpretation, grammars: Sequence[Cited]) -> Alternative:
    place = next((place for place, cited in enumerate(grammars) if cited.uri == one.grammar), 0)
    value = _translated(one.value, grammars[place], {truth: word for word, truth in _TRUTH.items()})
    return Alternative(text=one.text, value=value, confidence=one.confidence, grammar=place)


def _translated(value: JsonValue, cited: Cited, words: dict[str, str]) -> JsonValue:
    return words.get(value, value) if isinstance(value, str) and _BOOLEAN.fullmatch(cited.text) else value
