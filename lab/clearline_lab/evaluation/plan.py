"""What to evaluate: lines, and ways of recognising, from the short specifications that users type."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, get_args

from pydantic import BaseModel

from clearline.errors import ClearlineError
from clearline.options import Compensation, Options, Settings, validated
from clearline_channel import PRESETS, LinkSettings

DEFAULT_SWEEP = "loss=0,0.05,0.1,0.2,0.3,0.4,0.5"


class Point(BaseModel):
    """A condition's place in a sweep."""

    setting: str
    value: float


class Condition(NamedTuple):
    name: str
    link: LinkSettings
    point: Point | None = None


class Method(NamedTuple):
    name: str
    options: Options


def plan_conditions(base: LinkSettings, conditions: Sequence[str], sweeps: Sequence[str]) -> list[Condition]:
    """Each condition (`mobile`, `loss=0.2,burst=3`) and each sweep (`loss=0,0.1`) changes the base link.

    With neither, the base link is the one condition; or loss is swept, if the base names no damage.
    """
    if not conditions and not sweeps:
        if base.model_fields_set - {"seed", "burst"}:
            return [Condition(_name_of(base), base)]
        sweeps = [DEFAULT_SWEEP]
    planned = [_condition(base, text) for text in conditions]
    for sweep in sweeps:
        planned += _sweep(base, sweep)
    _refuse_repeats([condition.name for condition in planned])
    return planned


def plan_methods(base: Options, methods: Sequence[str]) -> list[Method]:
    """Each method (`classic,frc-afop`, `threshold=0.9`) changes the base options."""

    def setting_of(word: str) -> str:
        return "compensation" if word in get_args(Compensation) else "model"

    _refuse_repeats(methods)
    planned = [Method(text, _changed(base, _settings(text, setting_of))) for text in methods]
    return planned or [Method(f"{base.model},{base.compensation}", base)]


def _name_of(link: LinkSettings) -> str:
    preset = PRESETS[link.preset]
    given = link.model_dump(exclude_unset=True, exclude={"seed"})
    return ",".join(v if k == "preset" else f"{k}={v}" for k, v in given.items() if preset.get(k) != v)


def _condition(base: LinkSettings, text: str) -> Condition:
    changes = _settings(text, lambda _: "preset")
    if "preset" in changes and "preset" in base.model_fields_set:
        raise ClearlineError("bad-option", f"{text!r} and --preset both name a preset; use --condition twice")
    return Condition(text, _changed(base, changes))


def _sweep(base: LinkSettings, text: str) -> list[Condition]:
    name, _, listed = text.partition("=")
    setting = _spelt(name)
    try:
        values = sorted(float(value) for value in listed.split(","))
    except ValueError:
        raise ClearlineError("bad-option", f"sweep {text!r} is not like loss=0,0.1,0.2") from None
    return [
        Condition(
            f"{setting}={value:g}", _changed(base, {setting: value}), Point(setting=setting, value=value)
        )
        for value in values
    ]


def _settings(text: str, setting_of: Callable[[str], str]) -> dict[str, str]:
    """`a=1,b=2` as a mapping; `setting_of` names the setting that a bare word is a value of."""
    settings: dict[str, str] = {}
    for part in text.split(","):
        name, equals, value = part.partition("=")
        name, value = (_spelt(name), value) if equals else (setting_of(part.strip()), part)
        if name in settings:
            raise ClearlineError("bad-option", f"{text!r} sets {name} twice; repeat the flag to compare two")
        settings[name] = value.strip()
    return settings


def _spelt(name: str) -> str:
    return name.strip().lstrip("-").replace("-", "_")


def _changed(base: Settings, changes: Mapping[str, object]) -> Settings:
    return validated(type(base), {**base.model_dump(exclude_unset=True), **changes})


def _refuse_repeats(names: Sequence[str]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ClearlineError("bad-option", f"{repeated[0]!r} is given twice")
